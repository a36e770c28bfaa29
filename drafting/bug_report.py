"""From a bug report or a transcript to the trap that it tells of."""

from pathlib import Path

from tooltrial.agents.prompt import clip
from tooltrial.drafting import questions
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.labelling import investigating
from tooltrial.experiments.running import ledger
from tooltrial.model.base import digest
from tooltrial.model.config import Config
from tooltrial.model.errors import TooltrialError
from tooltrial.model.results import Limits
from tooltrial.model.trap import Trap
from tooltrial.system.files import read_text

LONGEST = 20_000
"""Characters of a report that the model gets."""


def traps(lab: Lab, file: str) -> list[Trap]:
    """Those that have come of a report."""
    runs = {run.id for run in lab.store.runs.all() if run.arguments == _about(file)}
    return [note.value for note in lab.store.notes.of(Trap) if note.run in runs]


def reproduce(lab: Lab, file: str, limits: Limits) -> str | None:
    """Store the traps that a model can prove from a report. If there are none, say why."""
    report = _read(Path(file), lab.config)
    run = ledger.begin(lab, "reproduce", limits, _about(file))
    lab.store.runs.update(run, "finished")
    with ledger.charging(lab, run):
        found = investigating.explore(lab, about=report)
    taken = {trap.id for trap in lab.traps}
    for trap in found.traps:
        lab.store.notes.add(run, trap.model_copy(update={"id": questions.free_id(trap.id, taken)}))
    tried = " ".join(f"`{each.call}`: {each.reason}" for each in found.dropped)
    return None if found.traps else tried or "The model found no call that goes wrong in that way."


def _about(file: str) -> dict[str, str]:
    """The text itself is not stored, since a transcript may hold secrets."""
    return {"report": digest(read_text(Path(file)))}


def _read(path: Path, config: Config) -> str:
    """A text as it is. A transcript as its question, its calls of the tool, and its answer."""
    from tooltrial.transcripts import import_transcripts

    if not (text := read_text(path).strip()):
        raise TooltrialError(f"{path} is empty. Give a bug report in plain text, or a transcript.")
    if path.suffix.lower() in (".json", ".jsonl"):
        tool = config.tool
        (seen,) = import_transcripts([path], tool.name, config.labels, programs=tool.programs)
        if not seen.calls:
            raise TooltrialError(f"{path} holds no call of {tool.name}. Give a transcript that does.")
        calls = (f"$ {tool.line(call.argv)}\n{clip(call.stdout + call.stderr, 1000)}" for call in seen.calls)
        text = "\n".join([f"A user asked: {seen.question}", *calls, f"The agent answered: {seen.answer}"])
    return clip(text, LONGEST)
