"""The source that a proposer sees: the parts that the evidence points to, within a limit."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tooltrial.model.label import CLEAN
from tooltrial.model.proposal import Trace

WINDOW = 40
"""Lines in each piece of a file that is too long to show whole."""
_ASIDE = re.compile(
    r"(^|/)(tests?|docs?|examples?|vendor|node_modules)/|_test\.|\.(lock|md|rst|txt|json|[ct]sv)$"
)


@dataclass(frozen=True)
class Source:
    """A commit's files, without study files or protected paths."""

    files: Mapping[str, bytes]
    executable: frozenset[str]
    editable: Callable[[str], bool]
    skill: str
    """The skill's path."""

    @cached_property
    def texts(self) -> dict[str, str]:
        decoded = {path: data.decode(errors="replace") for path, data in self.files.items()}
        return {path: text for path, text in decoded.items() if text.encode() == self.files[path]}

    def excerpt(self, traces: Sequence[Trace], limit: int) -> str:
        """A list of the files, and then the most telling ones, in `limit` characters."""
        weights = self._weights(traces)
        ranked = sorted(self.texts, key=lambda path: (path != self.skill, -self._rank(path, weights), path))
        parts = [f"{len(ranked)} files, the most relevant first:\n" + _lines(ranked, limit // 10)]
        left = limit - len(parts[0])
        for path in ranked:
            if left < 500:
                break
            text = self.texts[path]
            head = f"\n\n=== {path} ({'editable' if self.editable(path) else 'read-only'}) ===\n"
            room = min(left, 2 * limit // 3) - len(head)
            if body := text if len(text) <= room else _pieces(text, weights, min(room, limit // 3)):
                parts.append(head + body)
                left -= len(parts[-1])
        return "".join(parts)

    def _weights(self, traces: Sequence[Trace]) -> dict[str, float]:
        """The words of the failing calls. One that few files hold weighs more."""
        calls = [call for trace in traces for call in trace.calls]
        words = Counter[str]()
        for call in [call for call in calls if call.label.name != CLEAN] or calls:
            words.update(dict.fromkeys(_words(call.stderr[-2000:]), 1))
            words.update(dict.fromkeys(_words(" ".join(call.argv)), 3))
        held = Counter(word for text in self.texts.values() for word in _words(text) if word in words)
        return {
            word: math.log1p(count) * math.log1p(len(self.texts) / max(held[word], 1))
            for word, count in words.items()
        }

    def _rank(self, path: str, weights: Mapping[str, float]) -> float:
        score = _score(self.texts[path], weights) + 3 * _score(path, weights)
        return score / (4 if _ASIDE.search(path) else 1) / (1 if self.editable(path) else 2)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))


def _score(text: str, weights: Mapping[str, float]) -> float:
    return math.fsum(weights.get(word, 0) for word in _words(text))


def _lines(paths: Sequence[str], limit: int) -> str:
    text = "\n".join(paths)
    return text if len(text) <= limit else text[:limit].rpartition("\n")[0] + "\n..."


def _pieces(text: str, weights: Mapping[str, float], room: int) -> str:
    """The start of a file, where its imports are, and the pieces that hold the most telling words."""
    lines = text.splitlines(keepends=True)
    pieces = ["".join(lines[start : start + WINDOW]) for start in range(0, len(lines), WINDOW)]
    scores = [_score(piece, weights) for piece in pieces]
    # A piece's neighbour is likely to hold the rest of its function.
    near = [score + max(scores[max(at - 1, 0) : at + 2]) for at, score in enumerate(scores)]
    gap, chosen = "[lines left out]\n", set()
    room -= len(gap)
    for at in sorted(range(len(pieces)), key=lambda at: (at > 0, -near[at])):
        if any(scores) and (near[at] or not at) and len(pieces[at]) + len(gap) <= room:
            chosen.add(at)
            room -= len(pieces[at]) + len(gap)
    shown = (p if at in chosen else gap * (not at or at - 1 in chosen) for at, p in enumerate(pieces))
    return "".join(shown) if chosen else ""
