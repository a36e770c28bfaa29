"""Guessing from a tool's help which commands only read."""

import re

from tooltrial.evaluator import help_pages
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.help_pages import Pages
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.model.mcp import READ_ONLY
from tooltrial.system.config import preset

_READS = (
    "list|ls|search|find|count|query|grep|rows|show|get|view|cat|print|display|describe|inspect|info|status"
    "|stats|diff|log|help"
)
_WRITES = (
    "add|create|new|insert|set|update|edit|rename|move|mv|delete|remove|rm|drop|close|reopen|assign|done"
)
_WRITING = re.compile(r"--(write|fix|in-?place|delete|remove|set|unset|save|exec|prune|clear|method)(-.*)?")


def read_only(bench: Bench) -> list[str]:
    """Rules for the commands that look as if they only read, less the options that look as if they write."""
    if shipped := bench.config.tool.preset:
        return list(preset(shipped)["tool"].get("read_only", ()))
    rules = []
    for command, page in _leaves(help_pages.read(bench)).items():
        marked = page and READ_ONLY in page.text
        if (
            not command
            or marked
            or _is(_READS, command)
            or (_says(_READS, page) and not _is(_WRITES, command))
        ):
            writing = [
                n for f in (page.flags if page else ()) if _WRITING.fullmatch(f) for n in _names(page, f)
            ]
            rules.append(" ".join([command or "*", *(f"!{name}" for name in writing)]))
    return rules


def _leaves(pages: Pages) -> Pages:
    return {command: page for command, page in pages.items() if not (page and page.commands)}


def _is(verbs: str, command: str) -> bool:
    return bool(re.search(rf"(^| )({verbs})([-_:]\S*)?$", command))


def _says(verbs: str, page: Page | None) -> bool:
    """Whether the description, which is the first paragraph other than the usage, opens with such a verb."""
    paragraphs = [text.strip() for text in re.split(r"\n\s*\n", page.text if page else "")]
    about = next((text for text in paragraphs if text and not text.lower().startswith("usage")), "")
    return bool(re.match(rf"(?i)({verbs})s?\b", about))


def _names(page: Page | None, flag: str) -> list[str]:
    """A long option, and the short one that stands before it in the help."""
    short = re.search(
        rf"(?m)^\s*(-\w)(?: [^\s,-]+)?[, |]+{re.escape(flag)}(?![\w-])", page.text if page else ""
    )
    return [flag, short[1]] if short else [flag]
