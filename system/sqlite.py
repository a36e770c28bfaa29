"""Reading all of an SQLite file from its bytes."""

import sqlite3
from contextlib import closing, suppress
from typing import NamedTuple


class Table(NamedTuple):
    columns: tuple[str, ...]
    rows: list[tuple[object, ...]]
    rowids: list[int]
    """Of each row. A table without rowids has none."""


class Database(NamedTuple):
    schema: dict[str, str]
    """The SQL that makes each table, index, view and trigger, and that sets the file's version."""
    tables: dict[str, Table]


def read(data: bytes) -> Database | None:
    """None if it is no database. A virtual table is left out, since other tables hold its data."""
    if not data.startswith(b"SQLite format 3\0"):
        return None
    with suppress(sqlite3.Error), closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(data[:18] + b"\1\1" + data[20:])  # memory has no write-ahead log
        db.text_factory = lambda text: text.decode(errors="backslashreplace")
        objects = db.execute("select name, sql, type = 'table' and rootpage from sqlite_master order by name")
        listed = objects.fetchall()
        schema = {name: sql for name, sql, _ in listed if sql}
        for pragma in ("pragma user_version", "pragma application_id"):
            if value := db.execute(pragma).fetchone()[0]:
                schema[pragma] = f"{pragma} = {value}"
        if data[18] == 2:
            schema["pragma journal_mode"] = "pragma journal_mode = wal"
        return Database(schema, {name: _table(db, name) for name, _, stored in listed if stored})
    return None


def _table(db: sqlite3.Connection, name: str) -> Table:
    table = '"{}"'.format(name.replace('"', '""'))
    try:
        found = db.execute(f"select _rowid_, * from {table} order by 1")
    except sqlite3.OperationalError:
        found = db.execute(f"select null, * from {table}")
    columns, rows = tuple(column[0] for column in found.description[1:]), found.fetchall()
    return Table(columns, [row[1:] for row in rows], [row[0] for row in rows if row[0] is not None])
