"""Reading the question bank, and adding to it. It is YAML, CSV, JSON or XML, by its suffix.

Every value is read as the text that was typed, so `no`, `010` and `1.10` stay what they are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from tooltrial.model.errors import TooltrialError
from tooltrial.model.question import Question
from tooltrial.system.bank import csv_file, json_file, xml_file, yaml_file
from tooltrial.system.bank.entry import RawQuestion
from tooltrial.system.files import read_text


class _Format(Protocol):
    def entries(self, text: str, path: Path) -> Iterator[RawQuestion]: ...

    def extended(self, text: str, path: Path, questions: Sequence[dict[str, Any]]) -> str: ...


_FORMATS: dict[str, _Format] = {
    **dict.fromkeys((".csv", ".tsv"), csv_file),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), json_file),
    ".xml": xml_file,
}


@dataclass(frozen=True)
class Bank:
    questions: tuple[Question, ...]
    warnings: tuple[str, ...]
    """Where the file may not say what its writer meant."""


def read_bank(path: Path) -> Bank:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise TooltrialError(
            f"{path} is a spreadsheet. Save it as CSV in UTF-8, and name that in the config."
        )
    return _parse(read_text(path), path)


def load_bank(path: Path) -> tuple[Question, ...]:
    return read_bank(path).questions


def parse_bank(text: str, path: Path) -> tuple[Question, ...]:
    return _parse(text, path).questions


def extended(text: str, path: Path, questions: Sequence[Question]) -> str:
    """A bank's text with more questions at its end."""
    plain = [question.model_dump(mode="json", exclude_defaults=True) for question in questions]
    return _format(path).extended(text, path, plain) if plain else text


def _format(path: Path) -> _Format:
    return _FORMATS.get(path.suffix.lower(), yaml_file)


def _parse(text: str, path: Path) -> Bank:
    lines: dict[str, int] = {}
    questions, warnings = [], []
    for entry in _format(path).entries(text, path):
        question = entry.question(path)
        if question.id in lines:
            raise TooltrialError(
                f"{path}, line {entry.line}: the id {question.id!r} is also at line {lines[question.id]}. "
                "Rename one."
            )
        lines[question.id] = entry.line
        questions.append(question)
        warnings += entry.warnings
    return Bank(tuple(questions), tuple(dict.fromkeys(warnings)))
