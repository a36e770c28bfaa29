"""Tell what a candidate changes in some output from what differs between any two runs."""

import re
import time
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_TOKEN = re.compile(r"[\w./:+-]+|[ \t]+|.", re.DOTALL)
_ALIGNED = 4000
"""The most tokens that are aligned one by one, which takes quadratic time."""


class Difference(NamedTuple):
    changed: bool = False
    numeric: bool = False
    """Only a few tokens with one to five digits changed, as a duration's might by chance."""
    blurred: bool = False
    """The base's own runs differ in shape, so a change could hide among them."""


def difference(base: Sequence[str], candidate: Sequence[str]) -> Difference:
    """A change is a place where all runs of the base agree, and every run of the candidate differs."""
    if set(base) & set(candidate):
        return Difference()
    if _shuffled(base):
        return difference([_sorted(base[0])], [_sorted(text) for text in candidate])
    first = _TOKEN.findall(base[0])
    noise = set().union(*(_places(first, text) for text in base[1:]))
    changes = set.intersection(*(_places(first, text) for text in candidate)) - noise
    return Difference(
        changed=bool(changes),
        numeric=0 < len(changes) <= 3
        and all(place >= 0 and 0 < sum(map(str.isdigit, first[place])) <= 5 for place in changes),
        blurred=any(place < 0 for place in noise),
    )


def steady(*sides: Sequence[str]) -> list[str]:
    """Each side's output, without what differs between the runs of either, and without today's clock."""
    tokens = [[set(_TOKEN.findall(text)) for text in runs] for runs in sides]
    varying = set().union(*(set.union(*runs) - set.intersection(*runs) for runs in tokens))
    days = (time.strftime("%Y-?%m-?%d", clock()) for clock in (time.localtime, time.gmtime))
    today = re.compile("|".join((*days, rf"^{int(time.time()) // 10**5}\d{{5}}")))
    texts = (_sorted(runs[0]) if _shuffled(sides[0]) else runs[0] for runs in sides)
    return [
        _TOKEN.sub(lambda t: "*" if t[0] in varying or today.search(t[0]) else t[0], text) for text in texts
    ]


def _shuffled(runs: Sequence[str]) -> bool:
    return len(set(runs)) > 1 and len(set(map(_sorted, runs))) == 1


def _sorted(text: str) -> str:
    return "\n".join(sorted(text.splitlines()))


def _places(first: list[str], text: str) -> set[int]:
    """The indexes of the tokens that `text` lacks; -1 if its length differs, and -2 - index for where."""
    other = _TOKEN.findall(text)
    if len(first) == len(other):
        return {index for index, token in enumerate(first) if token != other[index]}
    places = {-1}
    if max(len(first), len(other)) > _ALIGNED:
        return places.union(range(len(first)))
    for kind, start, end, other_start, other_end in SequenceMatcher(None, first, other).get_opcodes():
        if kind != "equal":
            places.update(range(start, end), [-2 - start] * (end - start != other_end - other_start))
    return places
