"""Whether a call changed for the same reason as a fixed one.

A fixed call's cause is where it differs from its witness: an argument that it gave, or a default that it
left alone. Another call shares that cause if both sides agree on it once the cause is taken out.
"""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from tooltrial.model.call import Call
from tooltrial.router.replay.sides import Argv, Sides, like

TRIES = 6


class Cause(NamedTuple):
    option: str | None
    """The one whose value differs, if it is a value that does."""
    given: Argv
    """The words that only the fixed call has. There are none if it relied on a default."""
    instead: Argv
    """The words that the witness has in their place."""


def of(fixed: Iterable[Call]) -> list[Cause]:
    """The causes of some failures, as they were labelled on the base."""
    causes = []
    for call in fixed:
        argv = _words(call.argv)
        witness = _words(call.label.witness.argv) if call.label.witness else argv
        for kind, start, end, other_start, other_end in SequenceMatcher(None, argv, witness).get_opcodes():
            given, instead = argv[start:end], witness[other_start:other_end]
            if kind != "equal":
                causes.append(Cause(_option_of(argv, start) if len(given) == 1 else None, given, instead))
    return list(dict.fromkeys(causes))


def shared(call: Call, causes: Iterable[Cause], sides: Sides) -> bool:
    without = dict.fromkeys(argv for cause in causes for argv in _without(_words(call.argv), cause))
    outcomes = (sides.compare(like(call, argv)) for argv in islice(without, TRIES))
    return any(
        outcome.base and outcome.base.exit_code == 0 and set(outcome.parts) <= {"stderr"}
        for outcome in outcomes
    )


def _without(argv: Argv, cause: Cause) -> Iterator[Argv]:
    """The ways to make a call without a cause. There are none if it does not have it."""
    option, given, instead = cause
    if not given:
        if instead[0] not in argv:
            yield (*argv, *instead)
            yield (*instead, *argv)
        return
    for at in range(len(argv)):
        if argv[at : at + len(given)] == given:
            yield (*argv[:at], *instead, *argv[at + len(given) :])
        elif len(given) == 2 and given[0].startswith("-") and argv[at] == given[0]:  # with another value
            yield (*argv[:at], *instead, *argv[at + 2 :])
        if option and _option_of(argv, at) == option:
            yield (*argv[: at - 1], *argv[at + 1 :])
            yield (*argv[:at], *instead, *argv[at + 1 :])


def _words(argv: Argv) -> Argv:
    """`--limit=5` is two words, as `--limit 5` is."""
    return tuple(word for arg in argv for word in (arg.split("=", 1) if arg.startswith("-") else [arg]))


def _option_of(argv: Argv, index: int) -> str | None:
    follows_option = index and argv[index - 1].startswith("-") and not argv[index].startswith("-")
    return argv[index - 1] if follows_option else None
