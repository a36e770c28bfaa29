"""Labelling transcripts that the user already has. Nothing in them is run."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from tooltrial.evaluator.labels import label_statically
from tooltrial.model.call import Call
from tooltrial.model.errors import TooltrialError, UsageError
from tooltrial.model.imported import Imported
from tooltrial.model.label import CLEAN, Label
from tooltrial.model.rules import Rules
from tooltrial.system.config import preset, presets
from tooltrial.transcripts.calls import Sighting
from tooltrial.transcripts.reading import NotATranscript, Sought, read, refuse_binary

__all__ = ["import_transcripts"]

Labeller = Callable[[Sequence[Call], str | None], Sequence[Call]]
_SUFFIXES = (".json", ".jsonl", ".ndjson")


def import_transcripts(
    paths: Iterable[Path | str],
    tool: str,
    rules: Rules | None = None,
    *,
    programs: Sequence[str] = (),
    skipped: Callable[[str], object] = lambda why: None,
) -> list[Imported]:
    """One record for each file, and for each transcript in each folder.

    With no `rules`, the preset named as the tool gives them, if there is one. `programs` are those of a
    suite. `skipped` is told of each other file in a folder, in a sentence.
    """
    if len(tool.split()) != 1:
        raise UsageError(f"{tool!r} is not a program's name. Give one word, as in `--tool git`.")
    tool = Path(tool).name
    shipped = preset(tool) if tool in presets() else {}
    chosen = rules or Rules.model_validate(shipped.get("labels", {}))
    global_options = shipped.get("tool", {}).get("global_options", ())

    def label(calls: Sequence[Call], question: str | None) -> Sequence[Call]:
        return label_statically(calls, question, chosen, tool, global_options)

    sought = Sought(tool, programs)
    found: dict[Path, Imported] = {}
    for path in map(Path, paths):
        others: list[str] = []
        records = (
            list(_folder(path, sought, label, others)) if path.is_dir() else [_file(path, sought, label)]
        )
        if not records:
            raise TooltrialError("\n".join([f"{path} holds no transcript that can be read.", *others[:5]]))
        for why in others:
            skipped(why)
        for record in records:
            found.setdefault(Path(record.source).resolve(), record)
    return list(found.values())


def _folder(folder: Path, tool: Sought, label: Labeller, others: list[str]) -> Iterator[Imported]:
    """One bad file does not cost the user the rest."""
    for path in sorted(folder.rglob("*")):
        if not path.is_file() or ".git" in path.relative_to(folder).parts:
            continue
        try:
            if path.suffix.lower() in _SUFFIXES:
                yield _file(path, tool, label)
            else:
                refuse_binary(path)
                others.append(
                    f"{path} is not named *.json or *.jsonl. If it is a transcript, give it by name."
                )
        except NotATranscript as error:
            others.append(str(error))
        except TooltrialError as error:
            yield Imported(source=str(path), warnings=(str(error),))


def _file(path: Path, tool: Sought, label: Labeller) -> Imported:
    reading = read(path, tool)
    readable = {n: _assumed(seen) for n, seen in enumerate(reading.sightings) if not seen.doubt}
    labelled = dict(zip(readable, label(list(readable.values()), reading.question), strict=True))
    calls, unjudged = [], []
    for n, seen in enumerate(reading.sightings):
        found = labelled[n].label if n in labelled else Label()
        if why := _unjudged(seen, found):
            unjudged.append(n)
            found = Label(evidence=f"Not judged: {why}.")
        elif found.name != CLEAN:
            found = _qualified(found, seen)
        calls.append(seen.call.model_copy(update={"label": found}))
    return Imported(
        source=str(path),
        format=reading.format,
        question=reading.question,
        answer=reading.answer,
        calls=tuple(calls),
        unjudged=tuple(unjudged),
        warnings=tuple(reading.warnings),
    )


def _assumed(seen: Sighting) -> Call:
    """The call with an exit code, which a label needs. One that is not known to have failed worked."""
    return seen.call.model_copy(update={"exit_code": seen.call.exit_code or int(seen.failed)})


def _unjudged(seen: Sighting, label: Label) -> str | None:
    if seen.capped and label.name == "c-truncated":
        return "the pipe may have cut its rows, and not the tool"
    return seen.doubt or (seen.gap if label.name == CLEAN else None)


def _qualified(label: Label, seen: Sighting) -> Label:
    """The evidence says how the output was read. A message that was cut may have lost its next step."""
    evidence = re.sub(r"^Exit 1\b", "It failed", label.evidence) if seen.failed else label.evidence
    suspected = label.suspected or (label.name == "A" and (seen.capped or seen.call.cut))
    return label.model_copy(update={"evidence": f"{evidence}\n{seen.note}".strip(), "suspected": suspected})
