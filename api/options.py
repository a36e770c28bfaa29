"""The keywords that methods of `Study` share, checked and made into types."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from tooltrial.experiments.candidate import screen
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.proposing import arm_choice
from tooltrial.model.candidate import Candidate
from tooltrial.model.experiment import Method, Until
from tooltrial.model.improved import Order
from tooltrial.model.results import (
    Choices,
    Limits,
)
from tooltrial.system.files import validate


class Spending(TypedDict, total=False):
    """Taken by every method that spends. A limit that is not given comes from the config's `[run]`."""

    seed: int
    budget: float | None
    """In USD, for this run."""
    max_attempts: int | None


class Comparing(Spending, total=False):
    questions: Sequence[str]
    """A fixed subset, in place of the router's choice."""
    bank: bool
    """The whole bank, in place of the router's choice."""
    method: Method | None
    max_pairs: int | None
    """A higher cap extends an experiment that has begun."""
    until: Until
    """With `benefit`, pairs go on after the verdict until the benefit is settled."""
    changes_stdout: bool
    """The candidate changes the stdout of calls that worked, on purpose."""
    run_anyway: bool
    """Run the pairs even if the replay shows that they cannot move the target."""
    review: bool | None
    """Have the model review the diff. By default, if the agent is real and this is no dry run."""
    hypothesis: str
    principle: str | None


def limits(given: Mapping[str, object]) -> Limits:
    return validate(Limits, given, lambda at: f"`{at[0]}`")


def compare_limits(options: Comparing) -> Limits:
    others = Comparing.__annotations__.keys() - Spending.__annotations__.keys()
    return limits({key: value for key, value in options.items() if key not in others})


def chosen_candidates(
    lab: Lab, refs: Sequence[str], target: str, options: Comparing
) -> tuple[list[Candidate], Choices]:
    screen.check_target(lab, target)
    about: Any = {key: value for key, value in options.items() if key in Candidate.model_fields}
    chosen = {key: value for key, value in options.items() if key in Choices.model_fields}
    candidates = [
        Candidate(branch=ref, commit=lab.repository.resolve(ref), target=target, **about) for ref in refs
    ]
    return candidates, validate(Choices, chosen, lambda at: f"`{at[0]}`")


def improve_order(arms: str | Sequence[str], report: str | Path | None, **rest: object) -> Order:
    given = {"arms": arms and arm_choice.named(arms), "report": report and str(Path(report).resolve())}
    return validate(
        Order, {key: value for key, value in (given | rest).items() if value}, lambda at: f"`{at[0]}`"
    )
