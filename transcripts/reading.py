"""Reading one file, whichever format it has."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from tooltrial.model.errors import TooltrialError
from tooltrial.model.imported import Format
from tooltrial.system.files import Location, read_text, validate
from tooltrial.transcripts import calls
from tooltrial.transcripts.documents import RecordV2, Trajectory
from tooltrial.transcripts.events import Claude, CodexRollout, CodexStream, Conversation
from tooltrial.transcripts.shell import TooComplex
from tooltrial.transcripts.steps import ShellStep

LIMIT = 128 << 20
DAMAGED = 100
"""Lines that may be skipped before a file is given up."""

# JavaScript cuts text in the middle of an emoji, and writes the half that is left.
_SURROGATE = re.compile(r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")
_FORMATS = "a Claude Code or Codex transcript (JSON lines), an ATIF trajectory or a record-v2 file"
_BINARY = {
    b"PK\x03\x04": "a zip archive. Unpack it, and give the folder",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first",
    b"\xfd7zXZ": "compressed with xz. Unpack it first",
    b"BZh9": "compressed with bzip2. Unpack it first",
    b"SQLite format 3": f"an SQLite database. Give {_FORMATS}",
    b"PAR1": f"a Parquet file. Give {_FORMATS}",
    b"%PDF": f"a PDF. Give {_FORMATS}",
}


class NotATranscript(TooltrialError):
    """The file is about something else, or in a format that we do not read."""


@dataclass(frozen=True)
class Sought:
    """The tool whose calls are wanted."""

    name: str
    programs: Sequence[str] = ()
    """Those of a suite, each of whose calls starts with its program."""

    def in_step(self, step: ShellStep) -> Iterator[calls.Sighting]:
        for program in self.programs or [self.name]:
            for seen in calls.in_step(step, program):
                argv = (program, *seen.call.argv) if self.programs else seen.call.argv
                yield replace(seen, call=seen.call.model_copy(update={"argv": argv}))


@dataclass
class Reading:
    format: Format
    question: str | None
    answer: str | None
    sightings: list[calls.Sighting] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def search(self, steps: Iterable[ShellStep], tool: Sought) -> None:
        for number, step in enumerate(steps, 1):
            try:
                self.sightings += tool.in_step(step)
            except TooComplex as limit:
                self.warnings.append(f"Shell command {number} was skipped: it {limit}, the limit.")


def refuse_binary(path: Path) -> None:
    """Name a format that is no text, before it is taken for text in another encoding."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(262)
        kinds = [kind for mark, kind in _BINARY.items() if start.startswith(mark)]
        for kind in kinds + ["a tar archive. Unpack it, and give the folder"] * start.endswith(b"ustar"):
            raise NotATranscript(f"{path} is in an unsupported format: it is {kind}.")


def read(path: Path, tool: Sought) -> Reading:
    if path.is_file():
        refuse_binary(path)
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
            sightings = [calls.recorded(entry, tool.name) for entry in record.calls]
            return Reading(
                "record-v2", record.question, record.answer.text if record.answer else None, sightings
            )
        case {"steps": _, "agent": _}:
            run = validate(Trajectory, whole, where)
            reading = Reading("atif", next(iter(run.said("user")), None), [None, *run.said("agent")][-1])
            reading.search(run.commands(), tool)
            return reading
        case {"session": dict(), "items": list(items)}:  # the first Codex
            whole = items
    events = whole if isinstance(whole, list) else [whole]
    if found := _events({f"Event {number}": each for number, each in enumerate(events, 1)}, tool):
        return found
    raise NotATranscript(f"{path} is not a transcript, or is one in an unsupported format. Give {_FORMATS}.")


def _lines(path: Path, text: str, tool: Sought, fault: str) -> Reading:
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
            raise NotATranscript(
                f"{path} is not a transcript, or is one in an unsupported format. Give {_FORMATS}."
            )
    if len(damaged) > DAMAGED and any(map(_reader, events.values())):
        raise TooltrialError(
            f"{path} has more than {DAMAGED} damaged lines, the limit. {damaged[0]} Fix them."
        )
    at = fault.rpartition(" at ")[2]
    if not events and not text.lstrip().startswith(("{", "[")):
        raise TooltrialError(
            f"{path}, {at}: {_cause(fault)}. Plain text is an unsupported format. Give {_FORMATS}."
        )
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
        case {"msg": {"type": "task_started" | "exec_command_begin"}} | {"record_type": "state"}:
            return CodexRollout
        case {"type": "function_call" | "local_shell_call", "call_id": _}:
            return CodexRollout
    return None


def _events(events: dict[str, Any], tool: Sought) -> Reading | None:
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
    reading.search(reader.commands(), tool)
    return reading
