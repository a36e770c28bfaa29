"""Which arms there are, and whether those that the user names can run."""

from collections.abc import Sequence

from tooltrial.arms import base
from tooltrial.experiments.candidate import results
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.proposing import survey
from tooltrial.model.arm import ArmInfo, ArmList
from tooltrial.model.arm_settings import ArmSettings
from tooltrial.model.config import CONFIG
from tooltrial.model.errors import TooltrialError
from tooltrial.system.files import validate


def listed(lab: Lab | None) -> ArmList:
    arms = tuple(ArmInfo(name=n, strategy=_strategy(n), source=path) for n, path in base.known().items())
    if lab is None:
        return ArmList(arms=arms)
    return ArmList(arms=arms, candidates=tuple(c for c in results.comparisons(lab) if c.arm))


def named(names: str | Sequence[str]) -> list[str]:
    """Each arm once. `e` is `E`, and commas separate."""
    known = base.known()
    words = " ".join([names] if isinstance(names, str) else names).replace(",", " ").split()
    chosen = list(dict.fromkeys(w.upper() if w not in known and w.upper() in known else w for w in words))
    if not chosen:
        raise TooltrialError(f"No arm is named. Choose from: {', '.join(known)}.")
    for name in chosen:
        base.load(name)
    return chosen


def surveyed(
    lab: Lab, names: list[str], settings: ArmSettings, seed: int, traps: Sequence[str]
) -> base.Survey:
    if unknown := set(traps) - {trap.id for trap in lab.traps}:
        raise TooltrialError(f"There is no trap {min(unknown)!r}. Its id is in {CONFIG}.")
    seen = survey.survey(lab, settings, seed, traps)
    if not seen.targets and (others := [name for name in names if name != "E"]):
        raise TooltrialError(f"Arm {others[0]} needs a baseline with failures. Run `tooltrial baseline`.")
    return seen


def arm_settings(lab: Lab, candidates: int | None) -> ArmSettings:
    settings = lab.config.arms
    if unknown := [
        name for name in settings.budgets if name not in base.known() and not {".", ":"} & set(name)
    ]:
        raise TooltrialError(
            f"arms.budgets in {CONFIG} names no arm: {unknown[0]!r}. Choose from: {', '.join(base.known())}."
        )
    given = {} if candidates is None else {"candidates": candidates}
    return validate(ArmSettings, settings.model_dump() | given, lambda at: f"`{at[0]}`")


def _strategy(name: str) -> str:
    """One broken arm does not hide the others."""
    try:
        return base.load(name).strategy
    except TooltrialError as error:
        return str(error)
