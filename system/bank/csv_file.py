"""A bank as a table: a header that names the keys, and one row a question."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from tooltrial.model.errors import TooltrialError
from tooltrial.model.spreadsheet import numbered_day
from tooltrial.system.bank.entry import RawQuestion
from tooltrial.system.bank.fields import QUESTION


@dataclass
class _Table:
    delimiter: str
    rows: list[tuple[int, list[str]]]
    """Each with the line that it starts on."""
    header: int
    """Rows above it are a title."""

    @property
    def keys(self) -> list[str]:
        return [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in self.rows[self.header][1]]


def entries(text: str, path: Path) -> Iterator[RawQuestion]:
    if not text.strip():
        return
    table = _table(text, path)
    keys, header_line = table.keys, table.rows[table.header][0]
    if repeated := [key for key in keys if key and keys.count(key) > 1]:
        raise TooltrialError(
            f"{path}, line {header_line}: the column `{repeated[0]}` is repeated. Remove one."
        )
    for line, row in table.rows[table.header + 1 :]:
        cells = [cell.strip() for cell in row]
        if "".join(cells) in ("", "```") or row == table.rows[table.header][1]:
            continue
        if stray := [cell for at, cell in enumerate(cells) if cell and not any(keys[at : at + 1])]:
            raise TooltrialError(
                f"{path}, line {line}: {stray[0][:60]!r} is in no named column. Name the column, or put "
                f"double quotes around a cell that holds {table.delimiter!r}."
            )
        entry = RawQuestion.row(dict(zip(keys, cells, strict=False)), line, path)
        for key in entry.data.keys() & {"expect", "starts"}:
            entry.data[key] = _listed(entry.data[key], key, f"{path}, line {line}")
        entry.warnings += [f"{path}, line {line}: {each}" for each in _misread(entry.data, table)]
        yield entry


def _misread(data: dict[str, Any], table: _Table) -> Iterator[str]:
    """What a spreadsheet may have made of the true answer."""
    expect = str(data.get("expect"))
    if table.delimiter == ";" and re.fullmatch(r"-?\d+,\d+|-?\d{1,3}(\.\d{3})+(,\d+)?", expect):
        yield f"in {expect!r}, only a dot is read as the decimal mark. Write the number as in 1234.5."
    if day := numbered_day(expect):
        yield (
            f"{expect} may be a spreadsheet's number for a date. If it is, write {day}. "
            f"If it is a number, write {expect}.0."
        )


def extended(text: str, path: Path, questions: Sequence[dict[str, Any]]) -> str:
    table = _table(text if text.strip() else "id,question", path)
    keys = ["expect" if key == "answer" else key for key in table.keys]
    added = list(dict.fromkeys(key for question in questions for key in question if key not in keys))
    rows = [row for _, row in table.rows]
    rows[table.header] += added
    rows += [[_cell(question.get(key, "")) for key in keys + added] for question in questions]
    out = io.StringIO()
    csv.writer(out, delimiter=table.delimiter, lineterminator="\n").writerows(rows)
    return out.getvalue()


def _table(text: str, path: Path) -> _Table:
    """Split with the delimiter that gives the header the most columns."""
    headers = []
    for delimiter in ",;\t|":
        for line, each in enumerate(text.split("\n")[:50], 1):
            cells = [cell.strip().strip('"').strip().lower() for cell in each.split(delimiter)]
            if not set(QUESTION).isdisjoint(cells):
                headers.append((len(cells), line, delimiter))
                break
    if not headers:
        raise TooltrialError(f"{path} has no `question` column. Start it with a header: id,question,expect")
    _, header_line, delimiter = max(headers, key=lambda header: header[0])
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for row in reader:
            rows.append((line, row))
            line = reader.line_num + 1
    except csv.Error as error:
        raise TooltrialError(
            f'{path}, line {line}: {error}. Close the quotes of this row, and write " inside a cell as "".'
        ) from None
    return _Table(delimiter, rows, sum(start <= header_line for start, _ in rows) - 1)


def _listed(cell: str, key: str, at: str) -> str | list[str]:
    """A list is written in brackets, or with one item on each line of its cell."""
    if re.fullmatch(r"\[[^\[].*\]|\[\]", cell, re.DOTALL) and cell.count("[") < 100:
        try:
            items: list[str] = yaml.load(cell, yaml.CBaseLoader)
        except yaml.YAMLError:
            raise TooltrialError(
                f'{at}: `{key}` is not a list. Quote its items, as in ["#1", "#2"].'
            ) from None
        return items
    lines = [line.strip() for line in cell.split("\n") if line.strip()]
    return lines if key == "starts" or len(lines) > 1 else cell


def _cell(value: object) -> str:
    """A space, which is dropped on reading, keeps a spreadsheet from taking text for a formula."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f" {text}" if text.startswith(("=", "+", "-", "@")) else text
