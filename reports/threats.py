"""Threats to validity, computed from a study's own data. One that does not apply is left out."""

from collections import Counter
from collections.abc import Iterator

from tooltrial.model.attempt import UNEXPLAINED
from tooltrial.model.label import class_of
from tooltrial.reports import advice, text
from tooltrial.reports.findings import Findings, passed

Threat = tuple[str, str]
"""A heading, and what the data shows."""


def threats(findings: Findings) -> list[Threat]:
    return [*_conditions(findings), *_statistics(findings), *_measurement(findings), *_exam(findings)]


def _conditions(findings: Findings) -> Iterator[Threat]:
    every = advice.settings(findings)
    if said := advice.stand_ins(findings):
        yield "Not the real thing", " ".join(said)
    if len(agents := {text.agent(setting) for setting in every}) == 1:
        yield (
            "One agent",
            f"Every figure comes from one agent ({agents.pop()}). Another may fail in other ways; "
            "`tooltrial replicate --agent` tries one.",
        )
    if any(setting.skill == "prompt" for setting in every):
        yield "The skill was always read", "It was put in the prompt. An agent left to find it may not."
    if len(versions := {setting.data_version for setting in every}) > 1:
        yield "The data moved", f"The results rest on {len(versions)} versions of the tool's data."
    if old := [result for result in findings.experiments if result.id in findings.outdated]:
        yield "The base moved", f"{findings.base} has changed since {text.experiments(old)}."


def _statistics(findings: Findings) -> Iterator[Threat]:
    tested = [r for r in findings.experiments if r.pairs and r.threshold and not r.replicates]
    good = [result for result in tested if passed(result)]
    if len(tested) > 1:
        risk = min(1.0, sum(1 / result.threshold for result in tested if result.threshold))
        yield (
            "Many tests",
            f"{len(tested)} branches were tested, and {len(good)} passed. If none of them worked, the "
            f"chance that one or more would still pass is at most {risk:.0%}.",
        )
    if unproven := [result for result in good if result.benefit == "unproven"]:
        yield (
            "Benefit unproven",
            f"In {text.experiments(unproven)} the failure went away, but nothing shows yet that the agent "
            "did better. A new warning removes a silent failure whether or not it helps.",
        )
    if lone := [r for r in good if not any(copy.pairs for copy in findings.replications(r))]:
        yield (
            "Not repeated",
            f"Nothing repeats {text.experiments(lone)}. A test that stops as soon as it passes tends to "
            "overstate its effect, so go by the ranges in its statistics.",
        )
    if differing := [r for r in findings.experiments if r.agrees is False and r.stop != "unfinished"]:
        yield (
            "A repeat disagrees",
            f"The verdict differs from the original's in {text.experiments(differing)}.",
        )
    asked = {r.id: len({pair.control.question for pair in findings.pairs[r.id][: r.pairs]}) for r in good}
    if narrow := [result for result in good if asked[result.id] < len(findings.bank) / 2]:
        most = max(asked[result.id] for result in narrow)
        yield (
            "Few questions",
            f"The attempts of {text.experiments(narrow)} cover at most {most} of the "
            f"{len(findings.bank)} questions each. Only a validation checks the others.",
        )
    if forks := [result for result in good if result.method == "forks"]:
        yield (
            "Recorded situations",
            f"The attempts of {text.experiments(forks)} start at a recorded failure, so they do not show how "
            "often an agent gets there.",
        )


def _measurement(findings: Findings) -> Iterator[Threat]:
    paired = [
        a for pairs in findings.pairs.values() for pair in pairs for a in (pair.before, pair.after) if a
    ]
    attempts = {attempt.id: attempt for attempt in (*findings.baseline, *paired)}.values()
    of_all = f"of the {len(attempts):,} baseline and paired attempts"
    if incomplete := sum(not attempt.complete for attempt in attempts):
        yield (
            "Incomplete attempts",
            f"{incomplete:,} {of_all} did not finish. They were kept, and none could count for a branch.",
        )
    if ungraded := sum(not question.graded for question in findings.bank):
        yield (
            "Ungraded answers",
            f"No true answer is given for {ungraded} of the {len(findings.bank)} questions, so a "
            "wrong one goes unseen there.",
        )
    labels = Counter(findings.status.baseline.labels if findings.status.baseline else {})
    if labels["c-unknown"]:
        silent = sum(number for label, number in labels.items() if class_of(label) == "C")
        yield (
            "Unsettled labels",
            f"No second call settled {labels['c-unknown']:,} of the baseline's {silent:,} silent failures. "
            "Some may be true zeros.",
        )
    if unchecked := findings.status.baseline and findings.status.baseline.unchecked:
        yield (
            "Unchecked calls",
            f"Nothing could examine {unchecked:,} of the baseline's calls. Some may mislead.",
        )
    if labels[UNEXPLAINED]:
        yield (
            "Unexplained answers",
            f"The baseline has {text.count(labels[UNEXPLAINED], 'wrong answer')} with no failing call, so "
            "the labels may miss a kind of failure.",
        )
    if stale := findings.status.stale:
        yield "Another evaluator", f"It judged {text.count(stale, 'attempt')}. Run `tooltrial regrade`."
    if run := findings.status.interrupted:
        yield "An unfinished run", f"A run of `{run.command}` was interrupted. Run `tooltrial resume`."


def _exam(findings: Findings) -> Iterator[Threat]:
    if not findings.sealed:
        yield "No questions were held back", "Fixes were chosen and checked on the same questions."
    if invalid := [result for result in findings.experiments if result.verdict == "invalid"]:
        yield (
            "A branch changed what judges it",
            f"That made {text.experiments(invalid)} invalid, and of no weight here.",
        )
    if leaking := [result for result in findings.experiments if result.warnings]:
        yield "A diff may hold answers", f"See the warnings of {text.experiments(leaking)}."
