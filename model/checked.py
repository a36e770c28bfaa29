"""What the gate and the replay make of a commit."""

from tooltrial.model.base import Frozen
from tooltrial.model.experiment import Refusal
from tooltrial.model.replay import Replay


class Checked(Frozen):
    ref: str = ""
    commit: str
    """As merged into the base, if the base has left it behind."""
    base: str
    refusal: Refusal | None = None
    """Why the gate stopped it. Then there is no replay."""
    replay: Replay | None = None
    faults: str = ""
    """All that speaks against it: the refusal, or the rejection and the objections. Empty if nothing does."""
    cost: float | None = 0
    """Of the review, in USD."""
