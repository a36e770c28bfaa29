"""What still holds of the results on an earlier base."""

from tooltrial.model.base import Frozen


class CarriedAttempts(Frozen):
    stand_ins: dict[str, str | None]
    """By key in a new baseline, that of the earlier attempt that stands in. None if it cannot."""


class CarriedVerdict(Frozen):
    """A confirmation that has been replayed on a later base."""

    experiment: int
    base: str
    """The digest of that base's files."""
    identity: str | None
    """That of the same experiment there. None if its result might be another."""
    standing: tuple[int, ...]
    """The experiments on the same commit, which stand or fall with it."""
