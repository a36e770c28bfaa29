"""The principles ledger, and what reports and exports return."""

from typing import Literal

from tooltrial.model.base import Frozen
from tooltrial.model.experiment import Benefit, Decision
from tooltrial.model.principle import Principle

Support = Literal["confirmed", "provisional", "contested", "harmful", "indirect", "inconclusive", "untested"]
Table = Literal["attempts", "calls", "pairs", "experiments", "principles"]
ExportKind = Literal["csv", "jsonl", "record-v2", "atif", "bundle"]
Row = dict[str, str | int | float | bool | None]


class Evidence(Frozen):
    """An experiment that bears on a principle."""

    experiment: int
    branch: str
    target: str
    verdict: Decision
    benefit: Benefit
    pairs: int
    before: int
    after: int
    agent: str
    simulated: bool
    direct: bool
    """It names the principle. Otherwise it only has one of the principle's labels as its target."""
    replicates: int | None = None
    check: str | None = None
    """The failed audit check that its candidate came from."""


class Claim(Principle):
    """A principle, or the rule of an audit check, with what this study shows of it."""

    status: Support
    benefit: Benefit
    reason: str
    failures: int
    """Calls with one of its labels, in the baseline."""
    untested: tuple[str, ...] = ()
    """Its labels that the baseline shows and that no pair has been run for."""
    experiments: tuple[Evidence, ...] = ()


class Ledger(Frozen):
    principles: tuple[Claim, ...]
    checks: tuple[Claim, ...] = ()
    """The failed audit checks that became hypotheses."""


class Written(Frozen):
    kind: str
    path: str
    count: int | None = None
    """The rows or attempts in it."""
    note: str = ""
    """What was left out, or why it is empty."""
