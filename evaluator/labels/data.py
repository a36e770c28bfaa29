"""What a file holds, as records: the rows of tables, the objects of JSON, and lines of text."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tooltrial.system import sqlite

LARGEST = 4 << 20
"""Bytes in the largest file that is read."""


def mentions(text: str, word: str) -> bool:
    """Whether a text has the word whole."""
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w]|-\w)", text))


def as_text(content: bytes) -> str | None:
    """None for a file that is too large, or neither text nor a database."""
    if len(content) > LARGEST:
        return None
    if database := sqlite.read(content):
        rows = (f"{name}: {row}" for name, table in database.tables.items() for row in table.rows)
        return "\n".join((*database.schema.values(), *rows))
    return None if b"\0" in content else content.decode("utf-8-sig", errors="backslashreplace")


def records(content: bytes) -> list[str]:
    text = as_text(content) or ""
    with suppress(ValueError, RecursionError):
        return list(_objects(json.loads(text)))
    return [line for line in text.splitlines() if line.strip()]


def _objects(data: Any, key: str = "") -> Iterator[str]:
    """The plain values of each object, with its key, however the JSON is laid out."""
    pairs = list(data.items()) if isinstance(data, dict) else [("", data)]
    members = [(name, each) for name, value in pairs for each in (value if type(value) is list else [value])]
    if cells := [f"{name}={each}" for name, each in members if not isinstance(each, dict | list)]:
        yield f"{key}: {', '.join(cells)}".removeprefix(": ")
    for name, each in members:
        if isinstance(each, dict | list):
            yield from _objects(each, name)
