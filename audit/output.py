"""Reading what a call printed."""

import json
from collections.abc import Iterator
from typing import Any

from tooltrial.evaluator.labels.output import plain
from tooltrial.model.call import Call

_DEPTH = 8


def parsed(text: str) -> Any:
    """The JSON object or array that is the whole of the text, or None."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def result(call: Call) -> Any:
    """The JSON on stdout, out of its envelope if it has one."""
    value = parsed(call.stdout)
    return value.get("result", value) if isinstance(value, dict) and "ok" in value else value


def first(value: Any, *keys: str) -> Any:
    """What an object holds under the first of these keys that it has."""
    return next((value[key] for key in keys if key in value), None) if isinstance(value, dict) else None


def named(value: Any) -> dict[str, dict[str, Any]]:
    """Things by name, from a list of names, a list of objects with a `name`, or an object keyed by name."""
    if isinstance(value, dict):
        return {name: each if isinstance(each, dict) else {"summary": each} for name, each in value.items()}
    things = [each if isinstance(each, dict) else {"name": each} for each in value] if listed(value) else []
    return {str(first(each, "name", "category", "action", "id")): each for each in things}


def listed(value: Any) -> bool:
    return isinstance(value, list) and bool(value)


def strings(value: Any, depth: int = _DEPTH) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth:
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings(each, depth - 1)


def fields(value: Any, depth: int = _DEPTH) -> dict[str, Any]:
    """The fields of an object and of the objects in it, but not of its rows. Outer ones win."""
    if not isinstance(value, dict) or not depth:
        return {}
    return {key: each for inner in value.values() for key, each in fields(inner, depth - 1).items()} | value


def prose(call: Call) -> str:
    """What a call printed, with JSON reduced to its strings, one a line."""
    streams = (plain(call.stdout), plain(call.stderr))
    return "\n".join("\n".join(strings(parsed(text))) or text for text in streams)
