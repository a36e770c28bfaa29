"""What a proposer is asked, what it is shown, and what it gives back."""

from tooltrial.model.arm import Lever
from tooltrial.model.attempt import Summary
from tooltrial.model.base import Frozen
from tooltrial.model.call import Call


class Trace(Frozen):
    """An attempt as an arm may see it: without its answer, or how that was graded."""

    question: str
    """Its text. The id is in `summary`."""
    summary: Summary
    calls: tuple[Call, ...]
    score: float
    """From 0 to 1."""

    @property
    def hindered(self) -> bool:
        """The environment got in its way, so it says nothing of the tool."""
        return "E" in self.summary.labels


class Edit(Frozen):
    path: str
    old: str = ""
    """In a prepared edit, the text that `new` replaces. A proposer's edits are whole files."""
    new: str | None
    """None removes the file."""


class Draft(Frozen):
    """A proposer's answer, not yet checked. With no edits, it declines, and `finding` says why."""

    name: str = ""
    hypothesis: str = ""
    target: str = ""
    principle: str | None = None
    finding: str = ""
    edits: tuple[Edit, ...] = ()
    fault: str | None = None
    """Why the answer could not be read."""


class Proposal(Frozen):
    """A draft that has been committed, and has passed the gate and the replay."""

    name: str
    commit: str
    hypothesis: str
    target: str
    principle: str | None = None
    finding: str = ""


class Brief(Frozen):
    """What an arm asks of the proposer."""

    goal: str
    traces: tuple[Trace, ...]
    target: str | None = None
    """None leaves the choice to the proposer. So it is with `principle` and `lever`."""
    principle: str | None = None
    lever: Lever | None = None
    parent: Proposal | None = None
    """What to build on, in place of the base."""
    method: str | None = None
    """A skill for the proposer to follow."""
    questions: tuple[str, ...] = ()
    """A fixed subset for its pairs, in place of the route."""
    bank: bool = False
    """Its pairs go through the whole bank."""


class Dossier(Frozen):
    """All that a proposer is shown, other than the source."""

    goal: str
    rules: str
    targets: tuple[str, ...]
    principles: str
    evidence: str
    earlier: str
    repair: str = ""
    """The free check that its last edits failed."""
