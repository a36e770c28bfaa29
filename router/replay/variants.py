"""A failing call with other values: ones that should fail in the same way, and one that nothing has."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from tooltrial.model.call import Call
from tooltrial.router.replay.sides import Argv, Sides, identity, like
from tooltrial.router.replay.values import Values

NO_SUCH_VALUE = "qzxjvw"
ZEROS = 3
_ARGUMENT = re.compile(r"""((?:[^\s=:]+\s*[=:]=?\s*['"]?)*[+@#]?)([^-=:].*?)(['"]?)""", re.S)


class Place(NamedTuple):
    """A value in a call. It is all of an argument, or the end of one such as `status=open`."""

    at: int
    prefix: str
    value: str
    suffix: str

    def filled(self, argv: Argv, value: str) -> Argv:
        return (*argv[: self.at], self.prefix + value + self.suffix, *argv[self.at + 1 :])


class Variant(NamedTuple):
    argv: Argv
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
            yield Variant(place.filled(call.argv, value), question.replace(right, other))


def true_zeros(calls: Sequence[Call], sides: Sides) -> list[Call]:
    """Calls whose result is rightly empty, made from those whose result was wrongly so.

    A fix for the second kind can easily break the first, which a bank seldom holds.
    """
    wanted = {}
    for call in calls:
        witness = call.label.witness
        if call.exit_code == 0 and witness and witness.differs == "more-rows":
            for place in places(call)[-1:]:
                wanted[call.argv[: place.at]] = (
                    like(call, place.filled(call.argv, NO_SUCH_VALUE)),
                    call.stdout,
                )

    def is_empty(call: Call, empty: str) -> bool:
        made = sides.kept.get(identity(call)) or sides.base.run(call)
        if made:
            sides.keep([made])
        return made is not None and (made.exit_code, made.stdout) == (0, empty)

    tried = sorted(wanted.values(), key=lambda pair: len(pair[1]))[:ZEROS]
    return [call for call, empty in tried if is_empty(call, empty)]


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
