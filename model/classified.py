"""What `classify` takes and returns."""

from typing import Annotated, Literal

from pydantic import Field

from tooltrial.model.base import Frozen
from tooltrial.model.call import Call
from tooltrial.model.investigation import Investigation
from tooltrial.model.label import CLEAN, UNCHECKED, Label, Probe, Witness
from tooltrial.model.rules import OneOrMore

ANY_FAILURE = "any-failure"


class Known(Frozen):
    """A call with the labels that are right for it."""

    argv: tuple[str, ...]
    accept: Annotated[tuple[str, ...], OneOrMore] = Field(min_length=1)
    question: str | None = None
    after: tuple[tuple[str, ...], ...] = ()
    """The calls that come first in its attempt."""
    why: str = ""

    def accepts(self, label: Label) -> bool:
        """`c-unknown` means that nothing settles a call, and so does `unchecked`."""
        names = {label.name, label.shown, ANY_FAILURE if label.name != CLEAN else ""}
        return bool(names & set(self.accept)) or ("c-unknown" in self.accept and label.shown == UNCHECKED)


class Classified(Frozen):
    argv: tuple[str, ...]
    label: str
    checked: bool = True
    """False for a `clean` call that nothing could examine."""
    evidence: str
    witness: Witness | None = None
    probes: tuple[Probe, ...]
    checks: tuple[str, ...] = ()
    """The rules that applied and found nothing."""
    call: Call
    explain: bool = Field(False, exclude=True)
    """Whether a terminal lists the checks and the probes."""
    investigation: Investigation | None = None


class ScoredCall(Frozen):
    line: int
    argv: tuple[str, ...]
    accept: tuple[str, ...]
    label: str
    """`unchecked` for a `clean` call that nothing could examine."""
    outcome: Literal["caught", "missed", "blamed", "fine"]
    exact: bool
    """The label is one of those accepted. A failure may be caught under another name."""
    evidence: str
    probes: int


class Accuracy(Frozen):
    """How the evaluator does on a file of labelled calls."""

    misleading: int
    caught: int
    missed: int
    misnamed: int
    """Of those caught, how many have a label that the file does not accept."""
    good: int
    blamed: int
    unchecked: int
    """Of all the calls."""
    calls: tuple[ScoredCall, ...]
    investigation: Investigation | None = None
    warnings: tuple[str, ...] = ()
