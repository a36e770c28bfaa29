"""Reading one file, whichever format it has."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from tooltrial.model.errors import TooltrialError
from tooltrial.model.imported import Format
from tooltrial.model.transcript import Step
from tooltrial.system.files import Location, read_text, validate
from tooltrial.transcripts import calls
from tooltrial.transcripts.documents import RecordV2, Trajectory
from tooltrial.transcripts.events import Claude, CodexRollout, CodexStream, Conversation
from tooltrial.transcripts.shell import TooComplex

LIMIT = 128 << 20
DAMAGED = 100
"""Lines that may be skipped before a file is given up."""

# JavaScript cuts text in the middle of an emoji, and writes the half that is left.
_SURROGATE = re.compile(r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")
_FORMATS = "a Claude Code or Codex transcript (JSON lines), an ATIF trajectory or a record-v2 file"


class NotATranscript(TooltrialError):
    """The file is JSON, and about something else."""


@dataclass
class Reading:
    format: Format
    question: str | None
    answer: str | None
    sightings: list[calls.Sighting] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def search(self, steps: Iterable[Step], tool: str) -> None:
        for number, step in enumerate(steps, 1):
            try:
                self.sightings += calls.in_step(step, tool)
            except TooComplex as limit:
                self.warnings.append(f"Shell command {number} was skipped: it {limit}, the limit.")


def read(path: Path, tool: str) -> Reading:
    text = _SURROGATE.sub(lambda found: found[1] or "\ufffd", read_text(path, LIMIT))
    if not text.strip():
        raise TooltrialError(f"{path} is empty. Give {_FORMATS}.")

    def where(at: Location) -> str:
        return f"{path}, `{'.'.join(map(str, at))}`"

    try:
        whole = from_json(text)
    except ValueError as error:
        return _lines(path, text, tool, str(error))
    match whole:
        case {"schema": "agenteval/2"}:
            record = validate(RecordV2, whole, where)
            sightings = [calls.recorded(entry, tool) for entry in record.calls]
            return Reading(
                "record-v2", record.question, record.answer.text if record.answer else None, sightings
            )
        case {"steps": _, "agent": _}:
            run = validate(Trajectory, whole, where)
            reading = Reading("atif", next(iter(run.said("user")), None), [None, *run.said("agent")][-1])
            reading.search(run.commands(), tool)
            return reading
    events = whole if isinstance(whole, list) else [whole]
    if found := _events({f"Event {number}": each for number, each in enumerate(events, 1)}, tool):
        return found
    raise NotATranscript(f"{path} is not a transcript. Give {_FORMATS}.")


def _lines(path: Path, text: str, tool: str, fault: str) -> Reading:
    """Read a file that is not one JSON value, for the reason `fault`, as JSON lines."""
    events, damaged = {}, []
    for number, line in _numbered(text):
        try:
            events[f"Line {number}"] = from_json(line)
        except ValueError as error:
            damaged.append(f"Line {number} was skipped: {_cause(str(error))}.")
        if len(damaged) > DAMAGED:
            break
    else:
        if reading := _events(events, tool):
            reading.warnings[:0] = damaged
            return reading
        if not damaged:
            raise NotATranscript(f"{path} is not a transcript. Give {_FORMATS}.")
    if len(damaged) > DAMAGED and any(map(_reader, events.values())):
        raise TooltrialError(
            f"{path} has more than {DAMAGED} damaged lines, the limit. {damaged[0]} Fix them."
        )
    at = fault.rpartition(" at ")[2]
    raise TooltrialError(f"{path}, {at}: {_cause(fault)}. Give {_FORMATS}, as its program wrote it.")


def _numbered(text: str) -> Iterator[tuple[int, str]]:
    """Only a newline ends a line: JSON may hold Unicode's other separators."""
    return ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def _cause(fault: str) -> str:
    if fault.startswith("recursion limit"):
        return "it nests more than 200 levels deep, the limit"
    return f"it is not valid JSON ({fault.rpartition(' at ')[0]})"


def _reader(event: Any) -> type[Conversation] | None:
    match event:
        case {"type": "assistant" | "user", "message": {"content": _}} | {
            "type": "system",
            "subtype": "init",
        }:
            return Claude
        case {"type": "thread.started" | "turn.started" | "item.started" | "item.completed"}:
            return CodexStream
        case {"type": "session_meta" | "response_item" | "event_msg", "payload": dict()}:
            return CodexRollout
    return None


def _events(events: dict[str, Any], tool: str) -> Reading | None:
    """`events` are keyed by their place in the file."""
    if not (kind := next(filter(None, map(_reader, events.values())), None)):
        return None
    reader, warnings = kind(), []
    for place, event in events.items():
        try:
            reader.take(event)
        except (ValueError, LookupError, TypeError, AttributeError):
            warnings.append(f"{place} was skipped: its fields are not those of its kind of event.")
    reading = Reading(
        "claude" if kind is Claude else "codex", reader.question, reader.said or None, [], warnings
    )
    reading.search(reader.steps.values(), tool)
    return reading
