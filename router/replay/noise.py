"""Tell what a candidate changes in some output from what differs between any two runs."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

Files = Mapping[str, str]

_TOKEN = re.compile(r"[\w./:+-]+|[ \t]+|.", re.DOTALL)
_ALIGNED = 4000
"""The most tokens that are aligned one by one, which takes quadratic time."""


class Difference(NamedTuple):
    changed: bool = False
    numeric: bool = False
    """Only tokens with digits changed, as a duration's might by chance."""
    blurred: bool = False
    """The base's own runs differ in shape, so a change could hide among them."""


def difference(base: Sequence[str], candidate: Sequence[str]) -> Difference:
    """A change is a place where all runs of the base agree, and every run of the candidate differs."""
    if set(base) & set(candidate):
        return Difference()
    if len(set(base)) > 1 and len({_sorted(text) for text in base}) == 1:
        return difference([_sorted(base[0])], [_sorted(text) for text in candidate])
    first = _TOKEN.findall(base[0])
    noise = set().union(*(_places(first, text) for text in base[1:]))
    changes = set.intersection(*(_places(first, text) for text in candidate)) - noise
    return Difference(
        changed=bool(changes),
        numeric=bool(changes) and all(place >= 0 and re.search(r"\d", first[place]) for place in changes),
        blurred=any(place < 0 for place in noise),
    )


def difference_of_files(base: Sequence[Files], candidate: Sequence[Files]) -> Difference:
    """Each by itself, so one that is all noise hides no other. Those whose names vary go together."""
    lasting = set(base[0]).intersection(*base, *candidate)

    def others(files: Files) -> str:
        return "".join(f"{path}\n{files[path]}\n" for path in sorted(files.keys() - lasting))

    found = [difference([run[path] for run in base], [run[path] for run in candidate]) for path in lasting]
    found.append(difference(list(map(others, base)), list(map(others, candidate))))
    changed = [each for each in found if each.changed]
    return Difference(
        changed=bool(changed),
        numeric=bool(changed) and all(each.numeric for each in changed),
        blurred=any(each.blurred for each in found),
    )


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
