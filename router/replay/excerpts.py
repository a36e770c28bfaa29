"""How a call's results differ, for whoever merges the candidate."""

from collections import Counter
from collections.abc import Mapping, Sequence
from os.path import commonprefix

from tooltrial.router.replay.results import FILE

WHOLE, LINES, WIDTH, PARTS = 12, 60, 400, 10
"""A text of up to WHOLE lines is shown whole. Of a longer one, up to LINES that the other side lacks."""


def excerpts(differing: Mapping[str, tuple[str, str]]) -> tuple[str, str]:
    """What the base gave, and what the candidate did."""
    shown = list(differing.items())[:PARTS]
    more = [f"and {len(differing) - PARTS} more files"] * (len(differing) > PARTS)
    was = [line for name, (old, new) in shown for line in _own_lines(name, old, new)]
    now = [line for name, (old, new) in shown for line in _own_lines(name, new, old)]
    return "\n".join(was + more), "\n".join(now + more)


def _own_lines(name: str, text: str, other: str) -> list[str]:
    lines, others = ([x for x in each.splitlines() if not x.startswith("@@ -")] for each in (text, other))
    if not lines:
        return [f"{name}: {'untouched' if name.startswith(FILE) else 'empty'}"]
    own = list((Counter(lines) - Counter(others)).elements())
    missing = list((Counter(others) - Counter(lines)).elements())
    if len(lines) == 1:
        return [f"{name}: {_clipped(lines[0], missing)}"]
    if len(lines) <= WHOLE or not (own or missing):
        head, own = f"{name}: {len(lines):,} lines:", lines
    else:
        head = f"{name}: {len(lines):,} lines, {len(own):,} of them only here{':' * bool(own)}"
    return [head, *(f"  {_clipped(line, missing)}" for line in own[:LINES]), *["  …"] * bool(own[LINES:])]


def _clipped(line: str, others: Sequence[str]) -> str:
    """A long line is shown from just before the place where it differs."""
    if len(line) <= WIDTH:
        return line
    shared = max((len(commonprefix([line, other])) for other in others[:LINES]), default=0)
    start = max(shared - WIDTH // 4, 0)
    return "…" * bool(start) + line[start : start + WIDTH] + "…" * (start + WIDTH < len(line))
