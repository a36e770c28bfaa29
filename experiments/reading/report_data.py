"""Reading a study for its reports and exports."""

import functools
import re
from collections.abc import Iterator

from tooltrial.candidates import gate
from tooltrial.candidates.exam import Exam, Referenced
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.merging import fixes
from tooltrial.experiments.merging.validation import as_stored, still_ready
from tooltrial.experiments.proposing import fixing
from tooltrial.experiments.reading import listing
from tooltrial.model.arm import ArmRow, Frontier, Plan
from tooltrial.model.principle import PRINCIPLES
from tooltrial.model.results import Comparison, Status, Validated
from tooltrial.reports.findings import Findings
from tooltrial.reports.rows import Stored
from tooltrial.reports.text import MEANINGS


def gather(lab: Lab, status: Status) -> Findings:
    """From the stored summaries. A report loads only the attempts that it shows."""
    baseline = [entry.summary for entry in lab.baseline_entries()]
    records, notes = lab.store.experiments.all(), lab.store.notes
    validation = status.validation
    sealed = Exam(lab.config, [question for question in lab.questions.values() if question.sealed])
    referenced = lab.store.attempts.referenced(sealed.bank)
    hidden = frozenset(trap.id for trap in lab.traps if sealed.leaks(trap.question, "", {}))
    asked = as_stored(lab, validation).pairs if validation else ()
    return Findings(
        status=status,
        base=lab.config.tool.base,
        bank=lab.bank,
        sealed=len(sealed.bank),
        baseline=baseline,
        pairs={record.experiment.id: record.experiment.pairs for record in records},
        load=lab.store.attempts.load,
        diff=lambda result: _diff(lab, sealed, referenced, result),
        program=lab.config.tool.line(()),
        meanings={rule.label: rule.why for rule in lab.config.labels.learnt}
        | {trap.label: trap.why for trap in lab.traps}
        | MEANINGS,
        principles=(*PRINCIPLES, *lab.config.principles),
        weights=lab.config.score,
        outdated=frozenset(r.experiment.id for r in records if not lab.stands(r)),
        lapsed=_lapsed(lab, validation) if validation else None,
        validated=frozenset(
            result.id
            for result in status.experiments
            if validation
            and result.verdict == "confirmed"
            and lab.repository.contains(validation.commit, result.commit)
        ),
        validation_pairs=[pair for pair in asked if listing.asked(lab, pair.control.question)],
        traps=[trap for trap in lab.traps if trap.id not in hidden],
        sealed_traps=hidden,
        fixes=functools.cache(lambda: fixes.standing(lab)),
        unfixed=lambda: fixing.unfixed(lab),
        arms=notes.values(ArmRow),
        hypotheses=[each for plan in notes.values(Plan) for each in plan.hypotheses],
        frontiers={note.arm or "": note.value for note in notes.of(Frontier)},
    )


def stored(lab: Lab) -> Iterator[Stored]:
    """Every judged attempt."""
    entries = [entry for entry in lab.store.attempts.entries() if entry.evaluator]
    for entry, attempt in zip(entries, listing.loaded(lab, [entry.id for entry in entries]), strict=True):
        yield Stored(entry, attempt, listing.asked(lab, entry.question), listing.is_sealed(lab, entry))


def _diff(lab: Lab, sealed: Exam, referenced: Referenced, result: Comparison | Validated) -> str:
    """Without the study's own files, and any file that adds the text or the answer of a sealed question."""
    base, ours = result.base or lab.base, [f":(exclude,literal){path}" for path in lab.exam.in_repository]
    command = ("diff-tree", "-p", "--no-color", base, result.commit, "--", ".", *ours)
    diff = str(lab.repository.git(*command, stdout_as_string=False).decode(errors="replace"))
    if not (sealed.bank and gate.leaks(lab.repository, sealed, base, result.commit, referenced)):
        return diff
    withheld = "@@ A file is left out here: it holds a sealed question or its answer. Read it with git.\n"
    files = re.split(r"(?m)^(?=diff --git )", diff)
    return "".join(withheld if sealed.leaks(file, "", referenced) else file for file in files)


def _lapsed(lab: Lab, validation: Validated) -> str | None:
    base, repository = lab.config.tool.base, lab.repository
    if repository.contains(lab.base, validation.commit):
        return f"The last validated commit is already in {base}."
    parted = repository.git("merge-base", lab.base, validation.commit, with_exceptions=False)
    if not parted or lab.content(parted) != lab.content(lab.base):
        return f"{base} has changed since the last validation."
    branch = validation.branch
    if branch and (branch not in repository.branches() or repository.resolve(branch) != validation.commit):
        return f"{branch} is no longer at the commit that was validated."
    if validation.ready and validation.readiness and not still_ready(lab, validation, validation.readiness):
        return "The bank, the labels or the grades have changed since the last validation."
    return None
