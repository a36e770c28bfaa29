"""Values from the fixture, for the calls that we make up."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from tooltrial.system import sqlite

MADE_UP = ("sample", "1", "2031-02-03")
_FILES, _LONGEST, _LARGEST = 200, 80, 1 << 20


class Samples:
    """By what they are: a file, a table, a column, or the value of some field."""

    def __init__(self, files: Mapping[str, bytes], calls: Iterable[tuple[str, ...]] = ()) -> None:
        """`calls` are known to work. The values that they give to options come first."""
        self.texts: dict[str, str] = {}
        self._of: defaultdict[str, list[str]] = defaultdict(list)
        self._first: list[str] = []
        for argv in calls:
            for option, value in zip(argv, argv[1:], strict=False):
                self._add(option.lstrip("-"), value if option.startswith("-") else "")
        shown = sorted(
            (path for path in files if "/." not in f"/{path}"), key=lambda path: (path.count("/"), path)
        )
        for path in shown[:_FILES]:
            if database := sqlite.read(files[path]):
                self._database(path, database)
            elif len(files[path]) < _LARGEST and b"\0" not in files[path]:
                self._text(path, files[path].decode(errors="replace"))
        self._of["path"] += self._of["file"]
        self._first += self._of["file"][:1]

    def fitting(self, *descriptions: str) -> list[str]:
        """Those of the kinds that a placeholder or an option's text names, and then any that may do."""
        words = [word.lower() for text in descriptions for word in re.findall(r"[A-Za-z]+", text)[:8]]
        names = (*(text.partition(" ")[0].lstrip("-") for text in descriptions[:1]), *words)
        kinds = [kind for name in names for kind in (name, name.removesuffix("s"))]
        kinds += [kind for kind in ("table", "file", "path") if words and words[0].endswith(kind)]
        known = (self._of.get(kind, []) for kind in kinds)
        numeric = ["2"] * bool({"n", "int", "integer", "num", "number"} & set(words[:4]))
        named = dict.fromkeys(value for values in known for value in values[:3])
        others = (*self._first[:1], *MADE_UP, *self._first[1:])
        return list(dict.fromkeys((*numeric, *islice(named, 2), *others, *named)))

    def others(self, word: str) -> list[str]:
        """For a table, the other tables. For a file, the other files with its suffix."""
        suffix = PurePosixPath(word).suffix
        files = [path for path in self._of["path"] if PurePosixPath(path).suffix == suffix]
        return [
            other for kind in (self._of["table"], files) if word in kind for other in kind if other != word
        ]

    def _database(self, path: str, database: sqlite.Database) -> None:
        for kind in ("path", "db", "database"):
            self._add(kind, path)
        for name, table in sorted(database.tables.items(), key=lambda item: -len(item[1].rows)):
            self._add("table", name)
            self._add("sql", f'select * from "{name}"')
            self._records(dict(zip(table.columns, row, strict=True)) for row in table.rows[:3])
        for name, sql in database.schema.items():
            for kind in re.findall(r"(?i)^create (?:unique )?(view|index|trigger)", sql):
                self._add(kind.lower(), name)

    def _text(self, path: str, text: str) -> None:
        self.texts[path] = text
        self._add("file", path)
        self._add("name", PurePosixPath(path).stem)
        lines = text.splitlines()[:4]
        for document in (text, *lines[:1]):
            with suppress(ValueError):
                found = json.loads(document)
                found = (
                    next((v for v in found.values() if isinstance(v, list)), [found])
                    if isinstance(found, dict)
                    else found
                )
                return (
                    self._records(each for each in found[:3] if isinstance(each, dict))
                    if isinstance(found, list)
                    else None
                )
        if delimiter := next((each for each in "\t,;|" if lines and each in lines[0]), None):
            with suppress(csv.Error):
                self._records(csv.DictReader(lines, delimiter=delimiter))

    def _records(self, records: Iterable[Mapping[str, object]]) -> None:
        for record in records:
            cells = [(field, str(value)) for field, value in record.items() if field and value is not None]
            self._first += [value for _, value in cells[:1] if _fits(value)]
            for field, value in cells:
                self._add(field.lower(), value)
            for field, value in cells[1:] or cells:
                for kind in ("column", "col", "field"):
                    self._add(kind, field)
                self._add("where", f"{field}={value}")

    def _add(self, kind: str, value: str) -> None:
        if _fits(value) and value not in self._of[kind]:
            self._of[kind].append(value)


def _fits(value: str) -> bool:
    return 0 < len(value) <= _LONGEST and value.isprintable() and not value.startswith("-")
