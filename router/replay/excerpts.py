"""A few lines on how a call's behaviour differs, for whoever merges the candidate."""

from collections import Counter
from collections.abc import Mapping, Sequence
from os.path import commonprefix

from tooltrial.model.call import Call

LINES, WIDTH = 3, 160


def excerpt(
    parts: Sequence[str], call: Call, other: Call, state: Mapping[str, str], other_state: Mapping[str, str]
) -> str:
    """What one side gave and the other did not."""
    lines = []
    if "exit code" in parts:
        lines.append("did not end" if call.exit_code is None else f"exit {call.exit_code}")
    if "stdout" in parts:
        lines += _own_lines("stdout", call.stdout, other.stdout)
    if "stderr" in parts:
        lines += _own_lines("stderr", call.stderr, other.stderr)
    if "state" in parts:
        paths = sorted(path for path in {*state, *other_state} if state.get(path) != other_state.get(path))
        for path in paths[:LINES]:
            there = path in state
            lines += _own_lines(path, state[path], other_state.get(path, "")) if there else [f"no {path}"]
        if paths[LINES:]:
            lines.append(f"and {len(paths) - LINES} more files")
    return "\n".join(lines)


def _own_lines(name: str, text: str, other: str) -> list[str]:
    lines, others = text.splitlines(), other.splitlines()
    if not lines:
        return [f"{name}: empty"]
    own = list((Counter(lines) - Counter(others)).elements())
    missing = list((Counter(others) - Counter(lines)).elements())
    if len(lines) == 1:
        return [f"{name}: {_clipped(lines[0], missing)}"]
    differing = f", {len(own):,} of them only here:" if own else ""
    return [f"{name}: {len(lines):,} lines{differing}", *(f"  {_clipped(x, missing)}" for x in own[:LINES])]


def _clipped(line: str, others: Sequence[str]) -> str:
    """A long line is shown from just before the place where it differs."""
    if len(line) <= WIDTH:
        return line
    shared = max((len(commonprefix([line, other])) for other in others[:LINES]), default=0)
    start = max(shared - WIDTH // 4, 0)
    return "…" * bool(start) + line[start : start + WIDTH] + "…" * (start + WIDTH < len(line))
