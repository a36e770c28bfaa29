"""The calls with which a tool describes itself. A candidate may change them."""

import re
from collections.abc import Iterator, Sequence

from tooltrial.model.call import Call
from tooltrial.router.replay.sides import Argv

DESCRIBING = {"help", "version", "schema", "capabilities", "skill"}
"""Subcommands with which tools describe themselves."""
_WORD = re.compile(r"[a-z][a-z0-9:_-]*")


def all_of(calls: Sequence[Call], pages: Sequence[Call]) -> list[Call]:
    """The calls for the known pages, and for the help of each subcommand seen, which may be unlisted."""
    helps = {
        words: Call(argv=(*words, "--help"), before=call.before)
        for call in sorted(calls, key=lambda call: call.before is not None)
        for words in ((), *_commands(call.argv, 3))
    }
    guessed = [helps[words] for words in sorted(helps)]
    return list({call.argv: call for call in (*guessed, *pages)}.values())


def describes(argv: Argv) -> bool:
    if not argv or argv[-1] == "-h" or "--help" in argv or argv == ("--version",):
        return True
    return any(words[-1] in DESCRIBING for words in _commands(argv, 1))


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
