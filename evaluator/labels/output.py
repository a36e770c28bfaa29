"""Reading a call's output: its rows, and what it says beside them."""

import json
import re
import shlex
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
    r"|(no|0) (\w+ ){0,2}(rows|results|matches|records|items|found)\b)",
    re.I,
)
_PAGING = re.compile(r"next|cursor|has_?(more|next)|(per_?)?page|offset|truncated", re.I)
_NOTICES = 3
"""Lines that may stand before or after a JSON document."""


@dataclass(frozen=True)
class Output:
    rows: int
    """Those that it holds, or the number that it gives."""
    remarks: tuple[str, ...] = ()
    """What stands beside the rows: notices, and the other fields of a JSON object."""
    values: tuple[str, ...] = ()
    """The rows' cells."""
    lines: tuple[str, ...] = ()
    """The rows, with single spaces, so that the widths of a table's columns do not matter."""
    is_count: bool = False
    data: Any = None
    """The JSON document, if it is one."""


def plain(text: str) -> str:
    """Text without colours, overstriking or carriage returns."""
    return ESCAPES.sub("", text).replace("\r\n", "\n")


def printed(call: Call) -> str:
    return plain("\n".join(filter(None, (call.stdout, call.stderr))))


def read(text: str, rules: Rules) -> Output:
    text = plain(text)
    if found := _document(text):
        return _json(*found, rules)
    lines = [line for line in text.splitlines() if line.strip()]
    ruled = [i for i, line in enumerate(lines[:3]) if i and RULER.fullmatch(line)]
    rows, remarks = [], []
    for line in lines[ruled[0] if ruled else 0 :]:
        if REMARK.match(line) and not line.startswith("{"):
            remarks.append(line)
        elif not RULER.fullmatch(line) and not any(re.search(each, line) for each in rules.not_rows):
            rows.append(line.strip())
    if rows in (["null"], ['""']):
        rows = []
    under_header = len(rows) == 2 and not re.search(r"\d", rows[0])
    count = NUMBER.fullmatch(rows[-1].strip("|│ ")) if len(rows) == 1 or under_header else None
    cells = (cell.strip() for row in rows for cell in re.split(r"\t|\s{2,}|[|│]", row))
    return Output(
        rows=numbers(count[0])[0] if count else len(rows),
        remarks=tuple(remarks),
        values=tuple(filter(None, cells)),
        lines=tuple(" ".join(row.split()) for row in rows),
        is_count=bool(count),
    )


def numbers(text: str) -> list[int]:
    return [int(number.replace(",", "")) for number in NUMBER.findall(text)]


def prose(text: str) -> list[str]:
    """The lines of a message. One in JSON gives a line for each field."""
    text = plain(text)
    if found := _document(text):
        return [*found[1], *_fields(found[0])]
    lines = ((line, _document(line)) for line in text.splitlines() if line.strip())
    return [each for line, found in lines for each in (_fields(found[0]) if found else [line])]


def _document(text: str) -> tuple[Any, list[str]] | None:
    """The one JSON object or array in a text, and the notices around it."""
    start = re.match(rf"((?:[^\n]*\n){{0,{_NOTICES}}}?)\s*(?=\{{|\[\s*[\[\]{{\"\d-])", text)
    if not start:
        return None
    try:
        data, end = json.JSONDecoder().raw_decode(text, start.end())
    except (ValueError, RecursionError):
        return None
    rest_of_line, _, after = text[end:].partition("\n")
    notices = [line for line in (start[1] + after).splitlines() if line.strip()]
    if rest_of_line.strip() or len(notices) > _NOTICES or after.lstrip().startswith(("{", "[")):
        return None
    return data, notices


def _json(data: dict[str, Any] | list[Any], notices: list[str], rules: Rules) -> Output:
    counts = [found for path in rules.count for found in _at(data, path) if type(found) is int]
    values = tuple(value for _, value in _leaves(data))
    if isinstance(data, list):
        rows, beside = data, []
        counts = counts or _lone_count(data[0] if len(data) == 1 else None)
        counted = bool(counts)
    else:
        lists = [found for path in rules.rows for found in _at(data, path) if isinstance(found, list)]
        lists = lists or _likely_rows(data, counts, rules)
        counts = counts or _lone_count(data)
        if counts[:1] == [0]:  # then a list beside the count holds suggestions
            lists = []
        rows = lists[0] if lists else [data] if values else []
        beside = _fields({key: value for key, value in data.items() if not lists or value is not lists[0]})
        counted = bool(counts) and not lists
    lines = tuple(json.dumps(row, ensure_ascii=False, sort_keys=True) for row in rows)
    return Output(counts[0] if counted else len(rows), (*notices, *beside), values, lines, counted, data)


def _likely_rows(data: dict[str, Any], counts: list[int], rules: Rules) -> list[list[Any]]:
    """The lists of objects that may be the rows. One that does not fit the count is an echo of the query."""
    lists = [each for each in data.values() if isinstance(each, list) and each and type(each[0]) is dict]
    if not counts:
        return lists
    has_total = any(type(n) is int for path in rules.count if "total" in path for n in _at(data, path))
    keys = [*data, *(key for each in data.values() if isinstance(each, dict) for key in each)]
    is_page = has_total or any(_PAGING.match(key) for key in keys)
    whole = [each for each in lists if len(each) in counts]
    return whole or [each for each in lists if is_page and len(each) < max(counts)]


def _lone_count(data: Any) -> list[int]:
    """The number of an object that holds nothing else, as in `{"n": 0}`."""
    return (
        [each for each in data.values() if type(each) is int] if type(data) is dict and len(data) == 1 else []
    )


def _at(data: Any, path: str) -> list[Any]:
    """What a dotted path of globs leads to. `0` enters a list of one item."""
    found = [data]
    for step in path.split("."):
        tables = [{"0": each[0]} if isinstance(each, list) and len(each) == 1 else each for each in found]
        found = [v for t in tables if isinstance(t, dict) for key, v in t.items() if fnmatchcase(key, step)]
    return found


def _leaves(data: Any, key: str = "", *, join: bool = False) -> Iterator[tuple[str, str]]:
    """Each value that is set, with its key. With `join`, a list of texts is one, as in a shell."""
    if isinstance(data, dict):
        for name, value in data.items():
            yield from _leaves(value, name, join=join)
    elif join and isinstance(data, list) and data and all(isinstance(each, str) for each in data):
        yield key, shlex.join(data)
    elif isinstance(data, list):
        for value in data:
            yield from _leaves(value, key, join=join)
    elif data is not None and data is not False:
        yield key, str(data)


def _fields(data: Any) -> list[str]:
    return [f"{key}: {line}" for key, value in _leaves(data, join=True) for line in value.splitlines()]
