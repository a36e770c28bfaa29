"""Running the arms."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from tooltrial import examples
from tooltrial.arms import base
from tooltrial.experiments.candidate import results
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.proposing import arm_results, survey
from tooltrial.model.arm import ArmInfo, ArmList, ArmRuns
from tooltrial.model.arm_settings import ArmSettings
from tooltrial.model.config import CONFIG
from tooltrial.model.errors import TooltrialError
from tooltrial.model.principle import PRINCIPLES
from tooltrial.model.proposal import Draft, Edit
from tooltrial.model.results import DryRun
from tooltrial.operations.base import Spending, StudyBase, limits
from tooltrial.system.files import validate

PROPOSALS = "proposals.toml"
"""An example's further prepared edits, which only the scripted proposer offers."""


class ArmMethods(StudyBase):
    def run_arms(
        self,
        names: str | Sequence[str],
        *,
        candidates: int | None = None,
        traps: Sequence[str] = (),
        **spending: Unpack[Spending],
    ) -> ArmRuns:
        """Have each arm produce and screen candidates.

        `candidates` is the most that one takes to pairs. `traps` names the only ones that E works on.
        """
        from tooltrial.experiments.proposing import proposers  # it loads DSPy

        lab, given = self._lab_for_attempts(), limits(spending)
        chosen, settings, prepared = (
            named_arms(names),
            _settings(lab, candidates),
            prepared_drafts(self.folder),
        )
        _survey(lab, chosen, settings, given.seed, traps)  # these say what is wrong before a server starts
        with proposers.opened(lab.config, prepared) as proposer:
            proposer.check(bool(given.max_attempts or lab.config.run.max_attempts or settings.max_attempts))
        if "tooltrial" in lab.repository.branches():
            raise TooltrialError("The branch `tooltrial` is in the way of tooltrial/<arm>/... Rename it.")
        arguments = {
            "names": chosen,
            "traps": list(traps),
            "settings": settings.model_dump(),
            "prepared": [draft.model_dump(mode="json") for draft in prepared],
        }
        result: ArmRuns = self._launch(lab, "arm", ", ".join(chosen), arguments, given)
        return result

    def arms(self) -> ArmList:
        """The installed arms, and in a study the candidates that arms have produced."""
        arms = tuple(ArmInfo(name=n, strategy=_strategy(n), source=path) for n, path in base.known().items())
        if not (self.folder / CONFIG).is_file():
            return ArmList(arms=arms)
        return ArmList(arms=arms, candidates=tuple(c for c in results.comparisons(self._lab()) if c.arm))


class ArmDryRuns(StudyBase):
    def run_arms(
        self,
        names: str | Sequence[str],
        *,
        candidates: int | None = None,
        traps: Sequence[str] = (),
        **spending: Unpack[Spending],
    ) -> DryRun:
        lab = self._lab_for_attempts()
        seen = _survey(
            lab, chosen := named_arms(names), _settings(lab, candidates), limits(spending).seed, traps
        )
        return arm_results.dry_run(lab, chosen, seen)


def named_arms(names: str | Sequence[str]) -> list[str]:
    """Each arm once. `e` is `E`, and commas separate."""
    known = base.known()
    words = " ".join([names] if isinstance(names, str) else names).replace(",", " ").split()
    chosen = list(dict.fromkeys(w.upper() if w not in known and w.upper() in known else w for w in words))
    if not chosen:
        raise TooltrialError(f"No arm is named. Choose from: {', '.join(known)}.")
    for name in chosen:
        base.load(name)
    return chosen


def _survey(
    lab: Lab, names: list[str], settings: ArmSettings, seed: int, traps: Sequence[str]
) -> base.Survey:
    if unknown := set(traps) - {trap.id for trap in lab.traps}:
        raise TooltrialError(f"There is no trap {min(unknown)!r}. Its id is in {CONFIG}.")
    seen = survey.survey(lab, settings, seed, traps)
    if not seen.targets and (others := [name for name in names if name != "E"]):
        raise TooltrialError(f"Arm {others[0]} needs a baseline with failures. Run `tooltrial baseline`.")
    return seen


def _strategy(name: str) -> str:
    """One broken arm does not hide the others."""
    try:
        return base.load(name).strategy
    except TooltrialError as error:
        return str(error)


def _settings(lab: Lab, candidates: int | None) -> ArmSettings:
    settings = lab.config.arms
    if unknown := [
        name for name in settings.budgets if name not in base.known() and not {".", ":"} & set(name)
    ]:
        raise TooltrialError(
            f"arms.budgets in {CONFIG} names no arm: {unknown[0]!r}. Choose from: {', '.join(base.known())}."
        )
    given = {} if candidates is None else {"candidates": candidates}
    return validate(ArmSettings, settings.model_dump() | given, lambda at: f"`{at[0]}`")


def prepared_drafts(folder: Path) -> list[Draft]:
    """An example's edits, as drafts. Each is filed under the first principle that bears on its target."""
    files = (examples.EDITS, PROPOSALS, examples.TRAPS)
    return [
        Draft(
            name=edit.branch,
            hypothesis=edit.hypothesis,
            target=edit.target,
            principle=next((p.id for p in PRINCIPLES if edit.target in p.labels), None),
            finding=f"(Scripted.) {edit.hypothesis}",
            edits=tuple(Edit(**change.model_dump()) for change in edit.replace),
        )
        for file in files
        for edit in examples.prepared(folder, file).edit
    ]
