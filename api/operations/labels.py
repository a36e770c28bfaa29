"""Labelling single calls, correcting labels, and learning a tool's traps."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from tooltrial.agents import ask
from tooltrial.drafting import rules
from tooltrial.evaluator.labels import known
from tooltrial.experiments.checkup import preflight
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.labelling import classifying, investigating, regrade
from tooltrial.experiments.running import estimates, ledger, lock
from tooltrial.model.classified import Accuracy, Classified, Known
from tooltrial.model.errors import TooltrialError
from tooltrial.model.investigation import Learned
from tooltrial.model.label import CLEAN
from tooltrial.model.results import DryRun, Outlay, Progress, Regraded
from tooltrial.model.setup import Accepted
from tooltrial.operations.base import Spending, StudyBase, limits


class LabelMethods(StudyBase):
    def classify(
        self, argv: Sequence[str], *, question: str | None = None, investigate: bool = False
    ) -> Classified:
        """Run one call on the base, and label it. `argv` is without the tool's name.

        With `investigate`, a model judges it too, which costs money.
        """
        asked = [Known(argv=tuple(argv), accept=(CLEAN,), question=question)]
        (call,), found = classifying.label(self._lab(), asked, investigate, self._report)
        return Classified(
            argv=call.argv,
            label=call.label.name,
            **call.label.model_dump(include={"checked", "evidence", "witness", "probes", "checks"}),
            call=call,
            investigation=found,
        )

    def classify_file(self, path: str | Path, *, investigate: bool = False) -> Accuracy:
        """Label a file's calls, and count those that are caught, missed and wrongly blamed."""
        lab = self._lab()
        if not (lines := known.read(Path(path), lab.config)):
            raise TooltrialError(
                f'{path} holds no call. Write one a line: {{"argv": [...], "accept": [...]}}'
            )
        return classifying.score(
            lab, lines, *classifying.label(lab, list(lines.values()), investigate, self._report)
        )

    def label(self, attempt: int | str, call: int, label: str, *, why: str = "") -> Regraded:
        """Correct the label of an attempt's call, counted from 1, and judge again what rests on it."""
        if not (id_ := str(attempt).removeprefix("attempt-")).isdecimal():
            raise TooltrialError(f"{attempt!r} names no attempt. Write it as in attempt-3.")
        return regrade.correct(self._lab(), int(id_[:18]), call, label, why, self._report)

    def learn(self, **spending: Unpack[Spending]) -> Learned:
        """Have a model explore the tool, and prove its traps. They wait for `accept_rules`."""
        lab = self._lab()
        _check_learning(lab)
        self._report(Progress(title=f"Exploring {lab.config.tool.name}"))
        with ledger.run(lab, "learn", limits(spending)):
            found = investigating.explore(lab)
        rules.save(lab.config, [*rules.waiting(lab.config), *found.traps])
        return Learned(**dict(found), file=str(rules.waiting_file(lab.config)))

    def accept_rules(self, ids: Sequence[str] = ()) -> Accepted:
        """Move the traps that `learn` found to the config: those named, or else all."""
        lab = self._lab()
        with lock.alone(lab, self._report):  # a run would be invalid if the config moved under it
            return rules.accept(lab.config, ids)


class LabelDryRuns(StudyBase):
    def learn(self, **spending: Unpack[Spending]) -> DryRun:
        lab = self._lab()
        most = min(limits(spending).budget or lab.config.investigator.budget, lab.config.investigator.budget)
        plan = f"One conversation with {_check_learning(lab)}, which has a shell. It stops at ${most:.2f}."
        cost = estimates.conversation_cost(lab, "investigator")
        return estimates.dry_run([Outlay(what="traps", plan=plan, cost=cost)])


def _check_learning(lab: Lab) -> str:
    """The model's name."""
    model = ask.required(lab.config, "Learning")
    preflight.check_sandbox(lab.config)
    preflight.check_commands(lab.config)
    return ask.name(model)
