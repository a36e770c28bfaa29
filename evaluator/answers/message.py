"""Finding the answer in an agent's last message, and taking the markup off it."""

import itertools
import re
import unicodedata

from markdown_it import MarkdownIt

_MARKER = re.compile(
    r"""(?: (?:^[ \t>#*_`-]*(?:\d+[.)]\ )? | (?<=[.!?]\ )) [*_`]* (?i:(?:final\ )?answer) | \bANSWER )
        [*_` ]* [:：=] (?:[*_`]+(?=\s|$))?
      | ^[#*_ ]* (?i:(?:final\ )?answer) [*_ ]* $""",
    re.MULTILINE | re.VERBOSE,
)
_TAGGED = re.compile(r"<answer>(.*?)</answer>", re.IGNORECASE | re.DOTALL)
_FENCE = re.compile(r"^[ \t]*```\w*[ \t]*\n?", re.MULTILINE)
BULLET = re.compile(r"^[ \t]*(?:[-*+•]|\d+[.)])[ \t]+")
_MARKDOWN = MarkdownIt("commonmark")
_STYLE_TAG = re.compile(r"</?(?:b|i|u|em|strong|code)>")
_LATEX = re.compile(r"(?:\$+|\\[(\[])? ?\\(?:boxed|text|mathbf)\{([^{}]*)\} ?(?:\$+|\\[)\]])?")
_TYPOGRAPHY = str.maketrans("−‐‑“”‘’", "---\"\"''", "\u200b\ufe0f")


def answer_in(final: str) -> str | None:
    """What follows the last `ANSWER:`, on its line or in the block below it. None if nothing does."""
    final = _TAGGED.sub(r"\nANSWER: \1\n\n", final.replace("\r\n", "\n"))
    if not (markers := list(_MARKER.finditer(final))):
        return None
    first, *below = _FENCE.sub("", final[markers[-1].end() :]).split("\n")
    first = first.strip()
    for mark in ("**", "`"):  # the end of a span that the marker opened
        if first.count(mark) % 2:
            first = "".join(first.rsplit(mark, 1)).strip()
    if not first or first.endswith((":", ",")) or BULLET.match(first):
        more = _block(below)
    else:
        more = list(itertools.takewhile(lambda line: _is_item(line, like=first), below))
    return "\n".join([first, *more]).strip() or None


def _block(lines: list[str]) -> list[str]:
    """The first paragraph, or the first list even if its items stand apart."""
    block: list[str] = []
    after_gap = False
    for line in lines:
        in_list = bool(block and BULLET.match(block[0]))
        if block and line.strip() and (not BULLET.match(line) if in_list else after_gap):
            if after_gap or not line.startswith(" "):
                break
            block[-1] += f" - {line.strip()}"
        elif line.strip():
            block.append(line.strip())
        after_gap = not line.strip()
    return block


def _is_item(line: str, like: str) -> bool:
    """Whether a line goes on with a list that began on the marker's own line."""
    short = 0 < len(line.split()) <= len(like.split()) + 1
    return short and not BULLET.match(line) and not line.rstrip().endswith((".", "!", "?", ":"))


def tidy(text: str) -> str:
    """With one form of each letter, space and quote, on one line."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).split())


def unmarked(line: str) -> str:
    """A line as Markdown would show it."""
    tokens = _MARKDOWN.parseInline(_STYLE_TAG.sub("", _LATEX.sub(r"\1", line)))[0].children or []
    return tidy("".join(token.content for token in tokens))


def bare(text: str) -> str:
    """Without the quotes and brackets around it, and the full stop or the emoji after it."""
    text = re.sub(r"(?:(?<!\.)\.|!+| ?[✅✓✔🎉])$", "", text.strip()).strip()
    if len(text) > 2 and text[0] + text[-1] in ('""', "''", "[]", "()", "{}", "<>", "``"):
        inside = text[1:-1]
        if text[0] not in inside and text[-1] not in inside:
            return bare(inside)
    return text
