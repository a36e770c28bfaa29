"""Labelling transcripts that the user already has. Nothing in them is run."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tooltrial.evaluator.imports.calls import NO_EXIT_CODE, Sighting
from tooltrial.evaluator.imports.reading import NotATranscript, read
from tooltrial.model.call import Call
from tooltrial.model.errors import TooltrialError, UsageError
from tooltrial.model.imported import Imported
from tooltrial.model.label import Label
from tooltrial.model.rules import Rules
from tooltrial.system.config import preset, presets

__all__ = ["import_transcripts"]


def import_transcripts(paths: Iterable[Path | str], tool: str, rules: Rules | None = None) -> list[Imported]:
    """One record for each file, and for each transcript in each folder.

    With no `rules`, the preset named as the tool gives them, if there is one.
    """
    if len(tool.split()) != 1:
        raise UsageError(f"{tool!r} is not a program's name. Give one word, as in `--tool git`.")
    tool = Path(tool).name
    if rules is None:
        rules = Rules.model_validate(preset(tool).get("labels", {}) if tool in presets() else {})
    found: dict[Path, Imported] = {}
    for path in map(Path, paths):
        records = list(_folder(path, tool, rules)) if path.is_dir() else [_file(path, tool, rules)]
        if not records:
            raise TooltrialError(
                f"{path} holds no transcript named *.json or *.jsonl. Give the files themselves."
            )
        for record in records:
            found.setdefault(Path(record.source).resolve(), record)
    return list(found.values())


def _folder(folder: Path, tool: str, rules: Rules) -> Iterator[Imported]:
    """One bad file does not cost the user the rest."""
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in (".json", ".jsonl", ".ndjson") and path.is_file():
            try:
                yield _file(path, tool, rules)
            except NotATranscript:
                continue
            except TooltrialError as error:
                yield Imported(source=str(path), warnings=(str(error),))


def _file(path: Path, tool: str, rules: Rules) -> Imported:
    reading = read(path, tool)
    calls = [each.call for each in reading.sightings]
    return Imported(
        source=str(path),
        format=reading.format,
        question=reading.question,
        answer=reading.answer,
        calls=tuple(calls),
        unjudged=tuple(i for i, s in enumerate(reading.sightings) if s.doubt),
        warnings=tuple(reading.warnings),
    )
