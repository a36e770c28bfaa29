"""The seam between tooltrial and an arm."""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import Protocol

from tooltrial.model.arm import Finding, Frontier, Outcome, Plan
from tooltrial.model.arm_settings import ArmSettings
from tooltrial.model.audit import Check
from tooltrial.model.errors import TooltrialError
from tooltrial.model.experiment import Price
from tooltrial.model.fix import Fix
from tooltrial.model.principle import Principle
from tooltrial.model.proposal import Brief, Proposal, Trace
from tooltrial.model.results import Comparison
from tooltrial.model.trap import Trap

GROUP = "tooltrial.arms"
"""The group of entry points. Our own five are in it too."""


class ArmError(TooltrialError):
    """This arm cannot go on. The run's other arms do."""


@dataclass(frozen=True)
class Survey:
    """What an arm knows before it spends: the traps, and any baseline without sealed questions or answers."""

    traces: tuple[Trace, ...]
    targets: Mapping[str, int]
    """Each target that the baseline shows, with its count. The commonest label comes first."""
    principles: tuple[Principle, ...]
    settings: ArmSettings
    levers: tuple[str, ...]
    """Of `tool` and `skill`, those inside the edit surface."""
    seed: int
    traps: tuple[Trap, ...] = ()
    """The study's, if the tool can change."""


@dataclass(frozen=True)
class Scope:
    """The most that an arm will do. The run's 5% is divided by it before anything is spent."""

    candidates: int
    """That it takes to pairs."""
    bank: bool = False
    """For a dry run: their pairs go through the whole bank."""
    trials: int = 0
    """For a dry run: attempts outside any experiment."""


class Workshop(Protocol):
    """All that an arm can do. A resumed run calls the arm again, and replays what is stored for free."""

    def fix(self, traps: Sequence[Trap]) -> list[Fix]:
        """Have traps fixed, the worst first, with no attempt. Gives every fix that stands on this base."""

    def propose(self, brief: Brief) -> Proposal | None:
        """Edits that pass the gate and the replay. None if none do, or if the budget has ended."""

    def screen(self, *proposals: Proposal) -> list[Comparison]:
        """Make a branch of each, and run their pairs together to their verdicts."""

    def trial(self, proposal: Proposal, questions: Sequence[str]) -> list[Trace]:
        """An attempt on each question, to guide a search. None of them counts towards a verdict."""

    def affordable(self) -> int:
        """The attempts that the budgets still allow."""

    def estimate(self, target: str, questions: Sequence[str] = ()) -> Price:
        """What an experiment takes, if its candidate works."""

    def audit(self) -> tuple[Check, ...]:
        """The audit of the base. It is free."""

    def confirmed(self) -> set[str]:
        """The targets for which this base already has a confirmed candidate."""

    def note(self, record: str | Finding | Plan | Frontier) -> None:
        """Keep something for the report. A text goes into the arm's findings."""

    def skill(self, proposal: Proposal | None = None) -> str:
        """The skill of a proposal, or of the base. Empty if there is none."""

    @property
    def base(self) -> str:
        """The base's commit."""


class Arm(Protocol):
    strategy: str
    """In one line."""

    def scope(self, survey: Survey) -> Scope: ...

    def run(self, survey: Survey, workshop: Workshop) -> None: ...


def known() -> dict[str, str]:
    """The dotted path of each installed arm, by name."""
    return dict(sorted((point.name, point.value) for point in metadata.entry_points(group=GROUP)))


def load(name: str) -> Arm:
    """An arm by its name, or by the dotted path of its class."""
    arms = known()
    if name not in arms and not {".", ":"} & set(name):
        raise TooltrialError(
            f"There is no arm {name!r}. Choose from: {', '.join(arms)}; or give `package.module:Class`."
        )
    try:
        arm: Arm = pkgutil.resolve_name(arms.get(name, name))()
    except Exception as error:  # it runs the module's code
        raise TooltrialError(
            f"The arm {name} cannot be loaded: {error!r}. Install its package beside tooltrial, "
            "or put its folder on PYTHONPATH."
        ) from None
    if missing := [member for member in ("strategy", "scope", "run") if not hasattr(arm, member)]:
        raise TooltrialError(f"{name} is not an arm: it lacks `{missing[0]}`. Add that to its class.")
    return arm


def outcome(result: Comparison) -> Outcome:
    return Outcome(experiment=result.id, branch=result.branch, verdict=result.verdict, benefit=result.benefit)
