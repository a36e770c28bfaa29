"""Other values to put in place of one of a call's."""

import re
from contextlib import suppress
from datetime import date

from tooltrial.evaluator.labels.arguments import NONSENSE
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.data import mentions
from tooltrial.evaluator.labels.terms import Term

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
NUMBER = re.compile(r"-?\d+(\.\d+)?")
_OTHER_DATE = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4})|(\d{4})([/.])(\d\d?)\6(\d\d?)")


def far(case: Case, term: Term) -> list[str]:
    """Values of which one would surely change the result, if the term has any effect."""
    option = term.option if term.form == "option" else None
    if option and mentions(option.text, term.value):
        offered = option.choices or re.findall(r"""['"`]([\w-]+)['"`]""", option.text)
        return [each for each in dict.fromkeys(offered) if each != term.value][:2]
    if ISO_DATE.match(term.value):
        return [day + term.value[10:] for day in ("1970-01-02", "2999-12-31")]
    if NUMBER.fullmatch(term.value):
        return ["999999", "2" if term.value == "1" else "1"]
    return [NONSENSE, *near(case, term)[:1]]


def near(case: Case, term: Term) -> list[str]:
    """Values of the same kind that the tool is likely to accept: another id, number, letter or word."""
    value, data = term.value, case.data
    if value.isdecimal():
        return [each for each in ("1", "2", "3") if each != value][:2]
    if len(value) == 1 and value.isalpha():
        return [chr(ord(value) + (-1 if value in "zZ" else 1))]
    fields = data.fields.get(value, set()) - {""}
    if fields and not re.search(r"\d", value):
        return [each for each in data.values(min(fields)) if each != value][:2]
    return [each for each in data.fields if each != value and shape(each) == shape(value) != "a"][:2]


def shape(value: str) -> str:
    """What the ids of one kind share: `T-0` for `T-106`. A plain word is `a`."""
    return re.sub(r"\d+", "0", value) if re.search(r"\d", value) else "a"


def iso_readings(value: str) -> list[str]:
    """A date in another form, as the days that it may mean."""
    if not (found := _OTHER_DATE.fullmatch(value)):
        return []
    orders = [(4, 3, 1), (4, 1, 3)] if found[1] else [(5, 7, 8)]
    days = []
    for order in orders:
        with suppress(ValueError):
            days.append(date(*(int(found[group]) for group in order)).isoformat())
    return list(dict.fromkeys(days))
