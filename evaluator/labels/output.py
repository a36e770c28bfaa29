"""Reading a call's output: how many rows it holds, and what it says beside them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from tooltrial.model.call import Call
from tooltrial.model.rules import Rules

ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|.\x08")
NUMBER = re.compile(r"\d{1,3}(?:,\d{3}){1,5}|\d{1,18}")
RULER = re.compile(r"[-=+|:\s\u2500-\u257f]{3,}")
REMARK = re.compile(
    r"\W*((hint|tip|note|warning|total):|did you mean|try [`'\"-]|showing \w* ?\d|\d+ more\b"
    r"|(no|0) (\w+ )?(rows|results|matches|records|items|found)\b)",
    re.I,
)


@dataclass(frozen=True)
class Output:
    rows: int
    remarks: tuple[str, ...] = ()
    """What stands beside the rows: notices, and the other fields of a JSON object."""
    values: tuple[str, ...] = ()
    """The rows' cells."""


def plain(text: str) -> str:
    """Text without colours, overstriking or carriage returns."""
    return ESCAPES.sub("", text).replace("\r\n", "\n")


def printed(call: Call) -> str:
    return plain("\n".join(filter(None, (call.stdout, call.stderr))))


def read(text: str, rules: Rules) -> Output:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        data = None
    if isinstance(data, dict | list):
        return _json(data, rules)
    lines = [line for line in text.splitlines() if line.strip()]
    ruled = [i for i, line in enumerate(lines[:3]) if i and RULER.fullmatch(line)]
    rows, remarks = [], []
    for line in lines[ruled[0] if ruled else 0 :]:
        if REMARK.match(line) and not line.startswith("{"):
            remarks.append(line)
        elif not RULER.fullmatch(line) and not any(re.search(each, line) for each in rules.not_rows):
            rows.append(line.strip())
    bare = len(rows) == 1 and NUMBER.fullmatch(rows[0])
    cells = (cell.strip() for row in rows for cell in re.split(r"\t|\s{2,}|\|", row))
    return Output(numbers(rows[0])[0] if bare else len(rows), tuple(remarks), tuple(filter(None, cells)))


def numbers(text: str) -> list[int]:
    return [int(number.replace(",", "")) for number in NUMBER.findall(text)]


def _json(data: dict[str, Any] | list[Any], rules: Rules) -> Output:
    lists = [found for path in rules.rows for found in _at(data, path) if isinstance(found, list)]
    counts = [found for path in rules.count for found in _at(data, path) if type(found) is int]
    if isinstance(data, list):
        return Output(counts[0] if counts else len(data), (), tuple(value for _, value in _leaves(data)))
    lists += [each for each in data.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
    beside = {key: value for key, value in data.items() if not lists or value is not lists[0]}
    remarks = tuple(f"{key}: {value}" for key, value in _leaves(beside))
    rows = len(lists[0]) if lists else counts[0] if counts else int(bool(data))
    if counts[:1] == [0]:  # then a list beside the count holds suggestions
        rows, remarks = 0, tuple(f"{key}: {value}" for key, value in _leaves(data))
    return Output(rows, remarks, tuple(value for _, value in _leaves(data)))


def _at(data: Any, path: str) -> list[Any]:
    """What a dotted path of globs leads to. `0` enters a list of one item."""
    found = [data]
    for step in path.split("."):
        tables = [{"0": each[0]} if isinstance(each, list) and len(each) == 1 else each for each in found]
        found = [v for t in tables if isinstance(t, dict) for key, v in t.items() if fnmatchcase(key, step)]
    return found


def _leaves(data: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each value that is set, with its key."""
    if isinstance(data, dict):
        for name, value in data.items():
            yield from _leaves(value, name)
    elif isinstance(data, list):
        for value in data:
            yield from _leaves(value, key)
    elif data is not None and data is not False:
        yield key, str(data)


def prose(text: str) -> list[str]:
    """The lines of a message, which may be JSON."""
    try:
        return [f"{key}: {value}" for key, value in _leaves(json.loads(text))]
    except (ValueError, RecursionError):
        return [line for line in text.splitlines() if line.strip()]
