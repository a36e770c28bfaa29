"""What a folder holds, as records: the rows of tables, the objects of JSON, and lines of text."""

import csv
import json
import posixpath
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

LARGEST = 4 << 20
"""Bytes in the largest file that is read."""
MOST = 20_000
"""Records kept of one file."""
SIGILS = "+@#"
"""Marks that make a word a tag of some kind. Each counts as a field."""
_TOKEN = re.compile(
    rf"(?<!\S)(?P<sigil>[{SIGILS}])(?P<tag>\w[\w/-]*)|(?P<key>[a-zA-Z_][\w-]*)[:=](?P<value>[^\s/]\S*)|\w[\w.'-]*\w|\w"
)
_SETTING = re.compile(r"""\s*(?:- )?"?([\w.-]+)"?(?:;[^:]*)?(?:\s*[:=]\s+|(?<=[A-Z]):)["']?(.+?)["']?,?\s*""")


@dataclass(frozen=True)
class Item:
    place: str
    """The file, and the table if it has several."""
    cells: tuple[tuple[str, str], ...]
    """Each value with its field, which is empty for a word of free text."""
    text: str


class Data:
    def __init__(self, files: Mapping[str, bytes], beside: "Data | None" = None) -> None:
        self.files, self._beside = files, beside

    @cached_property
    def records(self) -> tuple[Item, ...]:
        visible = (path for path in self.files if not path.startswith(".git/"))
        own = tuple(record for path in visible for record in records(path, self.files[path]))
        return (*self._beside.records, *own) if self._beside else own

    @cached_property
    def fields(self) -> dict[str, set[str]]:
        """By value, the fields that hold it."""
        found = defaultdict(set)
        for record in self.records:
            for field, value in record.cells:
                found[value].add(field)
        return dict(found)

    def values(self, field: str) -> list[str]:
        return [value for value, fields in self.fields.items() if any(same_field(field, f) for f in fields)]

    def holding(self, word: str) -> list[Item]:
        return [record for record in self.records if word in record.text and mentions(record.text, word)]


def mentions(text: str, word: str) -> bool:
    """Whether a text has the word whole."""
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w]|-\w)", text))


def same_field(one: str, other: str) -> bool:
    """Whether two names are alike but for a path, dashes, the letter case or a plural."""

    def bare(name: str) -> str:
        return re.sub(r"[\s_-]", "", name.rpartition(".")[2]).casefold().removesuffix("s")

    return bare(one) == bare(other)


def records(path: str, content: bytes) -> list[Item]:
    """A file that cannot be read gives only its name."""
    name = posixpath.basename(path)
    found = [Item(path, (("", name),), name)] if name else []
    if len(content) <= LARGEST:
        with suppress(UnicodeDecodeError, sqlite3.Error, csv.Error, RecursionError):
            database = content.startswith(b"SQLite format 3\0")
            found += islice(_database(path, content) if database else _text(path, content), MOST)
    return found


def _record(place: str, cells: list[tuple[str, Any]]) -> Item:
    kept = tuple((field, str(value)) for field, value in cells if value not in (None, ""))
    return Item(place, kept, "\t".join(value for _, value in kept))


def _database(path: str, content: bytes) -> Iterator[Item]:
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(content[:18] + b"\1\1" + content[20:])  # one in WAL mode would not open
        database.execute("pragma trusted_schema = off")
        tables = "select name, sql from sqlite_master where type = 'table' and sql not like 'create virtual%'"
        for table, schema in database.execute(tables).fetchall():
            rows = database.execute('select * from "{}"'.format(table.replace('"', '""')))
            fields = [column[0] for column in rows.description]
            yield _record(path, [("", schema)])
            yield from (_record(f"{path}:{table}", list(zip(fields, row, strict=True))) for row in rows)


def _text(path: str, content: bytes) -> Iterator[Item]:
    text = content.decode("utf-8-sig")
    lines = [line for line in text.splitlines() if line.strip()]
    for documents in ([text], lines):
        with suppress(ValueError):
            parsed = [json.loads(each) for each in documents]
            return (record for each in parsed for record in _objects(path, each))
    for delimiter in "\t,;":
        header, *rows = list(csv.reader(lines[:MOST], delimiter=delimiter)) or [[]]
        if len(header) > 1 and rows and all(len(row) == len(header) for row in rows):
            return (_record(path, list(zip(header, row, strict=True))) for row in rows)
    return (_line(path, line) for line in lines)


def _objects(path: str, data: Any, key: str = "") -> Iterator[Item]:
    pairs = list(data.items()) if isinstance(data, dict) else [(key, data)]
    members = [(name, each) for name, value in pairs for each in (value if type(value) is list else [value])]
    if cells := [(name, each) for name, each in members if not isinstance(each, dict | list)]:
        yield _record(path, cells)
    for name, each in members:
        if isinstance(each, dict | list):
            yield from _objects(path, each, name)


def _line(path: str, line: str) -> Item:
    cells = [
        (m["sigil"] or m["key"] or "", m["tag"] or m["value"] or m[0]) for m in _TOKEN.finditer(line[:2000])
    ]
    cells += [("", cell.strip()) for cell in re.split(r"\t|\s{2,}|[|│]", line) if " " in cell.strip()]
    if setting := _SETTING.fullmatch(line):
        cells += [(setting[1], part.strip()) for part in dict.fromkeys((setting[2], *setting[2].split(",")))]
    return Item(path, tuple(cells), line.strip())
