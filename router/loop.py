"""The one loop over pairs: it keeps every slot busy with the pairs that its caller still needs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

from tooltrial.model.attempt import Summary
from tooltrial.model.base import digest
from tooltrial.model.experiment import Experiment, Pair, Slot


class AttemptMaker(Protocol):
    """Where attempts are made, all with one agent."""

    @property
    def concurrency(self) -> int: ...

    def save(self, experiments: Sequence[Experiment]) -> None:
        """Store their pairs, all or none. Called before their attempts start."""

    def idle(self) -> bool:
        """Whether another attempt could start now."""

    def affordable(self) -> int:
        """The attempts that the budget allows, beyond those under way."""

    def start(self, slots: Sequence[Slot]) -> None:
        """Make these attempts, in this order, as slots come free. A stored key costs nothing."""

    def wait(self) -> Mapping[str, Summary]:
        """The next attempts to end, by key. Empty if none is under way and the budget lets none start."""


def make_pairs(
    begun: Sequence[Pair], more: Callable[[], Sequence[Pair]], maker: AttemptMaker, made: dict[str, Summary]
) -> None:
    """Finish `begun`, and start what `more` gives whenever a slot is free. Attempts land in `made`."""
    _start(begun, maker)
    while True:
        while maker.idle() and (added := more()):
            _start(added, maker)
        if not (ended := maker.wait()):
            return
        made |= ended


def filled(pair: Pair, made: Mapping[str, Summary]) -> Pair:
    """The pair with its attempts, once both have been made."""
    if pair.after or pair.control.key not in made or pair.candidate.key not in made:
        return pair
    return pair.model_copy(update={"before": made[pair.control.key], "after": made[pair.candidate.key]})


def seed_of(*position: object) -> int:
    """A seed that fits a signed 32-bit integer."""
    return int(digest(*position), 16) >> 33


def _start(pairs: Iterable[Pair], maker: AttemptMaker) -> None:
    """The seeds put the two sides of each pair in a random order."""
    sides = (sorted((p.control, p.candidate), key=lambda slot: slot.seed) for p in pairs if not p.after)
    if slots := {slot.key: slot for both in sides for slot in both}:
        maker.start(list(slots.values()))
