"""From a draft to an experiment that is ready to run: its edits checked, committed, gated and replayed."""

import re
from collections.abc import Sequence
from textwrap import indent

import git

from tooltrial.agents.prompt import clip
from tooltrial.arms import edits
from tooltrial.arms.base import Survey
from tooltrial.arms.edits import UnusableDraft
from tooltrial.arms.source import Source
from tooltrial.experiments.lab import Lab
from tooltrial.model.proposal import Brief, Draft, Proposal
from tooltrial.model.replay import KINDS, Change
from tooltrial.model.results import ExperimentRecord
from tooltrial.router.verdict import judge

SHOWN_CHANGES = 12


def commit(lab: Lab, survey: Survey, brief: Brief, draft: Draft, source: Source) -> Proposal:
    """The draft as a commit, on no branch yet. Raises UnusableDraft."""
    if draft.fault:
        raise UnusableDraft(draft.fault)
    target = brief.target or draft.target.strip(" `'\".\n")
    hypothesis = line(draft.hypothesis or draft.finding) or f"Remove {target}."
    if target not in survey.targets:
        raise UnusableDraft(
            f"The baseline does not show {target!r}. Choose from: {', '.join(survey.targets)}."
        )
    files = edits.apply(draft.edits, source, lab.exam.protects)
    astray = [path for path in files if not _on_lever(lab, brief, path)]
    if astray and not any(map(lab.exam.protects, files)):  # that is for the gate to put on record
        raise UnusableDraft(f"This change belongs in the {brief.lever} alone, so leave {astray[0]} as it is.")
    parent = brief.parent
    made = _committed(lab, parent.commit if parent else lab.base, files, f"{hypothesis}\n\nTarget: {target}")
    named = re.findall(r"[\w.-]*\w", draft.principle or "")
    principle = brief.principle or next((p.id for p in survey.principles if p.id in named), None)
    if parent:  # it is tested together with all that it builds on
        target = max(parent.target, target, key=lambda each: -list(survey.targets).index(each))
        principle = principle if principle == parent.principle else None
        hypothesis = f"{parent.hypothesis} {hypothesis}"
    return Proposal(
        name=slug(draft.name).lower() or slug(target),
        commit=made,
        hypothesis=hypothesis,
        target=target,
        principle=principle,
        finding=line(draft.finding, 1500),
    )


def own_commit(lab: Lab, draft: Draft, source: Source) -> str:
    """The draft as the user's own commit on the base, with its hypothesis as the whole message."""
    files = edits.apply(draft.edits, source, lab.exam.protects)
    message = "".join(each for each in draft.hypothesis.strip() if each.isprintable() or each == "\n")
    return _committed(lab, lab.base, files, message, as_user=True)


def _committed(
    lab: Lab, parent: str, files: dict[str, bytes | None], message: str, as_user: bool = False
) -> str:
    try:
        return lab.repository.commit(parent, files, message, as_user=as_user)
    except (git.GitCommandError, OSError):
        raise UnusableDraft(f"git cannot write one of these paths: {', '.join(files)}.") from None


def objections(record: ExperimentRecord) -> str:
    """What would keep a candidate that passed the replay from being confirmed. Empty if nothing would."""
    replay = record.experiment.replay
    return " ".join(objection.reason for objection in replay.objections) if replay else ""


def outcome(record: ExperimentRecord) -> str:
    """The gate's and the replay's findings, for the proposer."""
    experiment = record.experiment
    if experiment.design is None:
        head = f"REFUSED. {record.no_headroom or judge(experiment).reason} {objections(record)}".strip()
    else:
        head = f"REFUSED. {objections(record)}" if objections(record) else "PASSED."
    return f"{head}\n{changed(experiment.replay.distinct)}".strip() if experiment.replay else head


def changed(changes: Sequence[Change]) -> str:
    """Calls before and after, for the proposer. What comes from the bank is only named."""
    lines = [f"Calls that change: {len(changes)}."] * bool(changes)
    for change in changes[:SHOWN_CHANGES]:
        moves = f"{change.before} -> {change.after}: " * bool(change.before)
        lines.append(f"$ {change.subject}\n  {moves}{KINDS[change.kind]}")
        if change.source not in ("reference", "skill", "bank"):
            lines += [indent(f"was: {clip(change.was, 600)}\nnow: {clip(change.now, 600)}", "  ")]
    return "\n".join(lines)


def line(text: str, limit: int = 500) -> str:
    """A model's text as one printable line."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())[:limit]


def slug(text: str) -> str:
    """Fit for one part of a branch's name."""
    return "-".join(re.findall(r"[A-Za-z0-9]+", text))[:48].rstrip("-")


def _on_lever(lab: Lab, brief: Brief, path: str) -> bool:
    return brief.lever in (None, "skill" if lab.config.tool.in_skill(path) else "tool")
