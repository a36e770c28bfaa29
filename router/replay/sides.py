"""Making one call on the base and on the candidate, and finding the parts in which they differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tooltrial.model.base import Frozen, digest
from tooltrial.model.call import Call
from tooltrial.router.replay import noise
from tooltrial.router.replay.excerpts import excerpts
from tooltrial.router.replay.results import FILE, Result, edits, side_by_side
from tooltrial.system.kept import Kept

Argv = tuple[str, ...]
Side = Callable[[Call], Result | None]
"""Makes a call as the given one was made. None if it cannot be."""

RUNS, NOISY_RUNS, NUMERIC_RUNS = 2, 3, 8
"""How often the candidate must show a change, one among noise, and one that touches only numbers."""


class BothSides(Frozen):
    """One call on both sides."""

    old: Result = Result()
    new: Result = Result()
    whole: bool = False
    """Nothing could have changed unseen."""
    parts: tuple[str, ...] = ()
    """Those that changed. All files together are `state`."""
    files: tuple[str, ...] = ()
    """Those that differ."""
    was: str = ""
    now: str = ""
    difference: str = ""
    """A digest of it, which no clock or random id moves."""

    @property
    def loses_data(self) -> bool:
        return "state" in self.parts and self.new.growth < min(self.old.growth, 0)

    @property
    def new_messages(self) -> set[str]:
        return set(self.new.stderr.splitlines()) - set(self.old.stderr.splitlines())

    @property
    def lost_messages(self) -> set[str]:
        return set(self.old.stderr.splitlines()) - set(self.new.stderr.splitlines())


@dataclass(frozen=True)
class Sides:
    base: Side
    candidate: Side
    of_base: Kept
    of_both: Kept

    def on_base(self, call: Call) -> list[Result]:
        """Some runs of it, which may be earlier ones. None if it cannot be made."""
        return self.of_base.once(list[Result], identity(call), lambda: list(filter(None, [self.base(call)])))

    def compare(self, call: Call) -> BothSides:
        return self.of_both.once(BothSides, identity(call), lambda: self._compare(call))

    def _compare(self, call: Call) -> BothSides:
        """Earlier runs of the base may show that nothing changed. Only fresh ones can show a change.

        The sides take turns, so a clock that moved shows in the base's runs too.
        """
        olds, news = self.on_base(call), []
        while olds and (new := self.candidate(call)):
            news.append(new)
            if olds[0].exit_code is None and new.exit_code is None:
                break
            found, enough = compared(olds, news)
            if found.parts and (old := self.base(call)):
                olds.append(old)
                self.of_base.put(list[Result], identity(call), [olds[0], *olds[1:][-3:]])
                found, enough = compared(olds, news)
            if not found.parts or len(news) >= enough:
                return found
        return BothSides()


def compared(olds: Sequence[Result], news: Sequence[Result]) -> tuple[BothSides, int]:
    """What some runs show, and how many runs of the candidate it takes to be sure."""
    texts = side_by_side(olds, news)
    found = {name: noise.difference(*runs) for name, runs in texts.items()}
    found["exit code"] = noise.Difference(not set.intersection(*map(set, texts["exit code"])))
    changed = {name: texts[name] for name in found if found[name].changed}
    was, now = excerpts({name: (old[-1], new[-1]) for name, (old, new) in changed.items()})
    steady = {
        name: edits(*(text.split("\n") for text in noise.steady(*runs))) for name, runs in changed.items()
    }
    clear = len(set(texts["exit code"][0])) == 1 and not any(each.blurred for each in found.values())
    both = BothSides(
        old=olds[-1],
        new=news[-1],
        whole=clear and all(run.whole for run in (*olds, *news)),
        parts=tuple(dict.fromkeys("state" if name.startswith(FILE) else name for name in changed)),
        files=tuple(name.removeprefix(FILE) for name in changed if name.startswith(FILE)),
        was=was,
        now=now,
        difference=digest(steady),
    )
    if any(each.numeric for each in found.values()):
        return both, NUMERIC_RUNS
    return both, NOISY_RUNS if any(len(set(side)) > 1 for runs in changed.values() for side in runs) else RUNS


def identity(call: Call) -> tuple[object, ...]:
    """All that decides what a call does."""
    return call.argv, call.stdin, call.stdin_latin1, call.env, call.cwd, call.before


def like(call: Call, argv: Sequence[str]) -> Call:
    """Another call, to be made in the same place."""
    return Call(
        argv=tuple(argv), **call.model_dump(include={"stdin", "stdin_latin1", "env", "cwd", "before"})
    )
