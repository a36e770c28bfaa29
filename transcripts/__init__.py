"""Labelling transcripts that the user already has. Nothing in them is run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from tooltrial.evaluator.labels import label_statically
from tooltrial.model.call import Call
from tooltrial.model.errors import TooltrialError, UsageError
from tooltrial.model.imported import Imported
from tooltrial.model.label import CLEAN, Label
from tooltrial.model.rules import Rules
from tooltrial.system.config import preset, presets
from tooltrial.transcripts.calls import NO_EXIT_CODE
from tooltrial.transcripts.reading import NotATranscript, read

__all__ = ["import_transcripts"]

Labeller = Callable[[Sequence[Call], str | None], Sequence[Call]]


def import_transcripts(paths: Iterable[Path | str], tool: str, rules: Rules | None = None) -> list[Imported]:
    """One record for each file, and for each transcript in each folder.

    With no `rules`, the preset named as the tool gives them, if there is one.
    """
    if len(tool.split()) != 1:
        raise UsageError(f"{tool!r} is not a program's name. Give one word, as in `--tool git`.")
    tool = Path(tool).name
    shipped = preset(tool) if tool in presets() else {}
    chosen = rules or Rules.model_validate(shipped.get("labels", {}))
    global_options = shipped.get("tool", {}).get("global_options", ())

    def label(calls: Sequence[Call], question: str | None) -> Sequence[Call]:
        return label_statically(calls, question, chosen, tool, global_options)

    found: dict[Path, Imported] = {}
    for path in map(Path, paths):
        records = list(_folder(path, tool, label)) if path.is_dir() else [_file(path, tool, label)]
        if not records:
            raise TooltrialError(
                f"{path} holds no transcript named *.json or *.jsonl. Give the files themselves."
            )
        for record in records:
            found.setdefault(Path(record.source).resolve(), record)
    return list(found.values())


def _folder(folder: Path, tool: str, label: Labeller) -> Iterator[Imported]:
    """One bad file does not cost the user the rest."""
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in (".json", ".jsonl", ".ndjson") and path.is_file():
            try:
                yield _file(path, tool, label)
            except NotATranscript:
                continue
            except TooltrialError as error:
                yield Imported(source=str(path), warnings=(str(error),))


def _file(path: Path, tool: str, label: Labeller) -> Imported:
    reading = read(path, tool)
    calls = [sighting.call for sighting in reading.sightings]
    # Without an exit code, a call is read as having worked: its output may still show a silent failure.
    judged = [n for n, sighting in enumerate(reading.sightings) if sighting.doubt in (None, NO_EXIT_CODE)]
    known = [calls[n].model_copy(update={"exit_code": calls[n].exit_code or 0}) for n in judged]
    labels = {n: call.label for n, call in zip(judged, label(known, reading.question), strict=True)}
    unjudged = {
        n: Label(evidence=f"Not judged: {sighting.doubt}.")
        for n, sighting in enumerate(reading.sightings)
        if sighting.doubt and (n not in labels or labels[n].name == CLEAN)
    }
    return Imported(
        source=str(path),
        format=reading.format,
        question=reading.question,
        answer=reading.answer,
        calls=tuple(
            call.model_copy(update={"label": (labels | unjudged)[n]}) for n, call in enumerate(calls)
        ),
        unjudged=tuple(unjudged),
        warnings=tuple(reading.warnings),
    )
