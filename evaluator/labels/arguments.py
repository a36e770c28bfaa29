"""Finding and changing things in a call's arguments."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Argv = tuple[str, ...]
NONSENSE = "qzxjv"
"""A value that nothing has."""


@dataclass(frozen=True)
class Given:
    """An option in a call. It fills `argv[start:end]`, and its value is the end of the last of those."""

    start: int
    end: int
    value: str


def given(argv: Argv, spellings: Sequence[str]) -> list[Given]:
    """Each use of an option that takes a value: `--top 5`, `--top=5` or `-n5`."""
    found = []
    for i, word in enumerate(argv):
        if word == "--":
            break
        name, equals, value = word.partition("=")
        if word in spellings:
            found += [Given(i, i + 2, value) for value in argv[i + 1 : i + 2]]
        elif equals and name in spellings:
            found.append(Given(i, i + 1, value))
        elif word[:2] in spellings:
            found.append(Given(i, i + 1, word[2:]))
    return found


def value_of(argv: Argv, spellings: Sequence[str]) -> str | None:
    return uses[-1].value if (uses := given(argv, spellings)) else None


def has(argv: Argv, spellings: Sequence[str]) -> bool:
    return any(word in spellings for word in argv) or bool(given(argv, spellings))


def without(argv: Argv, uses: Sequence[Given]) -> Argv:
    return tuple(word for i, word in enumerate(argv) if not any(use.start <= i < use.end for use in uses))


def with_value(argv: Argv, spellings: Sequence[str], value: str) -> Argv:
    """The call with an option set, in place if it is already there."""
    if uses := given(argv, spellings):
        last = uses[-1].end - 1
        return (*argv[:last], argv[last].removesuffix(uses[-1].value) + value, *argv[last + 1 :])
    return extended(argv, (spellings[0], value))


def extended(argv: Argv, options: Argv) -> Argv:
    end = argv.index("--") if "--" in argv else len(argv)
    return (*argv[:end], *options, *argv[end:])


def filled(template: str, values: Mapping[str, str], scope: Argv = ()) -> Argv:
    """A call from the config. A value stays inside its argument, whatever it holds."""
    argv: list[str] = []
    for word in shlex.split(template):
        text = re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), word)
        argv += scope if word == "{scope}" else [text]
    return tuple(argv)


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
