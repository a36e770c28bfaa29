"""Comparing an answer with the truth, by the kind of value that the truth is."""

import re
from collections.abc import Iterable

from tooltrial.evaluator.answers import dates, lists, names, quantities, wording
from tooltrial.evaluator.answers.message import BULLET, bare, tidy, unmarked
from tooltrial.model.attempt import Grade
from tooltrial.model.question import Question

Truth = str | tuple[str, ...]
_LONGEST = 2000
"""Characters of one value, past which it is prose and no rule reads it."""
_RANGE = re.compile(r"\w(?: to | through | ?– ?|\.\.)\S*\d")


def form(truth: Truth | None, question: Question) -> str:
    """A sentence that tells an agent how to write its answer. It never tells one item from several."""
    values = [truth] if isinstance(truth, str) else truth
    if values is None:
        return ""
    if values and all(map(names.is_yes_or_no, values)):
        return 'Answer "yes" or "no", and put any explanation before that line.'
    if values and all(map(dates.is_date, values)):
        how = "Write a date as YYYY-MM-DD, a month as YYYY-MM, and a time as HH:MM."
    elif values and not question.as_text and all(map(quantities.is_number, values)):
        how = "Write a number exactly, in the unit that the question asks for, if it names one."
    else:
        how = 'Write a name or an id as the tool prints it, and "none" if there is none.'
    return f"{how} Put any explanation before that line."


def compare(answer: str, truth: Truth, question: Question) -> Grade:
    """Compare as a set, a number, a date, yes or no, or a text."""
    if isinstance(truth, tuple):
        return _as_set(answer, [tidy(item) for item in truth], question)
    truth = tidy(truth)
    if tidy(answer) == truth:
        return "right"
    if "\n" in answer:
        return _as_set(answer, [truth], question)
    grade = _one(BULLET.sub("", answer), truth, question)
    if grade != "right" and "," in truth and _as_set(answer, lists.items(truth, ()), question) == "right":
        return "ungraded"  # the same parts, whose order may matter
    return grade


def compare_pattern(answer: str, pattern: str, question: Question) -> Grade:
    readings = (answer, bare(tidy(answer)), bare(unmarked(answer)))
    if any(re.fullmatch(pattern, reading) for reading in readings):
        return "right"
    for opening in re.finditer(r" \(| [-–—] ", plain := readings[-1]):
        if re.fullmatch(pattern, plain[: opening.start()]):
            return wording.stance("", plain[opening.start() :], question.question, named=True)
    return "wrong"


def _one(answer: str, truth: str, question: Question) -> Grade:
    """Markup may be part of a value, as in `__init__.py`, so the answer is read with it and without."""
    readings = dict.fromkeys((bare(unmarked(answer)), bare(tidy(answer))))
    if {truth.casefold(), bare(truth).casefold()} & {each.casefold() for each in (tidy(answer), *readings)}:
        return "right"
    if len(answer) > _LONGEST:
        return "ungraded" if truth.casefold() in answer.casefold() else "wrong"
    plain, *marked = readings
    grade = _by_kind(plain, truth, question)
    literal = any(_by_kind(each, truth, question) == "right" for each in marked if re.search("[_*<]", truth))
    return "right" if literal else grade


def _by_kind(answer: str, truth: str, question: Question) -> Grade:
    asked = question.question
    if question.as_text:
        return names.compare(answer, truth, asked)
    if truth.casefold() == "none":
        return names.compare_nothing(answer, asked)
    if names.is_yes_or_no(truth):
        return names.compare_yes_or_no(answer, truth, asked)
    if dates.is_date(truth):
        return dates.compare(answer, truth, asked)
    if re.fullmatch(r"#[1-9][0-9]*", truth) or quantities.is_number(truth):
        grade = quantities.compare(answer, truth.lstrip("#"), asked, question.tolerance)
        if "." in truth and re.search(r"\b(?:version|release)", asked, re.IGNORECASE):
            as_text = names.compare(answer, truth, asked)  # 3.1 is not 3.10
            return as_text if as_text == "right" or grade != "right" else "ungraded"
        return grade
    return names.compare(answer, bare(truth), asked)


def _as_set(answer: str, truth: list[str], question: Question) -> Grade:
    if not truth:
        return names.compare_nothing(bare(unmarked(answer)), question.question)
    given = lists.items(answer, truth)
    # Most items are the very text, and only the rest are compared each with each.
    true = {item.casefold(): item for item in truth}
    plain = {item: bare(unmarked(item)).casefold() for item in given}
    extra = [item for item in given if plain[item] not in true]
    missing = [item for key, item in true.items() if key not in plain.values()]
    grades = {(one, other): _one(one, other, question) for one in extra for other in missing}
    found = [_best(grades[one, other] for one in extra) for other in missing]
    wanted = [_best([_unmatched(one), *(grades[one, other] for other in missing)]) for one in extra]
    if "wrong" in found + wanted and not _RANGE.search(answer):
        return "wrong"
    return "right" if set(found + wanted) <= {"right"} else "ungraded"


def _unmatched(item: str) -> Grade:
    """The grade of an item that stands for nothing in the truth. A sentence may be no item at all."""
    return (
        "ungraded" if len(wording.split_remark(item)[0].split()) > 3 or "total" in item.lower() else "wrong"
    )


def _best(grades: Iterable[Grade]) -> Grade:
    return max(grades, key=("wrong", "ungraded", "right").index, default="wrong")
