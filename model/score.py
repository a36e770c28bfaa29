"""How well agents recover from failures, and the paper's score."""

from tooltrial.model.base import Frozen


class Recovery(Frozen):
    failed: int = 0
    """Attempts with a failure that is charged to the tool."""
    graded: int = 0
    """Those of them whose answer could be judged."""
    recovered: int = 0
    """Those of them that ended with a right answer."""
    rate: float | None = None
    """`recovered` over `graded`."""
    extra_calls: float | None = None
    """This and the next two are means, over `failed`, of what was spent after the first failure."""
    extra_tokens: float | None = None
    extra_seconds: float | None = None
    hints_followed: int = 0
    hints_ignored: int = 0
    hints_unseen: int = 0


class Score(Frozen):
    """`total` is out of 100, and each part is from 0 to 1."""

    total: float = 0
    outcome: float = 0
    self_recovery: float = 0
    guidance: float = 0
    route: float = 0
    attribution: float = 0
    tokens: float = 0
    time: float = 0
