"""Traps, the ledger, and one verdict rule."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Record = dict[str, Any]


def upgrade() -> None:
    _rewrite("experiments", _one_rule)
    _rewrite("notes", _conflicts_are_left_out, kind="validated")
    _rewrite("notes", lambda record: {"stand_ins": record}, kind="carried-attempts")
    _rewrite("notes", _checks_have_a_fix, kind="journal")


def _rewrite(name: str, change: Callable[[Record], Record], **where: str) -> None:
    """Change the `record` of a table's rows."""
    table = sa.table(name, sa.column("rowid"), sa.column("record", sa.JSON), *map(sa.column, where))
    db = op.get_bind()
    for row in db.execute(sa.select(table).filter_by(**where)).all():
        db.execute(table.update().filter_by(rowid=row.rowid).values(record=change(row.record)))


def _one_rule(record: Record) -> Record:
    """A design with no `measure` was made for an earlier rule. Its stored verdicts stay as they are."""
    if (design := record["experiment"]["design"]) and not design.pop("measure", None):
        design["by_benefit"] = design["method"] == "forks" or design["target"] == "effort"
        if design["route"] != "routed":
            design["least"] = len(design["sites"])
    return record


def _conflicts_are_left_out(record: Record) -> Record:
    reasons = {name: f"It conflicts in {', '.join(paths)}." for name, paths in record["conflicts"].items()}
    return record | {"left_out": reasons | record.get("left_out", {})}


def _checks_have_a_fix(record: Record) -> Record:
    for check in record["answer"] if isinstance(record["answer"], list) else ():
        if isinstance(check, dict):
            check["fix"] = check.pop("mend")
    return record
