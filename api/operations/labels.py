"""Labelling single calls."""

import shlex
from collections.abc import Sequence

from tooltrial.evaluator import labels
from tooltrial.model.classified import Classified
from tooltrial.model.errors import TooltrialError
from tooltrial.operations.base import StudyBase


class LabelMethods(StudyBase):
    def classify(self, argv: Sequence[str], *, question: str | None = None) -> Classified:
        """Run one call on the base, and label it. `argv` is without the tool's name."""
        lab = self._lab()
        if (programs := lab.config.tool.programs) and not (argv and argv[0] in programs):
            raise TooltrialError(f"Start the call with one of the suite's programs: {', '.join(programs)}.")
        with lab.bench(lab.base) as bench:
            if (call := bench.run(argv, seconds=lab.agent.command_seconds)) is None:
                raise TooltrialError(
                    f"`{shlex.join(argv)}` was not run, since it is not declared read-only. If it changes "
                    "nothing, add its subcommand to tool.read_only."
                )
            (call,) = labels.label_calls([call], question, bench)
        label = call.label
        return Classified(
            argv=call.argv, label=label.name, evidence=label.evidence, probes=label.probes, call=call
        )
