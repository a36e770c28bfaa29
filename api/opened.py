"""What `Study` and its dry runs share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tooltrial.experiments.candidate import carry_over
from tooltrial.experiments.lab import Lab
from tooltrial.flows.runs import launch
from tooltrial.model.results import (
    Limits,
    Progress,
)


class Opened:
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
