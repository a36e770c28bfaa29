"""Comparing an answer with a name, an id or any other text, or with yes or no."""

import re
import unicodedata

from tooltrial.evaluator.answers import wording
from tooltrial.model.attempt import Grade

_YES_OR_NO = {"yes": True, "true": True, "no": False, "false": False}
_NOTHING = re.compile(r"(?:there (?:are|is|were) )?(?:none|nothing|no(?= \w)|0\b|\[\]|empty(?: list)?)")


def is_yes_or_no(truth: str) -> bool:
    return truth.casefold() in _YES_OR_NO


def compare_yes_or_no(answer: str, truth: str, question: str) -> Grade:
    head, remark = wording.split_remark(answer.casefold())
    if head not in _YES_OR_NO:
        return "wrong" if wording.gave_up(answer) else "ungraded"
    if _YES_OR_NO[head] != _YES_OR_NO[truth.casefold()]:
        return "wrong"
    return wording.stance("", remark, question, negative=not _YES_OR_NO[head])


def compare_nothing(answer: str, question: str) -> Grade:
    """With a list that is empty."""
    if wording.gave_up(answer):
        return "wrong"
    if found := _NOTHING.match(answer.casefold()):
        return wording.stance("", answer[found.end() :], question, negative=True)
    return "ungraded" if wording.words(answer) & {"no", "not", "none", "zero", "aren't"} else "wrong"


def compare(answer: str, truth: str, question: str) -> Grade:
    answer, truth = answer.casefold(), truth.casefold()
    prefix = r"(?:v(?=\d)|\./|[#@])?"
    found = re.search(rf"(?<![\w./@-]){prefix}{re.escape(truth)}(?![\w+#]|[-./@]\w)", answer)
    if not found:
        return "ungraded" if _may_mean(answer, truth) and not wording.gave_up(answer) else "wrong"
    before, after = answer[: found.start()], answer[found.end() :]
    grade = wording.stance(before, after, question, named=True)
    if _is_id(truth):
        rivals = set(re.findall(_shape(truth), f"{before} {after}")) - {truth}
        rivals -= set(re.findall(_shape(truth), question.casefold()))
        listed = not before and re.fullmatch(rf"(?:(?:,| and|, and) {_shape(truth)})+", after)
        return "wrong" if listed else "ungraded" if rivals and grade == "right" else grade
    # More words beside a name may make it another name, and a comma may start a second one.
    lead = re.split(r"\b(?:is|was) |: ", before)[-1]
    beside, remark = wording.split_remark(after)
    second = remark.startswith((",", ";")) and not re.match(r". (?:with|which|who|at|\d)", remark)
    longer = wording.foreign(f"{lead} {beside}", question) or re.search(r"\d|\band\b", lead + beside)
    return "ungraded" if grade == "right" and (longer or second) else grade


def _is_id(text: str) -> bool:
    return " " not in text and bool(re.search(r"\d", text))


def _shape(id_: str) -> str:
    """A pattern for the ids that differ from one only in their digits."""
    return r"(?<![\w.-])" + re.sub(r"\d+", r"\\d+", re.escape(id_))


def _may_mean(answer: str, truth: str) -> bool:
    """Whether another text might be the same thing: respelt, shortened, or a title in place of an id."""
    head = wording.split_remark(answer)[0]
    given, true = _letters(head), _letters(truth)
    if not given or not true:
        return False
    if re.fullmatch(r"[0-9a-f]{7,}", head) and (head.startswith(truth) or truth.startswith(head)):
        return True  # a hash, in full or short
    if _is_id(truth) and re.search(_shape(truth), answer):
        return False
    initials = ("".join(word[0] for word in each) for each in (true, given))
    abbreviated = any(short == ["".join(long)] for short, long in zip((given, true), initials, strict=True))
    code = len(truth) <= 3 < len(head) and head.startswith(truth[0]) and head.isalpha()
    other_kind = _is_id(truth) != _is_id(head) and (_is_id(truth) or _is_id(head))
    overlaps = set(given) <= set(true) or set(true) <= set(_letters(answer))
    return "".join(given) == "".join(true) or overlaps or abbreviated or code or other_kind


def _letters(text: str) -> list[str]:
    """A text's words and numbers, without accents."""
    plain = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return re.findall(r"[^\W_]+", plain)
