"""Opening a study's database, at the newest format."""

import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, inspect

from tooltrial.model.errors import Stopped, TooltrialError
from tooltrial.system import disk

FORMAT = "0002"
"""The newest migration. Knowing it spares most commands the time to import Alembic."""
MIGRATIONS = Path(__file__).with_name("migrations")


def open_database(path: Path) -> Engine:
    path.parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 60})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("pragma journal_mode = wal")
        connection.execute("pragma foreign_keys = on")

    @event.listens_for(engine, "handle_error")
    def explain(context: Any) -> None:
        cause = context.original_exception
        code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_FULL:
            raise disk.Full.at(path)
        if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
            disk.require_room(path.parent)
        if code == sqlite3.SQLITE_IOERR:
            raise Stopped(f"{path} cannot be written: {cause}. Check the disk, then run `tooltrial resume`.")

    try:
        with engine.connect() as connection:
            if _format(connection) != FORMAT:
                _migrate(connection, path)
    except exc.DatabaseError as error:
        raise TooltrialError(
            f"{path} cannot be opened: {error.orig}. Restore it, or move it aside."
        ) from None
    return engine


def _format(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("select version_num from alembic_version").scalar()


def _migrate(connection: Connection, path: Path) -> None:
    from alembic import command
    from alembic.config import Config

    connection.exec_driver_sql("begin immediate")  # all of a migration or none, and one at a time
    if (found := _format(connection) or "") > FORMAT:
        raise TooltrialError(
            f"{path} has format {found}, from a newer tooltrial; this one reads up to {FORMAT}. "
            "Upgrade tooltrial."
        )
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
    connection.commit()
