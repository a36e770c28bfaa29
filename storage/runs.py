"""Storing runs, and what they spent."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Engine, Table, func, select
from sqlalchemy.dialects.sqlite import insert

from tooltrial.model.results import Limits, RunRecord, RunStatus, Spend
from tooltrial.model.spending import Charge
from tooltrial.storage.tables import attempts, charges, runs

_LATEST = 200


class Runs:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def begin(
        self,
        command: str,
        arguments: Mapping[str, Any],
        limits: Limits | None = None,
        parent: int | None = None,
    ) -> int:
        row = {"started": datetime.now(UTC).isoformat(timespec="seconds"), "parent_id": parent}
        row |= limits.model_dump(exclude={"seed"}) if limits else {}
        return self._add(runs, command=command, arguments=arguments, status="running", **row)

    def update(self, run: int, status: RunStatus, link: str | None = None) -> None:
        self._set(run, status=status, link=func.coalesce(link, runs.c.link))

    def limit(self, run: int, limits: Limits) -> None:
        """Give a run other limits, from the next time that it is opened."""
        self._set(run, budget=limits.budget, max_attempts=limits.max_attempts)

    def stopped_by(self, run: int, limit: str | None) -> None:
        self._set(run, stopped_by=limit)

    def lineage(self, run: int) -> list[RunRecord]:
        """A run, the one that it is a step of, and so on."""
        with self._engine.connect() as db:
            found = RunRecord(**db.execute(select(runs).where(runs.c.id == run)).mappings().one())
        return [found, *(self.lineage(found.parent_id) if found.parent_id else ())]

    def all(self) -> list[RunRecord]:
        with self._engine.connect() as db:
            return [RunRecord(**row) for row in db.execute(select(runs).order_by(runs.c.id)).mappings()]

    def charge(self, run: int, charge: Charge, arm: str | None = None) -> None:
        """Store a request, in place of what was known of it before."""
        row = insert(charges).values(run_id=run, arm=arm, **dict(charge))
        known = {"cost": charge.cost, "answered": charge.answered}
        with self._engine.begin() as db:
            db.execute(row.on_conflict_do_update(["conversation", "position"], set_=known))

    def spend(self, run: int | None = None, arm: str | None = None) -> Spend:
        """The ledger's sum: of a run with its steps, or of all. A void attempt counts only as money."""
        family = select(runs.c.id).where(runs.c.id == run).cte(recursive=True)
        family = family.union(select(runs.c.id).where(runs.c.parent_id == family.c.id))

        def totals(table: Table, *columns: Any) -> Any:
            query = select(*columns).where(table.c.run_id.in_(select(family))) if run else select(*columns)
            with self._engine.connect() as db:
                return db.execute(query.where(table.c.arm == arm) if arm else query).one()

        (made,) = totals(attempts, func.count(attempts.c.key))
        counts = (func.count().filter(which) for which in (charges.c.cost.is_(None), ~charges.c.answered))
        cost, unpriced, unanswered = totals(charges, func.total(charges.c.cost), *counts)
        return Spend(attempts=made, known_cost=cost, unpriced=unpriced, unanswered=unanswered)

    def attempt_costs(self, agent: str) -> list[float]:
        """What an agent's latest attempts cost, where that is known."""
        query = select(attempts.c.cost).where(
            attempts.c.agent == agent, attempts.c.key.is_not(None), attempts.c.cost.is_not(None)
        )
        with self._engine.connect() as db:
            return list(db.scalars(query.order_by(attempts.c.id.desc()).limit(_LATEST)))

    def conversation_costs(self, role: str, model: str | None) -> list[float]:
        """What a model's latest conversations in a role cost, where that is known."""
        cost = func.total(charges.c.cost)
        query = (
            select(cost).filter_by(role=role, model=model).group_by(charges.c.conversation).having(cost > 0)
        )
        with self._engine.connect() as db:
            return list(db.scalars(query.order_by(func.max(charges.c.id).desc()).limit(_LATEST)))

    def _set(self, run: int, **values: Any) -> None:
        with self._engine.begin() as db:
            db.execute(runs.update().where(runs.c.id == run).values(**values))

    def _add(self, table: Table, **row: Any) -> int:
        with self._engine.begin() as db:
            return int(db.execute(table.insert().returning(table.c.id), row).scalar_one())
