"""What the investigator is shown of a study, and what becomes of its findings."""

import re
import statistics
from collections.abc import Iterable, Sequence

from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.investigator import Episode, Investigator
from tooltrial.evaluator.investigator.proving import Example, plain_call
from tooltrial.evaluator.labels import known
from tooltrial.experiments.lab import FINDINGS, Lab
from tooltrial.experiments.labelling import regrade
from tooltrial.experiments.running.lock import Report
from tooltrial.model.attempt import Attempt
from tooltrial.model.call import Call
from tooltrial.model.label import CLEAN
from tooltrial.model.learnt import Investigation
from tooltrial.model.results import Progress

MOST_CALLS = 40
"""In one conversation."""
DETOUR = 3
"""An attempt took one if it made this many more calls than the middle attempt."""
_SEEN = "investigated"


def explore(lab: Lab) -> Investigation:
    """Have the model look for traps. Nothing is adopted."""
    with lab.bench(lab.base) as bench:
        return _investigator(lab, bench).explore([each.question for each in lab.bank[:30]])


def examine(lab: Lab, episodes: Sequence[Episode], run: int, report: Report) -> Investigation:
    """Have the model judge calls. What it proves labels every call from now on, stored ones too."""
    report(Progress(title="Investigating"))
    with lab.bench(lab.base) as bench:
        found = _investigator(lab, bench).examine(episodes)
    lab.store.runs.note(run, FINDINGS, found.model_dump(mode="json"))
    if found.rules:
        lab.adopt(each.rule for each in found.rules)
        regrade.judge_stale(lab, run, report)
    return found


def after_baseline(lab: Lab, run: int, report: Report) -> Investigation | None:
    """Examine the attempts that ended wrong or took a detour, and those with a new shape of call."""
    seen = {each for note in lab.store.runs.notes(_SEEN) for each in note.record["seen"]}
    attempts = lab.store.attempts.load([entry.id for entry in lab.baseline_entries()[:500]])
    episodes, marks = _chosen(lab, attempts, seen)
    if not episodes:
        return None
    found = examine(lab, episodes, run, report)
    if found.finished:
        lab.store.runs.note(run, _SEEN, {"seen": sorted(marks)})
    return found


def _investigator(lab: Lab, bench: Bench) -> Investigator:
    return Investigator(bench, lab.config.investigator.budget, _good(lab, bench))


def _good(lab: Lab, bench: Bench) -> list[Example]:
    """The calls that the user has labelled clean, and the references that are one call, counted or not."""
    path = lab.config.labels.calls
    lines = known.read(lab.config.folder / path, lab.config).values() if path else ()
    asked: list[tuple[tuple[str, ...] | None, str | None]] = [
        (each.argv, each.question) for each in lines if each.accept == (CLEAN,) and not each.after
    ]
    for each in lab.bank:
        asked.append(
            (plain_call(lab.config.tool, (each.reference or "").removesuffix("| wc -l")), each.question)
        )
    made = ((bench.run(argv), question) for argv, question in asked if argv)
    return [Example(call, question or "") for call, question in made if call]


def _chosen(lab: Lab, attempts: Sequence[Attempt], seen: set[str]) -> tuple[list[Episode], set[str]]:
    """The most telling attempts first, as far as one conversation goes, and what they show that is new."""
    middle = statistics.median(len(attempt.calls) for attempt in attempts) if attempts else 0

    def remark(attempt: Attempt) -> str:
        detour = len(attempt.calls) >= middle + DETOUR
        return (
            "(The answer was wrong.)" if attempt.grade == "wrong" else "(It took a detour.)" if detour else ""
        )

    episodes, marks, room = [], set[str](), MOST_CALLS
    for attempt in sorted(attempts, key=lambda attempt: (attempt.grade != "wrong", not remark(attempt))):
        calls = [call for call in attempt.calls if not _describes(call)][:MOST_CALLS]
        clean = [call for call in calls if call.label.name == CLEAN and not call.refused]
        own = {f"{attempt.question}: {call.argv}" if remark(attempt) else _shape(call.argv) for call in clean}
        if own - seen - marks and len(calls) <= room:
            episodes.append(Episode(lab.question(attempt.question).question, calls, remark(attempt)))
            marks, room = marks | own, room - len(calls)
    return episodes, marks


def _describes(call: Call) -> bool:
    return bool({"--help", "-h", "help"} & set(call.argv))


def _shape(argv: Iterable[str]) -> str:
    """A call with its values blanked: `list --where tag=_`."""
    words = list(argv)
    kept = [
        word
        if word.startswith("-") or (i < 2 and word.isalpha() and word.islower())
        else re.sub(r"\w[\w .-]*$", "_", word)
        for i, word in enumerate(words)
    ]
    return " ".join(kept)[:200]
