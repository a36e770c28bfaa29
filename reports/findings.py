"""All that a report is made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tooltrial.model.arm import ArmRow, Frontier, Handled, Hypothesis
from tooltrial.model.attempt import Attempt, Summary
from tooltrial.model.experiment import Pair
from tooltrial.model.fix import Fix
from tooltrial.model.principle import Principle
from tooltrial.model.question import Question
from tooltrial.model.replay import Change
from tooltrial.model.results import Comparison, Status, Validated
from tooltrial.model.rules import Weights
from tooltrial.model.trap import Trap
from tooltrial.reports import text


@dataclass(frozen=True)
class Findings:
    status: Status
    base: str
    """The ref that candidates are compared with."""
    bank: Sequence[Question]
    """Without the sealed questions, of which a report knows only the number."""
    sealed: int
    baseline: Sequence[Summary]
    pairs: dict[int, tuple[Pair, ...]]
    """By experiment."""
    load: Callable[[Sequence[int]], list[Attempt]]
    diff: Callable[[Comparison | Validated], str]
    program: str = ""
    """What is typed before a call's arguments."""
    meanings: dict[str, str] = field(default_factory=text.MEANINGS.copy)
    """Of the labels, the study's own included."""
    principles: Sequence[Principle] = ()
    weights: Weights = Weights()
    outdated: frozenset[int] = frozenset()
    """The experiments whose control is no longer the base."""
    lapsed: str | None = None
    """Why the last validation no longer describes the repository."""
    validated: frozenset[int] = frozenset()
    """The confirmed experiments whose commits it holds. A branch's name may have moved on since."""
    validation_pairs: Sequence[Pair] = ()
    """Those on open questions."""
    traps: Sequence[Trap] = ()
    sealed_traps: frozenset[str] = frozenset()
    """The ids of the other traps, which ask a sealed question."""
    fixes: Callable[[], Sequence[Fix]] = tuple
    """Those that a validation would take. To find them, it may run traps' tests."""
    unfixed: Callable[[], Sequence[Handled]] = tuple
    arms: Sequence[ArmRow] = ()
    hypotheses: Sequence[Hypothesis] = ()
    frontiers: dict[str, Frontier] = field(default_factory=dict)

    @property
    def experiments(self) -> tuple[Comparison, ...]:
        return self.status.experiments

    @property
    def questions(self) -> dict[str, str]:
        return {question.id: question.question for question in self.bank}

    @property
    def validation(self) -> Validated | None:
        """The last one, if it still describes the repository."""
        return None if self.lapsed else self.status.validation

    def changes(self, result: Comparison | Validated | Fix) -> list[Change]:
        """Without the calls that may be those of a question that is sealed, or has been removed."""
        open_ = {"", *self.questions}
        found = result.replay.distinct if result.replay else ()
        return [c for c in found if c.question in open_ and not (c.source == "trap" and self.sealed_traps)]

    def replications(self, result: Comparison) -> list[Comparison]:
        return [other for other in self.experiments if other.replicates == result.id]

    def doubts(self, result: Comparison) -> list[Comparison]:
        """Experiments on the same commit that showed harm, or that repeated it in full and failed."""
        return [
            other
            for other in self.experiments
            if other.commit == result.commit and other.id != result.id
            if harms(other) or (other.replicates == result.id and other.stop in ("futility", "cap"))
        ]


def passed(result: Comparison) -> bool:
    return result.verdict in ("confirmed", "provisional")


def harms(result: Comparison) -> bool:
    return result.verdict != "invalid" and (result.stop == "harm" or result.benefit == "harmed")
