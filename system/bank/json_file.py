"""A bank as JSON, with one object a question: on a line each, in a list, or in a list named `evals`."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tooltrial.model.errors import TooltrialError
from tooltrial.system.bank.entry import RawQuestion, looks_decimal
from tooltrial.system.files import quoted


class _Number(str):
    """A number, in the digits that were typed."""


_LIST = re.compile(r'(?s)\s*\[|\s*\{.*?(?<!\\)"evals"\s*:\s*\[')
_GAP = re.compile(r"[\s,]*")


def entries(text: str, path: Path) -> Iterator[RawQuestion]:
    line, last = 1, 0
    for start, _, data in _objects(text, path):
        line, last = line + text.count("\n", last, start), start
        entry = RawQuestion.row(data, line, path)
        entry.quoted_decimal = any(
            type(each) is str and looks_decimal(each) for each in _expected(entry.data)
        )
        entry.data = {key: _typed(value) for key, value in entry.data.items()}
        yield entry


def extended(text: str, path: Path, questions: Sequence[dict[str, Any]]) -> str:
    rows = [{"as_text": False} | row if any(map(looks_decimal, _expected(row))) else row for row in questions]
    lines = [json.dumps(row, ensure_ascii=False) for row in rows]
    if not (listed := _LIST.match(text)):
        return "\n".join([text.rstrip(), *lines]).lstrip() + "\n"
    end = max((end for _, end, _ in _objects(text, path)), default=listed.end())
    return text[:end] + "," * (end > listed.end()) + "\n  " + ",\n  ".join(lines) + text[end:]


def _objects(text: str, path: Path) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Each with where it starts and ends."""
    decoder = json.JSONDecoder(parse_float=_Number, parse_int=_Number, object_pairs_hook=_unrepeated)
    listed = _LIST.match(text)
    at = listed.end() if listed else 0
    while text[(at := _GAP.match(text, at).end()) : at + 1] != ("]" if listed else ""):  # type: ignore[union-attr]
        try:
            data, end = decoder.raw_decode(text, at)
            if not isinstance(data, dict):
                raise ValueError("this is not an object")
        except (ValueError, RecursionError) as error:
            line = text.count("\n", 0, getattr(error, "pos", at) if listed else at) + 1
            raise TooltrialError(
                f"{path}, line {line}: {getattr(error, 'msg', error)}, at {quoted(text, line)}. "
                'Write each question as in {"id": "bugs", "question": "How many bugs?"}.'
            ) from None
        yield at, end, data
        at = end
    if listed and text[at + 1 :].lstrip().startswith(("[", "{")):
        raise TooltrialError(f"{path} goes on after its list of questions. Put them all in one list.")


def _expected(row: dict[str, Any]) -> list[Any]:
    expect = row.get("expect")
    return expect if isinstance(expect, list) else [expect]


def _typed(value: Any) -> Any:
    if isinstance(value, list):
        return [each if isinstance(each, list) else _typed(each) for each in value]
    if isinstance(value, bool):
        return str(value).lower()
    return value.strip() if isinstance(value, str) else value


def _unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in pairs:
        if key in data:
            raise ValueError(f"the key `{key}` is repeated")
        data[key] = value
    return data
