"""Storing runs, what they spent, and their notes."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Engine, Table, func, select

from tooltrial.model.results import Note, RunRecord, RunStatus, Spend
from tooltrial.storage.tables import attempts, charges, notes, runs


class Runs:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def begin(self, command: str, arguments: Mapping[str, Any]) -> int:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        return self._add(runs, command=command, arguments=arguments, status="running", started=now)

    def update(self, run: int, status: RunStatus, link: str | None = None) -> None:
        with self._engine.begin() as db:
            link_now = func.coalesce(link, runs.c.link)
            db.execute(runs.update().where(runs.c.id == run).values(status=status, link=link_now))

    def all(self) -> list[RunRecord]:
        with self._engine.connect() as db:
            return [RunRecord(**row) for row in db.execute(select(runs).order_by(runs.c.id)).mappings()]

    def charge(self, run: int, purpose: str, cost: float | None, arm: str | None = None) -> None:
        """Record money spent on something other than an attempt. None is an unknown price."""
        self._add(charges, run_id=run, arm=arm, purpose=purpose, cost=cost)

    def meter(self, run: int, purpose: str, cost: float, arm: str | None = None) -> None:
        """Record a charge that is still growing, in place of the last one with this purpose."""
        with self._engine.begin() as db:
            db.execute(charges.delete().where(charges.c.purpose == purpose))
            db.execute(charges.insert(), {"run_id": run, "arm": arm, "purpose": purpose, "cost": cost})

    def spend(self, run: int | None = None, arm: str | None = None) -> Spend:
        """The sum of all that is stored. An attempt that the provider cut off counts only as money."""

        def totals(table: Table, counted: Any, unpriced: Any) -> Any:
            query = select(
                counted, func.total(table.c.cost), func.count().filter(table.c.cost.is_(None), unpriced)
            )
            query = query.where(run is None or table.c.run_id == run, arm is None or table.c.arm == arm)  # type: ignore[arg-type]
            with self._engine.connect() as db:
                return db.execute(query).one()

        made, cost, unpriced = totals(attempts, func.count(attempts.c.key), attempts.c.key.is_not(None))
        _, other_cost, other_unpriced = totals(charges, func.count(), True)
        return Spend(attempts=made, known_cost=cost + other_cost, unpriced=unpriced + other_unpriced)

    def most_expensive(self, agent: str) -> float | None:
        """The most that one of an agent's attempts has cost."""
        query = select(func.max(attempts.c.cost)).where(
            attempts.c.agent == agent, attempts.c.key.is_not(None)
        )
        with self._engine.connect() as db:
            cost: float | None = db.scalar(query)
            return cost

    def note(self, run: int, kind: str, record: Mapping[str, Any], arm: str | None = None) -> int:
        return self._add(notes, run_id=run, arm=arm, kind=kind, record=record)

    def notes(self, kind: str | None = None) -> list[Note]:
        query = select(notes).order_by(notes.c.id)
        with self._engine.connect() as db:
            rows = db.execute(query.where(notes.c.kind == kind) if kind else query).mappings()
            return [Note(**row) for row in rows]

    def _add(self, table: Table, **row: Any) -> int:
        with self._engine.begin() as db:
            return int(db.execute(table.insert().returning(table.c.id), row).scalar_one())
