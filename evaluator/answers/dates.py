"""Comparing an answer with a date, a month or a time."""

import calendar
import re
from datetime import UTC, datetime

from dateutil import parser

from tooltrial.evaluator.answers import wording
from tooltrial.model import spreadsheet
from tooltrial.model.attempt import Grade
from tooltrial.model.question import Question

_NAMES = "|".join(filter(None, [*calendar.month_name, *calendar.day_name, *calendar.month_abbr, "Sept"]))
_PIECE = rf"(?:\d+(?:[:./T+-]\d+)*(?:st|nd|rd|th|Z| ?[ap]\.?m\b\.?)?|(?:{_NAMES}|UTC|GMT)\b\.?)"
_SPAN = re.compile(rf"(?<![\w-]){_PIECE}(?:(?:,? |-| of | at | the ){_PIECE})*", re.IGNORECASE)
_TRUE = re.compile(
    r"\d\d?[/.]\d\d?[/.]\d{4}|"
    rf"\d{{4}}([-/])\d\d(?:\1\d\d(?:[T ]\d\d:\d\d.*)?)?|\d\d?:\d\d(?::\d\d)?|.*\b(?:{_NAMES})\b.* \d{{4}}"
)
_FIELDS = ("year", "month", "day", "hour", "minute", "second")
_DEFAULTS = (datetime(2000, 1, 1, 1, 1, 1), datetime(2004, 3, 2, 2, 2, 2))
Fields = dict[str, int]


def is_date(truth: str) -> bool:
    return bool(_TRUE.fullmatch(truth) and _SPAN.fullmatch(truth) and _fields(truth))


def is_other_date(text: str) -> bool:
    """A date in another form than agents are told to write."""
    return is_date(text) and not re.match(r"\d{4}-|\d\d?:", text)


def misread_date(answer: str, truth: str | tuple[str, ...], question: Question) -> str | None:
    """Why `expect` cannot grade an answer, if a spreadsheet may have made it of a date."""
    dated = any(len(_fields(span[0])) > 2 for span in _SPAN.finditer(answer))
    for true in [truth] if isinstance(truth, str) else truth:
        unclear = spreadsheet.is_unclear_date(true) or spreadsheet.numbered_day(true)
        if unclear and dated and true not in answer and question.expect and not question.as_text:
            return f"The answer is a date, and {true} does not say which is right. Write it as in 2025-06-28."
    return None


def compare(answer: str, truth: str, question: str) -> Grade:
    grades = {_compare(answer, true, question) for true in _readings(truth)}
    return grades.pop() if len(grades) == 1 else "ungraded"


def _compare(answer: str, true: Fields, question: str) -> Grade:
    spans = [span for span in _SPAN.finditer(answer) if len(_fields(span[0])) > 1]
    if not spans:
        return "wrong" if wording.gave_up(answer) or answer.isdecimal() else "ungraded"
    first, *others = spans
    grade = _same(first[0], true, in_utc="hour" in true)
    if grade == "right":
        return wording.stance(answer[: first.start()], answer[first.end() :], question, named=True)
    return "ungraded" if any(_same(span[0], true) != "wrong" for span in others) else grade


def _same(text: str, true: Fields, *, in_utc: bool = False) -> Grade:
    grades: set[Grade] = set()
    for given in _readings(text, in_utc=in_utc):
        if any(given.get(name, value) != value for name, value in true.items()):
            grades.add("wrong")
        else:
            grades.add("right" if true.keys() - {"second"} <= given.keys() else "ungraded")
    return grades.pop() if len(grades) == 1 else "ungraded"


def _readings(text: str, *, in_utc: bool = True) -> list[Fields]:
    """`03/04/2025` has two, and a grade must hold for both."""
    orders = (False,) if re.match(r"\d{4}", text) else (False, True)
    return [_fields(text, day_first=order, in_utc=in_utc) for order in orders]


def _fields(text: str, *, day_first: bool = False, in_utc: bool = True) -> Fields:
    """The parts that a text states: those that come out the same whatever is assumed for the rest."""
    try:
        one, other = (parser.parse(text, default=each, dayfirst=day_first) for each in _DEFAULTS)
        if one.tzinfo and in_utc:
            one, other = one.astimezone(UTC), other.astimezone(UTC)
    except (ValueError, OverflowError, ArithmeticError):
        return {}
    stated = {name: getattr(one, name) for name in _FIELDS if getattr(one, name) == getattr(other, name)}
    return {"minute": 0} | stated if "hour" in stated else stated
