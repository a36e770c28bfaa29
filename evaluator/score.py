"""Recovery, and the paper's 60/20/20 score."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean, median

from tooltrial.model.attempt import Attempt
from tooltrial.model.call import Call
from tooltrial.model.label import class_of
from tooltrial.model.rules import Weights
from tooltrial.model.score import Recovery, Score


def recovery(attempts: Iterable[Attempt]) -> Recovery:
    """What became of the attempts that met a failure of class A, B or C."""
    extras, grades, fates = [], [], Counter[str]()
    for attempt in attempts:  # one at a time, since a large baseline does not fit in memory
        if _failures(attempt) and not _hindered(attempt):
            extras.append(_extra(attempt))
            grades += [attempt.summary.grade] * (attempt.grade != "ungraded")
            fates.update(call.label.hint.fate for call in attempt.calls if call.label.hint)
    if not extras:
        return Recovery()
    calls, tokens, seconds = map(fmean, zip(*extras, strict=True))
    return Recovery(
        failed=len(extras),
        graded=len(grades),
        recovered=grades.count("right"),
        rate=grades.count("right") / len(grades) if grades else None,
        extra_calls=calls,
        extra_tokens=tokens,
        extra_seconds=seconds,
        hints_followed=fates["followed"],
        hints_ignored=fates["ignored"],
        hints_unseen=fates["unseen"],
    )


def score(attempt: Attempt, baseline: Sequence[Attempt], weights: Weights) -> Score | None:
    """The score beside the baseline's attempts on the same question. None if the answer is ungraded."""
    if attempt.grade == "ungraded":
        return None
    if not attempt.complete:
        return Score()
    right = attempt.grade == "right"
    failures = [call.label.name for call in _failures(attempt)]
    names = [call.label.name for call in attempt.calls if not call.refused]
    usual = [each for each in baseline if each.complete]
    parts = {
        "outcome": float(right),
        "self_recovery": float(right),
        "guidance": failures.count("B") / len(failures) if failures else float(right),
        "route": 1 - (names.count("D") + names.count("F")) / len(names) if names else 0,
        "attribution": 1 - failures.count("c-unknown") / len(failures) if failures else float(right),
        "tokens": _efficiency([a.transcript.usage.total for a in usual], attempt.transcript.usage.total),
        "time": _efficiency([a.seconds for a in usual], attempt.seconds),
    }
    total = sum(weight * parts[name] for name, weight in weights) / sum(weight for _, weight in weights)
    return Score(total=100 * total, **parts)


def _efficiency(usual: Sequence[float], actual: float) -> float:
    """0.5 at parity or with nothing to compare, and 1 at half the baseline's median."""
    return min(2, median(usual) / actual) / 2 if actual and any(usual) else 0.5


def _failures(attempt: Attempt) -> list[Call]:
    return [call for call in attempt.calls if class_of(call.label.name) in ("A", "B", "C")]


def _hindered(attempt: Attempt) -> bool:
    return attempt.void or any(call.label.name == "E" for call in attempt.calls)


def _extra(attempt: Attempt) -> tuple[int, int, float]:
    """The calls, tokens and seconds after the first failure."""
    first = _failures(attempt)[0]
    ended = first.started + first.seconds
    steps = [step for step in attempt.transcript.steps if step.ended >= ended][1:]
    calls = len(attempt.calls) - attempt.calls.index(first) - 1
    return calls, sum(step.tokens for step in steps), max(0, attempt.seconds - ended)
