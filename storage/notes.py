"""Storing what a run found, other than attempts and verdicts. Each note is a value of a known type."""

from typing import Generic, NamedTuple, TypeVar

from sqlalchemy import Engine, select

from tooltrial.model.arm import ArmRow, Finding, Frontier, Handled, Plan, Recalled
from tooltrial.model.base import Frozen
from tooltrial.model.carried import CarriedAttempts, CarriedVerdict
from tooltrial.model.experiment import Merge
from tooltrial.model.fix import Fix
from tooltrial.model.investigation import Investigation, Judgement
from tooltrial.model.learnt import Learnt
from tooltrial.model.results import Validated
from tooltrial.model.trap import Trap
from tooltrial.storage.tables import notes

T = TypeVar("T", bound=Frozen)

KINDS: dict[type[Frozen], str] = {
    ArmRow: "arm",
    CarriedAttempts: "carried-attempts",
    CarriedVerdict: "carried-verdict",
    Finding: "finding",
    Fix: "fix",
    Frontier: "frontier",
    Handled: "handled",
    Investigation: "investigation",
    Judgement: "judgement",
    Learnt: "learnt",
    Merge: "validation",
    Plan: "plan",
    Recalled: "journal",
    Trap: "trap",
    Validated: "validated",
}
"""The name that each type is stored under."""


class Note(NamedTuple, Generic[T]):
    id: int
    run: int
    arm: str | None
    value: T


class Notes:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def add(self, run: int, value: Frozen, arm: str | None = None) -> int:
        row = {"run_id": run, "arm": arm, "kind": KINDS[type(value)], "record": value.model_dump(mode="json")}
        with self._engine.begin() as db:
            return int(db.execute(notes.insert().returning(notes.c.id), row).scalar_one())

    def of(self, kind: type[T]) -> list[Note[T]]:
        """The oldest first."""
        query = select(notes).where(notes.c.kind == KINDS[kind]).order_by(notes.c.id)
        with self._engine.connect() as db:
            return [Note(row.id, row.run_id, row.arm, kind(**row.record)) for row in db.execute(query)]

    def values(self, kind: type[T]) -> list[T]:
        return [note.value for note in self.of(kind)]
