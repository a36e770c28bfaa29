"""Making one call on the base and on the candidate, and finding the parts in which they differ."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tooltrial.model.call import Call
from tooltrial.model.label import Recheck
from tooltrial.router.replay.noise import Difference, difference, difference_of_files

Argv = tuple[str, ...]
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

RUNS, NUMERIC_RUNS = 2, 8
"""How often the candidate must show a change, and one that touches only numbers."""


@dataclass(frozen=True)
class Side:
    """The base or the candidate, built."""

    run: Callable[[Call], Call | None]
    """Make a call as this one was made. None if it cannot be."""
    label: Callable[[Sequence[Call], str], Sequence[Call]]
    """Label calls that `run` made, given the question's text."""
    files: Callable[[str], Mapping[str, str]]
    """The state in a snapshot that `run` made, as text by path."""

    def labelled(self, call: Call, question: str, like: Call | None = None) -> Call:
        """A call is labelled alone, as if the agent had piped or discarded what it did of `like`."""
        seen = (like or call).model_dump(include={"stdout_piped", "stderr_discarded"})
        return self.label([call.model_copy(update=seen)], question)[0]

    def state(self, call: Call) -> Mapping[str, str]:
        return self.files(call.after) if call.after else {}


class BothSides(NamedTuple):
    """One call on both sides."""

    base: Call | None = None
    candidate: Call | None = None
    parts: tuple[str, ...] = ()
    """Those that changed."""
    whole: bool = False
    """Nothing could have changed unseen."""


@dataclass(frozen=True)
class Sides:
    base: Side
    candidate: Side
    recheck: Callable[[Call, Call, str], Recheck]
    """What became of a failure, given the call as labelled on each side, and the question's text."""
    line: Callable[[Sequence[str]], str] = shlex.join
    """A call as one would type it."""
    each: Map = map
    """It may work in parallel, and keeps the order."""
    kept: dict[object, Call] = field(default_factory=dict)
    """Earlier runs of the base, by `identity`."""

    def keep(self, recorded: Iterable[Call]) -> None:
        """A call that an agent made on the base is such a run too."""
        for call in recorded:
            self.kept.setdefault(identity(call), call)

    def compare_all(self, calls: Iterable[Call]) -> dict[object, BothSides]:
        """By `identity`."""
        distinct = {identity(call): call for call in calls}
        return dict(zip(distinct, self.each(self.compare, distinct.values()), strict=True))

    def compare(self, call: Call) -> BothSides:
        """An earlier run of the base may show that nothing changed. Only fresh runs can show a change."""
        new = self.candidate.run(call)
        if new is None:
            return BothSides()
        if (known := self.kept.get(identity(call))) and behaviour(known) == behaviour(new):
            return BothSides(known, new, whole=_is_whole(new))
        if (first := self.base.run(call)) is None:
            return BothSides()
        self.kept[identity(call)] = first
        if first.exit_code is None:
            return BothSides(first, new, () if new.exit_code is None else ("exit code",))
        if behaviour(new) == behaviour(first):
            return BothSides(first, new, whole=_is_whole(new))
        return self._told_from_noise(call, [first], [new])

    def _told_from_noise(self, call: Call, olds: list[Call], news: list[Call]) -> BothSides:
        """The sides take turns, so a clock that moved shows in the base's runs too."""
        while True:
            new, old = self.candidate.run(call), self.base.run(call)
            if new is None or old is None:
                return BothSides()
            olds.append(old)
            news.append(new)
            found = {
                "stdout": difference([c.stdout for c in olds], [c.stdout for c in news]),
                "stderr": difference([c.stderr for c in olds], [c.stderr for c in news]),
                "exit code": Difference(not {c.exit_code for c in olds} & {c.exit_code for c in news}),
                "state": self._state(olds, news),
            }
            parts = tuple(part for part, seen in found.items() if seen.changed)
            enough = NUMERIC_RUNS if any(seen.numeric for seen in found.values()) else RUNS
            if not parts or len(news) >= enough:
                steady = len({c.exit_code for c in olds}) == 1 and all(map(_is_whole, olds + news))
                return BothSides(old, new, parts, steady and not any(seen.blurred for seen in found.values()))

    def _state(self, olds: list[Call], news: list[Call]) -> Difference:
        if {call.after for call in olds} & {call.after for call in news}:
            return Difference()
        return difference_of_files(list(map(self.base.state, olds)), list(map(self.candidate.state, news)))


def identity(call: Call) -> object:
    """All that decides what a call does."""
    return call.argv, call.stdin, call.env, call.cwd, call.before


def behaviour(call: Call) -> object:
    return call.exit_code, call.stdout, call.stderr, call.cut, call.after


def like(call: Call, argv: Sequence[str]) -> Call:
    """Another call, to be made in the same place."""
    return Call(argv=tuple(argv), **call.model_dump(include={"stdin", "env", "cwd", "before"}))


def _is_whole(call: Call) -> bool:
    """It ended, and all that it printed and left behind is on record."""
    return call.exit_code is not None and not call.cut and (call.after is not None or call.before is None)
