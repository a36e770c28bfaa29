"""The status, the report and the exports, and writing them safely."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, get_args

from tooltrial.experiments import versus
from tooltrial.experiments.candidate import results
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.reading import bundle, listing, report_data
from tooltrial.experiments.running import lock
from tooltrial.model.errors import TooltrialError
from tooltrial.model.results import (
    Status,
)
from tooltrial.model.sharing import ExportKind, Row, Table, Written
from tooltrial.reports import exports, rows


def status(lab: Lab) -> Status:
    stored = lab.store.attempts.entries()
    entries = lab.baseline_entries(stored)
    planned = max(len(entries), len(lab.bank) * lab.config.run.repeats)
    return Status(
        tool=lab.config.tool.name,
        baseline=lab.describe(entries, planned) if entries else None,
        experiments=tuple(results.comparisons(lab)),
        validation=results.last_validation(lab),
        versus=tuple(found for way in lab.config.ways if (found := versus.result(lab, way)).pairs),
        spend=lab.store.runs.spend(),
        stale=sum(lab.is_stale(entry) for entry in stored if entry.evaluator),
        interrupted=None if lock.busy(lab) else lock.interrupted(lab),
    )


def table_rows(lab: Lab, table: Table) -> Iterator[Row]:
    choose(table, Table, "table")
    if table in ("attempts", "calls"):
        return (rows.attempts if table == "attempts" else rows.calls)(report_data.stored(lab))
    make = {"pairs": rows.pairs, "experiments": rows.experiments, "principles": rows.principles}[table]
    return make(report_data.gather(lab, status(lab)))


def report(lab: Lab, out: str | Path | None) -> Written:
    from tooltrial.reports.page import page  # matplotlib is slow to import

    path = _destination(out, lab.config.state / "report.html")
    with _writing(path) as file:
        findings, listed = report_data.gather(lab, status(lab)), listing.rows(lab)
        file.writelines(page(findings, listed, listing.documents(lab, listed)))
    return Written(kind="html", path=str(path))


def export(lab: Lab, kind: ExportKind, out: str | Path | None, table: Table | None) -> Written:
    choose(kind, ExportKind, "kind of export")
    folder = lab.config.state / "exports"
    if kind in ("csv", "jsonl"):
        table = table or "attempts"
        made = table_rows(lab, table)
        return _table(lab, table, made, kind, _destination(out, folder / f"{table}.{kind}"))
    if table:
        raise TooltrialError(f"A {kind} export has no tables. Leave out the table, or export csv or jsonl.")
    if kind == "bundle":
        path = _destination(out, folder / "bundle.zip")
        path.parent.mkdir(parents=True, exist_ok=True)
        return Written(kind=kind, path=str(bundle.write(lab, path)))
    return _documents(lab, kind, Path(out).expanduser().resolve() if out else folder / kind)


def _table(lab: Lab, table: Table, made: Iterator[Row], kind: str, path: Path) -> Written:
    with _writing(path) as file:
        count = (
            exports.write_csv(made, rows.COLUMNS[table], file)
            if kind == "csv"
            else exports.write_jsonl(made, file)
        )
    sealed = table == "calls" and len(lab.bank) < len(lab.questions)
    note = "Calls on sealed questions are left out." if sealed else ""
    return Written(
        kind=kind, path=str(path), count=count, note=note if count else f"The study has no {table} yet."
    )


def _documents(lab: Lab, kind: str, folder: Path) -> Written:
    if folder.exists() and not folder.is_dir():
        raise TooltrialError(f"{folder} is a file, and a {kind} export is a folder. Name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    open_ = (each for each in report_data.stored(lab) if not each.sealed)
    count = 0
    for name, document in (exports.trajectories if kind == "atif" else exports.records)(open_):
        with _writing(folder / name) as file:
            file.write(json.dumps(document, indent=1))
        count += 1
    note = "Attempts on sealed questions are left out." if len(lab.bank) < len(lab.questions) else ""
    return Written(
        kind=kind, path=str(folder), count=count, note=note if count else "The study has no attempts yet."
    )


def choose(value: str, choices: object, what: str) -> None:
    if value not in get_args(choices):
        raise TooltrialError(f"{value!r} is no {what}. Choose from: {', '.join(get_args(choices))}.")


def _destination(out: str | Path | None, default: Path) -> Path:
    """A folder gets the default name. A slip of the hand must not cost the user a file of another type."""
    path = Path(out).expanduser().resolve() if out else default
    if path.is_dir():
        return path / default.name
    if path.exists() and path.suffix.lower() != default.suffix:
        raise TooltrialError(f"{path} exists, and is no {default.suffix} file. Name another, or remove it.")
    return path


@contextmanager
def _writing(path: Path) -> Iterator[TextIO]:
    """The file that was there stays until the new one is whole."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The mark tells a spreadsheet that the text is UTF-8.
        file = partial.open("w", encoding="utf-8-sig" if path.suffix == ".csv" else "utf-8", newline="")
    except OSError as error:
        raise TooltrialError(f"{path} cannot be written: {error.strerror}. Name another place.") from None
    try:
        with file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
