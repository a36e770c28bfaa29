"""Comparing an answer with a number, which may have a unit."""

import functools
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from text_to_num import alpha2digit  # type: ignore[import-untyped]

from tooltrial.evaluator.answers import wording
from tooltrial.model.attempt import Grade

if TYPE_CHECKING:
    import pint
    from pint.facets.plain import PlainQuantity

# No leading zero: `010` and `02139` are codes, and compare as text.
_DIGITS = r"(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*|0)(?:\.\d+)?"
_TRUE = re.compile(rf"([-+]?)[$€£]?({_DIGITS})(?: ?(%)| ([A-Za-z]+)|([kKMGT]i?B|ms|km|kg))?")
_GIVEN = re.compile(
    r"""(?<![\w.]) (?<!\w[-/:]) (?P<sign>-|minus\ |negative\ )? [$€£#]?
        (?P<digits>(?:[1-9]\d{0,2}(?:[,'_ ]\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d{1,2})?|\.\d+)
        (?![-–/:.,]?\d) (?:\ ?(?P<unit>%|[^\W\d_]+\b[23]?))?""",
    re.VERBOSE,
)
_SCALES = {"hundred": 2, "k": 3, "thousand": 3, "million": 6, "billion": 9}
_SCALED = re.compile(rf"(?<=\d) ?({'|'.join(_SCALES)})\b", re.IGNORECASE)
_NOTHING = re.compile(r"^(?:there (?:are|is|were) )?(?:none|nothing|no(?= \w))\b", re.IGNORECASE)
_MEASURES = ("meter", "meter ** 2", "meter ** 3", "second", "gram", "bit")
_NO_UNITS = {"a", "are", "in", "at", "as", "us", "point", "points", "link", "links", "pixel", "pixels"}


@dataclass(frozen=True)
class _Mention:
    value: Decimal
    unit: str
    before: str
    after: str
    is_id: bool


def is_number(truth: str) -> bool:
    found = _TRUE.fullmatch(truth)
    return bool(found and (not found[4] or _measure(found[4])))


def compare(answer: str, truth: str, question: str, tolerance: float) -> Grade:
    parts = _TRUE.fullmatch(truth)
    assert parts
    true, unit = Decimal(parts[1] + parts[2].replace(",", "")), parts[3] or parts[4] or parts[5] or ""
    if wording.gave_up(answer) and not re.search(r"\d", answer):
        return "wrong"
    text = _in_digits(answer)
    mentions = _mentions(text)
    echoed = {mention.value for mention in _mentions(question)} - {true}
    mentions = [mention for mention in mentions if mention.value not in echoed] or mentions
    values = [_converted(mention, unit, question) for mention in mentions]
    agree = [value is not None and abs(value - true) <= Decimal(str(tolerance)) for value in values]
    if agree and agree[0]:
        return _stance(mentions[0], true, question, tolerance)
    parts_of_one = len(values) > 1 and all(mention.unit and _measure(mention.unit) for mention in mentions)
    if parts_of_one and None not in values and sum(filter(None, values)) == true:  # as in `1 h 30 min`
        return wording.stance(mentions[0].before, mentions[-1].after, question)
    if any(agree) or None in values or not re.search(r"\d", text):
        return "ungraded"
    resembles = not tolerance and any(_resembles(mention, true) for mention in mentions[:1])
    return "ungraded" if resembles or _spelt_otherwise(text, true) else "wrong"


def _in_digits(answer: str) -> str:
    head, remark = wording.split_remark(_SCALED.sub(lambda scale: f"e{_SCALES[scale[1].lower()]}", answer))
    head, remark = alpha2digit(head, "en", threshold=0), alpha2digit(remark, "en", threshold=10)
    return f"{_NOTHING.sub('0', head)}{remark}"


def _mentions(text: str) -> list[_Mention]:
    mentions = []
    for found in _GIVEN.finditer(text):
        value = Decimal(re.sub("[,'_ ]", "", found["digits"])) * (-1 if found["sign"] else 1)
        before, after = text[: found.start()], text[found.end("digits") :]
        mentions.append(_Mention(value, found["unit"] or "", before, after, "#" in found[0]))
    return mentions


def _converted(mention: _Mention, unit: str, question: str) -> Decimal | None:
    """A value in the truth's unit, or else in the one that the question names. None if that is unclear."""
    given = mention.unit.casefold()
    if given in ("%", "percent"):
        share = unit == "%" or re.search(r"%|percent|share|\brate\b|proportion", question, re.IGNORECASE)
        return mention.value if share else None
    if given in ("cents", "pence") and given not in question:
        return None
    echoed = mention.unit == unit or (not unit and wording.words(given) <= wording.words(question))
    if echoed or not (measure := _measure(mention.unit)):
        return mention.value
    named = filter(None, map(_measure, [unit] if unit else re.findall(r"\b[^\W\d_]{2,}\b", question)))
    alike = [each for each in named if each.units == measure.units]
    if not alike:
        return None if unit else mention.value
    return round(mention.value * Decimal(str(measure.magnitude / alike[-1].magnitude)), 9)


def _stance(mention: _Mention, true: Decimal, question: str, tolerance: float) -> Grade:
    before, after = mention.before, mention.after
    if mention.unit and not after.startswith(" ") and mention.unit != "%" and not _measure(mention.unit):
        return "ungraded"  # as in `42nd` or `42x`
    if mention.unit == "min":
        after = after.replace("min", "", 1)
    if tolerance:
        before = re.sub(r"(?i)(?:about|around|roughly|approx\w*\.?|[~≈]) ?$", "", before)
    before = re.sub(r"\b[A-Z]{2,3} ?$", "", before)  # a currency, or a kind of thing as in `PR #45`
    after = re.sub(r"^[^\d(]*\bof (?:the )?[\d,]+", lambda whole: whole[0].rsplit("of ", 1)[0], after)
    own = {each.value for each in _mentions(question)} | {true}
    outside_brackets = re.split(r" ?[(—]| [-–] |: ", after)[0]
    if any(each.value not in own for each in _mentions(outside_brackets)):
        return "wrong" if re.match(r"(?:,| and| or| to) #?\d+(?:$|,)", after) else "ungraded"
    return wording.stance(before, after, question, named=mention.is_id, negative=not true)


def _resembles(mention: _Mention, true: Decimal) -> bool:
    """One is the other rounded, or they are a share and its percentage."""
    given = mention.value
    coarse, fine = sorted((given, true), key=lambda each: -int(each.as_tuple().exponent))
    step = Decimal(1).scaleb(int(coarse.as_tuple().exponent))
    rounded = (step != 1 or fine is true) and abs(coarse - fine) <= step / 2
    return rounded or (bool(true) and given * 100 == true and given < 1) or (true < 1 and true * 100 == given)


def _spelt_otherwise(text: str, true: Decimal) -> bool:
    """The true number may be there with a decimal comma, or as part of an id or a fraction."""
    swapped = re.sub(r"(?<=\d)[.,](?=\d)", lambda mark: "," if mark[0] == "." else ".", text)
    within = re.search(rf"(?<![\d.,])(?<!^-){re.escape(f'{true:f}')}(?![\d.,e–-])", text)
    return bool(within) or any(mention.value == true for mention in _mentions(swapped))


def _measure(word: str) -> "PlainQuantity[float] | None":
    """One of a unit of length, area, volume, time, mass or data, in its base unit."""
    if word.casefold() in _NO_UNITS or not re.fullmatch(r"[A-Za-z]+[23]?", word):
        return None
    word = {"KB": "kB", "kb": "kB", "mb": "MB", "gb": "GB", "tb": "TB", "hrs": "h"}.get(word, word)
    name = word.rstrip("23")
    name = name.lower() if len(name) > 3 else name
    if not _units().parse_unit_name(name):
        return None
    measure = _units().Quantity(1.0, f"{name} ** {word[len(name) :] or 1}").to_root_units()
    return measure if str(measure.units) in _MEASURES else None


@functools.cache
def _units() -> "pint.UnitRegistry[Any]":
    import pint  # it takes a second to load

    return pint.UnitRegistry()
