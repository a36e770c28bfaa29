"""What every part of `Study` shares."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypedDict

from tooltrial.experiments.candidate import carry_over
from tooltrial.experiments.lab import Lab
from tooltrial.flows.runs import launch
from tooltrial.model.results import Limits, Progress
from tooltrial.system.files import validate


class Spending(TypedDict, total=False):
    """Taken by every method that spends. A limit that is not given comes from the config's `[run]`."""

    seed: int
    budget: float | None
    """In USD, for this run."""
    max_attempts: int | None


def limits(given: Mapping[str, object]) -> Limits:
    return validate(Limits, given, lambda at: f"`{at[0]}`")


class StudyBase:
    def __init__(
        self,
        folder: str | Path = ".",
        *,
        agent: str | None = None,
        on_progress: Callable[[Progress], object] = lambda progress: None,
    ) -> None:
        self.folder, self.agent, self._report = Path(folder).resolve(), agent, on_progress

    def _lab(self) -> Lab:
        return Lab(self.folder, self.agent)

    def _lab_for_attempts(self) -> Lab:
        """With what still holds of the results on earlier bases."""
        lab = self._lab()
        carry_over.to_current_base(lab)
        return lab

    def _launch(self, lab: Lab, command: str, title: str, arguments: dict[str, Any], given: Limits) -> Any:
        return launch.launch(lab, command, f"{command}: {title}", arguments, given, self._report)
