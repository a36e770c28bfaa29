"""A bank as JSON lines: one object a question."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tooltrial.model.errors import TooltrialError
from tooltrial.system.bank.entry import RawQuestion, as_row, looks_decimal
from tooltrial.system.files import quoted


class _Number(str):
    """A number, in the digits that were typed."""


def entries(text: str, path: Path) -> Iterator[RawQuestion]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            data = json.loads(line, parse_float=_Number, parse_int=_Number, object_pairs_hook=_unrepeated)
            if not isinstance(data, dict):
                raise ValueError("this is not an object")
        except (ValueError, RecursionError) as error:
            raise TooltrialError(
                f"{path}, line {number}: {getattr(error, 'msg', error)}, at {quoted(text, number)}. "
                'Put each question on one line, as in {"id": "bugs", "question": "How many bugs?"}.'
            ) from None
        row = as_row(data)
        in_quotes = any(type(each) is str and looks_decimal(each) for each in _expected(row))
        yield RawQuestion(
            {key: _typed(value) for key, value in row.items()}, number, quoted_decimal=in_quotes, is_row=True
        )


def extended(text: str, path: Path, questions: Sequence[dict[str, Any]]) -> str:
    rows = [{"as_text": False} | row if any(map(looks_decimal, _expected(row))) else row for row in questions]
    lines = [text.rstrip(), *(json.dumps(row, ensure_ascii=False) for row in rows)]
    return "\n".join(lines).lstrip() + "\n"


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
