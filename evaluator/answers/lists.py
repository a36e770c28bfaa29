"""Splitting an answer into the items of a list."""

import re
from collections.abc import Collection

from tooltrial.evaluator.answers.message import BULLET, bare, unmarked

_SEPARATOR = re.compile(r"[,;] ?(?:and |& )?| and | & | [|/] ")
_BRACKETED = r"\([^()]*\)"
_THOUSANDS = r"(?<=\d),(?=\d{3}\b)"


def items(answer: str, known: Collection[str]) -> list[str]:
    """One for each bullet or row of a table, or else split at commas. A `known` item is never split."""
    lines = [line.strip() for line in answer.split("\n") if line.strip() not in ("", "[", "]")]
    if len(lines) > 1 and lines[0].endswith(":"):
        del lines[0]
    if len(lines) > 2 and re.fullmatch(r"[|:\- ]+", lines[1]):
        return [unmarked(line.strip("| ").replace(" | ", " - ")) for line in lines[2:]]
    if len(lines) > 1 and all(map(BULLET.match, lines)):
        return [BULLET.sub("", line) for line in lines]
    return [item for line in lines for item in _split(bare(BULLET.sub("", line)), known)]


def _split(line: str, known: Collection[str]) -> list[str]:
    whole = [rf"(?<!\w){re.escape(item)}(?!\w)" for item in sorted(known, key=len, reverse=True)]
    if line.count("**") == 2 and line.startswith("**") and line.rstrip(".").endswith("**"):
        line = line.rstrip(".")[2:-2]
    if len(words := line.split()) > 1 and {w.casefold() for w in words} <= {k.casefold() for k in known}:
        return words
    kept = "|".join([_BRACKETED, *whole, *[_THOUSANDS] * (", " in line)])
    masked = re.sub(kept, lambda found: "\0" * len(found[0]), line, flags=re.IGNORECASE)
    label = re.match(r"[^\0,:]*: ", masked)  # as in `3 tickets: `
    start = label.end() if label and re.fullmatch(r"\d*[a-z ]*: ", label[0], re.IGNORECASE) else 0
    found = []
    for separator in _SEPARATOR.finditer(masked, start):
        found.append(line[start : separator.start()])
        start = separator.end()
    return [item.strip() for item in [*found, line[start:]] if item.strip()]
