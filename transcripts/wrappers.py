"""The wrappers that agents put around a command's exit code and output."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tooltrial.transcripts.steps import ShellStep

_CODE = re.compile(r"(?i)(?:exit|return)[ _]?code")
_STREAMS = ("output", "output_head", "output_tail", "stdout", "stderr")
_ELEMENT = r"(?s)<(\w+)>\n?(.*?)\n?</\1>(?=\s*(?:<\w+>|\Z))"
_PROSE = re.compile(
    r"\A(?:.*\n){0,3}?(?:Process exited with code|Exit code:) (-?\d+)\n(?:.*\n){0,2}?Output:\n"
    r"|\AExit code:? (-?\d+)\n?"
    r"|(?:\n?\[(?:The command completed|Current working|Python interpreter).*\])*"
    r"\n?\[Command finished with exit code (-?\d+)\]\s*\Z"
)


def unwrapped(command: str, text: str) -> ShellStep | None:
    """What a command gave, from JSON, tags or a sentence. None if the text does not hold both parts."""
    fields = _fields(text.strip())
    codes = [str(value) for name, value in fields.items() if _CODE.fullmatch(name)]
    streams = [fields[name] for name in _STREAMS if isinstance(fields.get(name), str)]
    if codes and re.fullmatch(r"-?\d{1,9}", codes[0]) and streams:
        return ShellStep(
            command, "\n".join(filter(None, streams)), int(codes[0]), cut="output_head" in fields
        )
    if said := _PROSE.search(text):
        return ShellStep(command, text[: said.start()] + text[said.end() :], int(said[said.lastindex or 0]))
    return None


def _fields(text: str) -> Mapping[str, Any]:
    if text.startswith("<"):
        fields, at, element = {}, 0, re.compile(rf"{_ELEMENT}\s*")
        while found := element.match(text, at):
            fields[found[1]], at = found[2], found.end()
        return fields if at == len(text) else {}
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        whole = json.loads(text)
        return {**whole, **whole.get("metadata", {})}
    return {}
