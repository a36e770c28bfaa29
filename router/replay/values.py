"""The values that a tool's data holds, from which the replay makes up calls."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from tooltrial.evaluator.labels.data import Item, same_field

_LONGEST = 80


class Values:
    """Values in columns: those of one field, or the first words of the lines of one text."""

    def __init__(self, records: Iterable[Item] = (), paths: Iterable[str] = ()) -> None:
        """`records` come from the fixture and from recorded output. `paths` are the fixture's files."""
        self._columns: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._words = Counter[str]()
        for record in records:
            place = PurePosixPath(record.place).suffix or record.place  # files of one kind are one table
            cells = [(field, value) for field, value in record.cells if _fits_a_call(value)]
            for position, (field, value) in enumerate(cells):
                self._words.update(value.split())
                if field or (position == 0 and cells[1:]):
                    self._columns[place, field or "first word"][value] += 1
        for place, field in [key for key in self._columns if key[1] != "first word"]:
            self._columns[place, "field"][field] += 1
        for path in filter(_fits_a_call, paths):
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
        names = (placeholder.strip("<>"), *reversed(re.findall(r"[A-Za-z]+", placeholder)))
        columns = (c for name in names for (_, field), c in self._columns.items() if same_field(name, field))
        return list(dict.fromkeys(value for column in columns for value in column))

    def keys(self) -> list[str]:
        """Values that may each name one record: the first of every column in which none repeats."""
        unique = [c for (_, field), c in self._columns.items() if field != "field" and max(c.values()) == 1]
        return list(dict.fromkeys(next(iter(column)) for column in sorted(unique, key=len, reverse=True)))


def _fits_a_call(value: str) -> bool:
    return 0 < len(value) <= _LONGEST and value.isprintable() and not value.startswith("-")


def _shape(word: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[a-z]+", "a", re.sub(r"[A-Z]+", "A", word)))
