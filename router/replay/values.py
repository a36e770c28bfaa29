"""The values that a tool's data holds, found in its files and its output, whatever their format."""

import csv
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath

LINES = 2000
"""How much of a text is read."""
_LONGEST = 80
_PAIR = re.compile(r"""(?m)^[\s-]*([A-Za-z_][\w.-]*)\s*[:=]\s*["']?(.+?)["']?,?\s*$""")
_WORD = re.compile(r"([+@#]|\b\w+[:=])?(\w[\w.-]*\w|\d)")


class Values:
    """Values in columns: those under one JSON key, in one column of a table, or after one prefix."""

    def __init__(self, files: Mapping[str, str], outputs: Mapping[str, str]) -> None:
        self._columns: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._words = Counter[str]()
        for source, text in (*files.items(), *outputs.items()):
            lines = text.splitlines()[:LINES]
            for name, value in _in_json(text, lines) or _in_table(lines) or _in_prose(lines):
                if 0 < len(value) <= _LONGEST and value.isprintable() and not value.startswith("-"):
                    self._columns[PurePosixPath(source).suffix or source, name.casefold()][value] += 1
            self._words.update(found[2] for line in lines for found in _WORD.finditer(line[:500]))
        for path in files:
            self._columns["", "file"][path] += 1
            self._columns["", "stem"][PurePosixPath(path).stem] += 1

    def beside(self, value: str) -> list[str]:
        """Other values of the same column, or else words of the same shape. The commonest come first."""
        found = sum((column for column in self._columns.values() if value in column), Counter[str]())
        if len(found) < 2 and value in self._words:
            found = Counter({word: n for word, n in self._words.items() if _shape(word) == _shape(value)})
        return [other for other, _ in found.most_common() if other != value]

    def named(self, placeholder: str) -> list[str]:
        """The values of the columns that a word of a usage line names, as `TICKET_ID` does `id`."""
        words = re.findall(r"[a-z]+", placeholder.casefold())
        names = ["_".join(words), *reversed(words), *(word.removesuffix("s") for word in words)]
        columns = (column for name in names for (_, own), column in self._columns.items() if own == name)
        return list(dict.fromkeys(value for column in columns for value in column))

    def keys(self) -> list[str]:
        """Values that may each name one record: the first of every column in which none repeats."""
        unique = [column for column in self._columns.values() if max(column.values()) == 1]
        longest = sorted(unique, key=len, reverse=True)
        return list(dict.fromkeys(next(iter(column)) for column in longest))


def _in_json(text: str, lines: list[str]) -> list[tuple[str, str]]:
    def walk(name: str, data: object) -> Iterator[tuple[str, str]]:
        if isinstance(data, dict):
            for key, inner in list(data.items())[:LINES]:
                yield f"key of {name}", key
                yield from walk(key, inner)
        elif isinstance(data, list):
            for inner in data[:LINES]:
                yield from walk(name, inner)
        elif data is not None:
            yield name, str(data)

    for documents in ([text], lines):
        with suppress(ValueError, RecursionError):
            return [pair for each in documents if each.strip() for pair in walk("", json.loads(each))]
    return []


def _in_table(lines: list[str]) -> list[tuple[str, str]]:
    """The first row names the columns. Whether or not it is a header, it is a column of its own."""
    for delimiter in "\t,;|":
        with suppress(csv.Error):
            rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter) if row]
            if len(rows) > 1 and len(head := rows[0]) > 1 and all(len(row) == len(head) for row in rows):
                cells = [pair for row in rows[1:] for pair in zip(head, row, strict=True)]
                return [*cells, *(("field", name) for name in head)]
    return []


def _in_prose(lines: list[str]) -> list[tuple[str, str]]:
    """`name: value` lines, words such as `+home` and `due:2025-01-01`, and the first word of each line."""
    words = [found for line in lines for found in _WORD.finditer(line[:500]) if found[1]]
    return [
        *((found[1], found[2]) for line in lines if (found := _PAIR.match(line[:500]))),
        *((found[1][:-1], found[2]) if found[1][1:] else (found[1], found[0]) for found in words),
        *(("first word", line.split()[0]) for line in lines if line.strip()),
    ]


def _shape(word: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[a-z]+", "a", re.sub(r"[A-Z]+", "A", word)))
