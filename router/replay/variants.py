"""A failing call with other values, which should fail in the same way."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from tooltrial.model.call import Call
from tooltrial.router.replay.values import Values

_ARGUMENT = re.compile(r"""((?:[^\s=:]+\s*[=:]=?\s*['"]?)*)([^-=:].*?)(['"]?)""", re.S)


class Place(NamedTuple):
    """A value in a call. It is all of an argument, or the end of one such as `status=open`."""

    at: int
    prefix: str
    value: str
    suffix: str


class Variant(NamedTuple):
    argv: tuple[str, ...]
    question: str


def places(call: Call) -> list[Place]:
    matches = ((at, _ARGUMENT.fullmatch(arg)) for at, arg in enumerate(call.argv))
    return [Place(at, *found.groups()) for at, found in matches if found]


def of(call: Call, question: str, place: Place, values: Values) -> Iterator[Variant]:
    """Where the witness corrects the value, each other value gets the same mistake."""
    witness = call.label.witness
    corrections = places(Call(argv=witness.argv)) if witness and witness.exact else []
    right = next((other.value for other in corrections if other.at == place.at), place.value)
    if _mistaken(right, place.value, right) is None:
        right = place.value
    for other in values.beside(right):
        if value := _mistaken(other, place.value, right):
            argv = list(call.argv)
            argv[place.at] = place.prefix + value + place.suffix
            yield Variant(tuple(argv), question.replace(right, other))


def _mistaken(other: str, wrong: str, right: str) -> str | None:
    """`other`, spelt as `wrong` spells `right`. None if those two are not alike."""
    if wrong == right:
        return other
    if wrong.casefold() == right.casefold():
        cases = (str.lower, str.upper, str.capitalize, str.title)
        return next((case(other) for case in cases if case(right) == wrong), other.swapcase())
    if right in wrong:
        return wrong.replace(right, other)
    if right.startswith(f"{wrong} "):
        return other.split()[0]
    if wrong in right:
        start = right.index(wrong)
        return other[start : len(other) - (len(right) - start - len(wrong))]
    if SequenceMatcher(None, wrong, right).ratio() >= 0.75:
        middle = len(other) // 2
        return other[:middle] + other[middle + 1 :] if len(other) > 4 else ""
    return None
