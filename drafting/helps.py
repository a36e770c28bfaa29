"""Guessing from a tool's help which commands only read, and which probes suit it."""

import re
from collections.abc import Iterator
from typing import Any

from tooltrial.evaluator.help_pages import Pages
from tooltrial.evaluator.labels.help_page import Page

_QUERIES = "list|ls|search|find|count|query|grep|rows"
_READS = f"{_QUERIES}|show|get|view|cat|print|display|describe|inspect|info|status|stats|diff|log|help"
_WRITES = (
    "add|create|new|insert|set|update|edit|rename|move|mv|delete|remove|rm|drop|close|reopen|assign|done"
)
_WRITING = re.compile(r"--(write|fix|in-?place|delete|remove|set|unset|save|exec|prune|clear|method)(-.*)?")
_LIMITS = ("--limit", "--max-results", "--max-items", "--max-count", "--top", "--per-page", "--page-size")
_FIELDS = (
    "status",
    "state",
    "label",
    "tag",
    "category",
    "author",
    "assignee",
    "owner",
    "project",
    "priority",
)
_CONTRASTS = {
    "--since": "2099-01-01",
    "--after": "2099-01-01",
    "--until": "1971-01-01",
    "--before": "1971-01-01",
}


def read_only(pages: Pages) -> list[str]:
    """Rules for the commands that look as if they only read, less the options that look as if they write."""
    rules = []
    for command, page in _leaves(pages).items():
        if not command or _is(_READS, command) or (_says(_READS, page) and not _is(_WRITES, command)):
            writing = [
                n for f in (page.flags if page else ()) if _WRITING.fullmatch(f) for n in _names(page, f)
            ]
            rules.append(" ".join([command or "*", *(f"!{name}" for name in writing)]))
    return rules


def probes(pages: Pages, with_writes: bool) -> dict[str, Any]:
    """A `[labels]` table. Commands that would get the same rule share it."""
    leaves = _leaves(pages)
    table: dict[str, Any] = {"queries": [command for command in leaves if _is(_QUERIES, command)]}
    for command, page in leaves.items():
        for kind, rule in _rules(command, page) if page else ():
            rules = table.setdefault(kind, [])
            if same := next((each for each in rules if each | {"on": []} == rule | {"on": []}), None):
                same["on"].append(command)
            else:
                rules.append({"on": [command]} | rule if command else rule)
    if with_writes and (writes := [command for command in leaves if _is(_WRITES, command)]):
        table["write"] = [{"on": writes, "unless": ["--dry-run"]}]
    return {key: value for key, value in table.items() if value}


def _rules(command: str, page: Page) -> Iterator[tuple[str, dict[str, Any]]]:
    writes = _is(_WRITES, command) or _says(_WRITES, page)
    for name, flag in page.flags.items():
        if flag.switch or writes:
            continue
        option = {"option": _names(page, name)}
        if name in _LIMITS:
            default = re.search(r"(?i)default(?:s to| is)?\W{1,3}([1-9]\d*)", flag.text)
            yield "limit", option | ({"default": int(default[1])} if default else {})
        elif name in ("--type", "--kind") and flag.choices:
            yield "type", option | {"values": list(flag.choices)}
        elif name in ("--where", "--filter"):
            yield "filter", option | {"pattern": r"(?P<field>\w+)\s*[=:]=?\s*['\"]?(?P<value>[^'\"]+)"}
        elif name[2:] in _FIELDS and not flag.choices:
            yield "filter", option | {"field": name[2:]}
        elif name in _CONTRASTS and re.search(r"(?i)date|YYYY", flag.text):
            yield "drop", option | {"contrast": _CONTRASTS[name]}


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
