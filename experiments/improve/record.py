"""The record of one `improve`: its limits, what its steps have spent, and which of them are done."""

from collections.abc import Sequence
from typing import Any

from tooltrial.experiments.lab import Lab
from tooltrial.model.base import Frozen
from tooltrial.model.results import Limits, RunRecord, Spend

COMMAND = "improve"
DEFAULT_BUDGET = 10.0
DEFAULT_QUESTIONS = 10
_BEGUN, _DONE = "improve-begun", "improve-done"


class Order(Frozen):
    """What the user asked for."""

    arms: tuple[str, ...]
    questions: int
    """How many to draft, if the bank is empty."""
    budget: float
    max_attempts: int | None
    seed: int
    yes: bool = False
    """The model's rules and questions are accepted unread."""


class Improvement:
    """It is stored as a run that spends nothing itself. Each step is a run of its own, found by a note."""

    def __init__(self, lab: Lab, order: Order) -> None:
        """Goes on with the unfinished one, if there is one."""
        self._lab, self._runs, self.order = lab, lab.store.runs, order
        earlier = unfinished(lab)
        about = {"agent": lab.agent_name, "base": lab.base, "arguments": {}}
        self.id = earlier.id if earlier else self._runs.begin(COMMAND, about)
        self._runs.note(self.id, COMMAND, order.model_dump(mode="json"))
        self._runs.update(self.id, "running")

    def begin(self, command: str) -> None:
        """The next run is one of its steps, if it is of this command."""
        self._runs.note(self.id, _BEGUN, {"command": command, "run": self._runs.all()[-1].id + 1})

    def steps(self) -> list[RunRecord]:
        return steps(self._lab, self.id)

    def mark_done(self, step: str) -> None:
        self._runs.note(self.id, _DONE, {"step": step})

    def is_done(self, step: str) -> bool:
        return {"step": step} in self._notes(_DONE)

    def spent(self) -> Spend:
        parts = [self._runs.spend(run.id) for run in self.steps()]
        return Spend(**{name: sum(getattr(part, name) for part in parts) for name in Spend.model_fields})

    def end(self, finished: bool) -> None:
        self._runs.update(self.id, "finished" if finished else "stopped")

    def _notes(self, kind: str) -> list[dict[str, Any]]:
        return [note.record for note in self._runs.notes(kind) if note.run_id == self.id]


def unfinished(lab: Lab) -> RunRecord | None:
    """The last `improve`, if it has not ended and was for this agent."""
    last = next((run for run in reversed(lab.store.runs.all()) if run.command == COMMAND), None)
    return last if last and last.status != "finished" and last.arguments["agent"] == lab.agent_name else None


def steps(lab: Lab, improve: int) -> list[RunRecord]:
    """The runs that an `improve` started."""
    notes = (note.record for note in lab.store.runs.notes(_BEGUN) if note.run_id == improve)
    begun = {(note["run"], note["command"]) for note in notes}
    return [run for run in lab.store.runs.all() if (run.id, run.command) in begun]


def order_of(lab: Lab, arms: Sequence[str], questions: int | None, yes: bool, given: Limits) -> Order:
    """Each choice as it is given, or else as the unfinished `improve` has it, or else its default."""
    if unfinished(lab):
        earlier = Order(**lab.store.runs.notes(COMMAND)[-1].record)
    else:
        run = lab.config.run
        earlier = Order(
            arms=("E",),
            questions=DEFAULT_QUESTIONS,
            budget=min(run.budget or DEFAULT_BUDGET, DEFAULT_BUDGET),
            max_attempts=run.max_attempts,
            seed=0,
        )
    chosen = {"arms": tuple(arms), "questions": questions, "yes": yes, **given.model_dump()}
    return earlier.model_copy(update={name: value for name, value in chosen.items() if value})
