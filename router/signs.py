"""Who wins a pair: 1 for the candidate, -1 for the control, 0 for neither."""

from collections.abc import Iterable

from tooltrial.model.attempt import UNEXPLAINED, Summary
from tooltrial.model.experiment import EFFORT, WRONG_ANSWER, Design, Pair
from tooltrial.model.label import class_of

Result = tuple[Summary, Summary]
"""A finished pair: the control's attempt, then the candidate's."""


def finished(pairs: Iterable[Pair]) -> list[Result]:
    """The pairs up to the first unfinished one, so that quick attempts cannot jump the queue."""
    results = []
    for pair in pairs:
        if pair.before is None or pair.after is None:
            break
        results.append((pair.before, pair.after))
    return results


def is_target(label: str, target: str) -> bool:
    return target in (label, class_of(label))


def failures(attempt: Summary, target: str) -> int:
    """How often an attempt shows the target. With `effort`, its calls."""
    if target == EFFORT:
        return attempt.calls
    if target == WRONG_ANSWER:
        return int(attempt.grade == "wrong")
    if target == "C":
        return sum(count for label, count in attempt.labels.items() if class_of(label) == "C")
    return attempt.labels.get(target, 0)


def other_failures(attempt: Summary, target: str = "") -> int:
    """Calls of the classes that are charged to the tool, without the target's."""
    return sum(
        count
        for label, count in attempt.labels.items()
        if class_of(label) in ("A", "C", "D") and not is_target(label, target)
    )


def right(attempt: Summary) -> bool:
    return attempt.complete and attempt.grade == "right"


def wrong(attempt: Summary) -> bool:
    """No answer is no better than a wrong one."""
    return not attempt.complete or attempt.grade == "wrong"


def ungraded(attempt: Summary) -> bool:
    return attempt.complete and attempt.grade == "ungraded"


def sound(attempt: Summary) -> bool:
    """Complete, not wrong, and made with the tool."""
    return not wrong(attempt) and (attempt.calls > 0 or not attempt.needs_tool)


def fewer(before: int, after: int) -> int:
    return (after < before) - (after > before)


def by_answer(before: Summary, after: Summary) -> int:
    """A right answer beats a wrong one."""
    return (right(after) and wrong(before)) - (right(before) and wrong(after))


def by_effort(before: Summary, after: Summary) -> int:
    """Of two right answers, the one with fewer calls wins."""
    return fewer(before.calls, after.calls) if right(before) and right(after) else 0


def judged_by_answer(design: Design) -> bool:
    """`unexplained` is too, since any warning would end that label and leave the answer wrong."""
    return design.method == "forks" or design.target in (WRONG_ANSWER, UNEXPLAINED)


def plain(design: Design, before: Summary, after: Summary) -> int:
    """The sign with both sides treated alike. It can show harm, but not a fix."""
    if judged_by_answer(design):
        return by_answer(before, after)
    return fewer(failures(before, design.target), failures(after, design.target))


def earned(sign: int, after: Summary) -> int:
    """A candidate attempt that is not sound can lose or tie, never win."""
    return sign if sound(after) else min(sign, 0)


def earned_effort(before: Summary, after: Summary) -> int:
    """A long attempt loses to a right one even if it failed, or giving up on long ones would pay."""
    if right(before) and after.calls > before.calls:
        return -1
    return earned(by_effort(before, after), after)


def score(design: Design, before: Summary, after: Summary) -> int:
    """The sign that the test bets on."""
    return earned(plain(design, before, after), after)


def room(design: Design, control: Summary) -> int:
    """How much a control leaves to fix."""
    if design.method == "forks":
        return 0 if ungraded(control) else 1 + wrong(control)
    if design.by_benefit:
        return 0 if ungraded(control) else max(control.calls - 1, 1)
    if judged_by_answer(design):
        return int(wrong(control))
    return failures(control, design.target)
