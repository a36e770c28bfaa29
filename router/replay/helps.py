"""The calls with which a tool describes itself. A candidate may change them."""

import re
from collections.abc import Iterator, Sequence

from tooltrial.model.call import Call, asks_for_help
from tooltrial.router.replay.sides import Argv

DESCRIBING = {"help", "version", "schema", "capabilities", "skill"}
"""Subcommands with which tools describe themselves."""
_WORD = re.compile(r"[a-z][a-z0-9:_-]*")


def asked_for(calls: Sequence[Call]) -> list[Argv]:
    """What prints the help of each subcommand that some calls use, which may be unlisted."""
    return sorted({(*words, "--help") for call in calls for words in ((), *_commands(call.argv, 3))})


def describes(argv: Argv, suite: bool = False) -> bool:
    return asks_for_help(argv, suite=suite) or any(
        words[-1] in DESCRIBING for words in _commands(argv[suite:], 1)
    )


def concerns(page: Sequence[str], calls: Sequence[Call]) -> bool:
    """Whether an attempt with these calls might read a page: the tool's own, or that of a command it used."""
    words = {word for word in page if _WORD.fullmatch(word)} - DESCRIBING
    return not words or any(words <= set(call.argv) for call in calls)


def _commands(argv: Argv, depth: int) -> Iterator[Argv]:
    """The starts of a call that may end in a subcommand. A word after an option may be only its value."""
    found = 0
    for index, arg in enumerate(argv):
        if _WORD.fullmatch(arg):
            yield argv[: index + 1]
            found += index == 0 or not argv[index - 1].startswith("-")
        elif found:
            return
        if found == depth:
            return
