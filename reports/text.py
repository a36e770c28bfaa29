"""Words and figures that every report shares."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from tooltrial.model.attempt import UNEXPLAINED, Summary
from tooltrial.model.call import Call
from tooltrial.model.experiment import Effect, Readiness, Regression, Saving
from tooltrial.model.label import CLEAN, UNCHECKED, Label, Probe
from tooltrial.model.listing import ShownGrade
from tooltrial.model.replay import Replay
from tooltrial.model.results import Baseline, Comparison, Setting
from tooltrial.model.transcript import Transcript

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

MEANINGS = {
    "A": "Fails, with no usable next step",
    "B": "Fails or falls short, and names a next step",
    "c-truncated": "Rows were cut, and nothing said so",
    "c-wrong-column": "Empty, but another field has the value",
    "c-wrong-type": "Empty, but another type has the value",
    "c-vocabulary": "Empty, but a near spelling has rows",
    "c-wrong-entity": "A name was silently taken for another",
    "c-dropped-input": "An argument was accepted and ignored",
    "c-misread": "An argument or the data was read as something else",
    "c-extra-rows": "It also matched what was not asked for",
    "c-no-effect": "A write changed nothing",
    "c-unintended-write": "A write changed something else",
    "c-unknown": "Empty, and no probe settles why",
    "D": "A needlessly broad or costly route",
    "E": "The environment's fault",
    "F": "The agent ignored a hint",
    "unexplained": "A wrong answer, with no failing call",
    CLEAN: "It was checked, and nothing was wrong",
    UNCHECKED: "No rule or probe could examine it",
}
NAMES = {
    "A": "dead end",
    "B": "guided error",
    "C": "any silent failure",
    "D": "wasted effort",
    "E": "environment",
    "F": "ignored hint",
    "control": "before a change",
    "candidate": "after a change",
    "other-baseline": "another baseline",
}
"""Everyday words for the labels and sides whose own names say nothing."""
OUTCOMES = {1: "won", -1: "lost", 0: "tied"}
FAILURES = "calls that failed, misled or wasted effort"
"""Classes A, C and D, which are charged to the tool."""
GUARDS = {
    "graded": "Ungraded answers",
    "answers": "Wrong, incomplete or without the tool",
    "other-failures": f"Other {FAILURES}",
}
"""What each guard counts."""
_ENDINGS = {
    "deadline": "It ran out of time",
    "capped": "It reached its limit of steps or cost",
    "refused": "The model refused the task",
    "crashed": "The agent's program crashed",
    "provider": "The model's provider cut it off",
}
_HINTS = {"followed": "The agent followed", "ignored": "The agent ignored", "unseen": "The agent never saw"}
_AMOUNTS = {"tokens": "{:z,.0f}", "dollars": "{:z,.4f}"}


def plain(value: object) -> str:
    """Control characters are spelt out, so that they can neither drive a terminal nor reorder a line."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(value).replace("\r\n", "\n"))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def money(cost: float | None) -> str:
    return "price unknown" if cost is None else f"${cost:,.2f}"


def interval(effect: Effect) -> str:
    return f"{effect.size:+.2f} ({effect.low:+.2f} to {effect.high:+.2f})"


def agent(setting: Setting) -> str:
    made_of = " ".join(filter(None, (setting.kind, setting.model)))
    return made_of if setting.agent in ("default", made_of) else f"{setting.agent} ({made_of})"


def experiments(results: list[Comparison]) -> str:
    """As in `experiments 1 and 4`."""
    *first, last = (str(result.id) for result in results)
    if len(first) > 7:
        return f"{len(results)} experiments"
    return f"experiments {', '.join(first)} and {last}" if first else f"experiment {last}"


def line(program: str, argv: Sequence[str]) -> str:
    """A call as one would type it. `program` is `Tool.line(())`."""
    return f"{program} {shlex.join(argv)}".strip()


def grade(attempt: Summary) -> ShownGrade:
    return attempt.grade if attempt.complete else "incomplete"


def ending(transcript: Transcript) -> str:
    """Empty if it finished."""
    said = _ENDINGS.get(transcript.ending)
    return f"{said}. {transcript.detail}".strip() if said else ""


def shown_labels(labels: Mapping[str, int], unchecked: int) -> dict[str, int]:
    """Failures first, then `clean` and `unchecked` apart."""
    failures = {name: number for name, number in labels.items() if name != CLEAN}
    every = failures | {CLEAN: labels.get(CLEAN, 0) - unchecked, UNCHECKED: unchecked}
    return {name: number for name, number in every.items() if number}


def witness(label: Label, program: str) -> str:
    """Empty if it has none. It does not repeat what the label's evidence says."""
    if not (found := label.witness):
        return ""
    if found.claim == "test":
        return found.shows
    shows = found.shows.rstrip(".")
    judged = " We ran it; that the difference matters is a model's judgement." * (found.source == "model")
    return f"`{line(program, found.argv)}`{f': {shows}' * (shows not in label.evidence)}.{judged}"


def probe(made: Probe, program: str) -> str:
    settled = " That settled the label." * made.conclusive
    return f"To compare, we ran `{line(program, made.argv)}`. Result: {made.result}.{settled}"


def call_notes(call: Call) -> Iterator[str]:
    if call.label.suspected:
        yield "This is only suspected: no second call proves it."
    if call.label.pending:
        yield "The model has yet to judge this call."
    if call.label.judge == "model" and call.label.name != CLEAN:  # a clean one's evidence says so
        yield "A model gave this label."
    if call.label.falsehood:
        yield f"Its message is false: {call.label.falsehood}"
    if hint := call.label.hint:
        yield f"{_HINTS[hint.fate]} the hint: {hint.text}"
    if call.refused:
        yield "It was not run, since it is not declared read-only."
    if call.cut:
        yield f"Only the start of its output was kept, of {call.stdout_bytes:,} bytes."


def baseline_notes(baseline: Baseline) -> Iterator[str]:
    """What its counts do not cover."""
    if baseline.unchecked:
        calls = sum(number for label, number in baseline.labels.items() if label != UNEXPLAINED)
        share = baseline.unchecked / calls
        yield (
            f"Unchecked: {baseline.unchecked:,} of {count(calls, 'call')} ({share:.0%}). "
            "No rule or probe could examine them, so a failure there goes unseen."
        )
    if ungraded := baseline.answers.get("ungraded"):
        yield (
            f"Ungraded: {count(ungraded, 'answer')}, counted as neither right nor wrong. "
            "`tooltrial show attempts --grade ungraded` lists them."
        )
    if baseline.carried:
        yield (
            f"Carried over from an earlier base: {count(baseline.carried, 'attempt')}. "
            "Nothing that they saw has changed."
        )
    if loads := baseline.skill_loads:
        yield f"The skill was offered, and loaded in {loads[0]} of {loads[1]} attempts."
    if loads := baseline.stray_skill_loads:
        yield f"Where it should not load, it did in {loads[0]} of {loads[1]} attempts."


def amount(value: float, unit: str) -> str:
    return _AMOUNTS.get(unit, "{:z,.1f}").format(value)


def saving(each: Saving) -> str:
    """As in `5.0 to 3.0 steps (40% less)`, with its bounds."""
    before, after = amount(each.before, each.unit), amount(each.after, each.unit)
    return f"{before} to {after} {each.unit} ({saved_share(each)}). {saving_bounds(each)}"


def saved_share(each: Saving) -> str:
    return f"{abs(each.share):.0%} {'less' if each.saved >= 0 else 'more'}"


def saving_bounds(each: Saving) -> str:
    if each.low is None or each.high is None:
        return f"From {count(each.pairs, 'pair')}, too few for bounds."
    best, worst = (
        f"{amount(abs(saved), each.unit)} {'less' if saved >= 0 else 'more'}"
        for saved in (each.high, each.low)
    )
    return f"A typical task takes between {best} and {worst} ({_confidence(each.level)})."


def points(effect: Effect) -> str:
    """The bounds on a change in the share of right answers."""
    low, high = 100 * effect.low, 100 * effect.high
    return f"between {low:+z.0f} and {high:+z.0f} points ({_confidence(effect.level)})"


def _confidence(level: float) -> str:
    return f"{100 * level:.3g}% bounds"


def attempts_of(result: Comparison) -> str:
    """Why an experiment has as many attempts as it has."""
    later = max(len(result.benefit_evidence) - result.pairs, 0)
    rest = result.attempts - 2 * (result.pairs + later)
    uses = (
        f"{2 * result.pairs:,} in the {count(result.pairs, 'pair')} behind the verdict" * bool(result.pairs),
        f"{2 * later:,} in {count(later, 'more pair')} for the benefit" * bool(later),
        f"{rest:,} in pairs that were under way at the end, and do not count" * (rest > 0),
    )
    whole = f"{count(result.attempts, 'attempt')} ({money(result.cost)})"
    if later or rest > 0:
        return f"{whole}: {'; '.join(filter(None, uses))}."
    return f"{whole}, two for each pair." if result.pairs else f"{whole}."


def carried(result: Comparison) -> str:
    return (
        f"It was tested on {result.base[:8]}, and still holds on {(result.carried_to or '')[:8]}: "
        "no agent could tell the two apart."
    )


def paper_figure(result: Comparison) -> str:
    assert result.paper
    return (
        f"{result.paper.before} to {result.paper.after:.3g}, counting only the baseline's failing attempts "
        f"({result.paper.attempts:,}), as the paper does. That count flatters any change, so the verdict "
        "uses fresh pairs."
    )


def replayed(replay: Replay) -> str:
    behaviour = len(replay.behaviour)
    ran = [f"{replay.compared:,} of {count(replay.calls, 'recorded call')}"] * bool(replay.calls)
    ran += [count(replay.other_calls, "other call" if ran else "call")] * bool(replay.other_calls or not ran)
    return (
        f"{' and '.join(ran)} ran on both sides. Of the distinct calls, {behaviour:,} changed in stdout, "
        f"exit code or files, and {len(replay.distinct) - behaviour:,} only in a message or the help."
    )


def replay_notes(replay: Replay) -> Iterator[tuple[str, str]]:
    """All but the changes, each with a heading."""
    if tests := replay.tests:
        figures = {"fail": tests.broken, "pass only on the branch": tests.proving}
        more = "".join(f", {len(names):,} {what}" for what, names in figures.items() if names)
        yield "Tests", f"Of the repository's own, {tests.passed:,} pass{more}."
    for outcome in ("fixed", "guided", "open"):
        if ids := [result.trap for result in replay.traps if result.outcome == outcome]:
            yield f"Traps {outcome}", ", ".join(ids)
    if worse := [change.id for change in replay.distinct if change.kind == "side-effect"]:
        yield (
            "Side effects",
            f"The reviewer finds these worse, but rare. Read them before you merge: {', '.join(worse)}.",
        )
    if replay.build_files:
        yield "CI and build", f"It changes {', '.join(replay.build_files)}. No call shows what that does."
    if replay.reviewer:
        yield "Reviewer", replay.reviewer
    yield from (("Not run", sentence) for sentence in (*replay.not_run, *replay.warnings))


def readiness_notes(readiness: Readiness) -> Iterator[str]:
    for what, found in (("Broken", readiness.regressed), ("In doubt", readiness.doubted)):
        yield from (f"{what}: {_regression(each)}" for each in found)
    if readiness.unreached:
        yield f"Not asked, since the merge changes nothing there: {', '.join(readiness.unreached)}."


def _regression(each: Regression) -> str:
    name = "a sealed question" if each.sealed else each.question
    return f"{name}, right in {each.right_before} of {each.pairs} on the base and {each.right_after} merged."
