"""Reading results: the status, reports, rows and exports."""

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
from tooltrial.model.listing import AttemptDetail, AttemptFilter, AttemptList, ShownGrade, Side
from tooltrial.model.results import Detail, Status
from tooltrial.model.sharing import ExportKind, Ledger, Row, Table, Written
from tooltrial.operations.base import StudyBase
from tooltrial.reports import exports, rows
from tooltrial.reports.ledger import ledger


class ReportMethods(StudyBase):
    def status(self) -> Status:
        lab = self._lab()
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

    def experiment(self, id: int) -> Detail:
        """An experiment, with its pairs and its diff."""
        return results.detail(self._lab(), id)

    def attempt(self, id: int) -> AttemptDetail:
        """An attempt, with its calls and their labels."""
        lab = self._lab()
        if not (found := lab.store.attempts.load([id])):
            raise TooltrialError(f"There is no attempt {id}. `tooltrial show attempts` lists them.")
        asked, program = listing.asked(lab, found[0].question), lab.config.tool.line(())
        return AttemptDetail(**dict(found[0]), asked=asked, program=program)

    def attempts(
        self,
        *,
        label: str | None = None,
        question: str | None = None,
        grade: ShownGrade | None = None,
        side: Side | None = None,
        experiment: int | None = None,
        search: str | None = None,
        limit: int | None = None,
    ) -> AttemptList:
        """The attempts that meet every filter given, oldest first. None is on a sealed question."""
        lab = self._lab()
        for value, choices, what in ((grade, ShownGrade, "grade"), (side, Side, "side")):
            if value is not None:
                _choose(value, choices, what)
        if experiment is not None:
            results.record(lab, experiment)
        wanted = AttemptFilter(
            label=label, question=question, grade=grade, side=side, experiment=experiment, search=search
        )
        found = listing.find(lab, wanted)
        return AttemptList(attempts=tuple(found[:limit]), shown=len(found[:limit]), total=len(found))

    def report(self, out: str | Path | None = None) -> Written:
        """Write the HTML report: one file that works offline. By default it is `.tooltrial/report.html`."""
        from tooltrial.reports.page import page  # matplotlib is slow to import

        lab = self._lab()
        path = _destination(out, lab.config.state / "report.html")
        with _writing(path) as file:
            findings, listed = report_data.gather(lab, self.status()), listing.rows(lab)
            file.writelines(page(findings, listed, listing.documents(lab, listed)))
        return Written(kind="html", path=str(path))

    def markdown(self, experiment: int | None = None) -> str:
        """Markdown for a pull request, on the whole study or on one experiment."""
        from tooltrial.reports.markdown import markdown

        lab = self._lab()
        only = None if experiment is None else results.comparison(lab, results.record(lab, experiment))
        return markdown(report_data.gather(lab, self.status()), only)

    def ledger(self) -> Ledger:
        """The paper's principles and the study's own, each with a status computed from the experiments."""
        return ledger(report_data.gather(self._lab(), self.status()))

    def rows(self, table: Table = "attempts") -> list[Row]:
        """Flat rows for a data frame, as in `pandas.DataFrame(study.rows("pairs"))`."""
        return list(self._rows(self._lab(), table))

    def export(
        self, kind: ExportKind, out: str | Path | None = None, *, table: Table | None = None
    ) -> Written:
        """Write a table as `csv` or `jsonl`, the attempts as `record-v2` or `atif`, or a `bundle`.

        By default it goes under `.tooltrial/exports`, and the table is `attempts`.
        """
        _choose(kind, ExportKind, "kind of export")
        lab = self._lab()
        folder = lab.config.state / "exports"
        if kind in ("csv", "jsonl"):
            table = table or "attempts"
            made = self._rows(lab, table)
            return _table(lab, table, made, kind, _destination(out, folder / f"{table}.{kind}"))
        if table:
            raise TooltrialError(
                f"A {kind} export has no tables. Leave out the table, or export csv or jsonl."
            )
        if kind == "bundle":
            path = _destination(out, folder / "bundle.zip")
            path.parent.mkdir(parents=True, exist_ok=True)
            return Written(kind=kind, path=str(bundle.write(lab, path)))
        return _documents(lab, kind, Path(out).expanduser().resolve() if out else folder / kind)

    def unpack(self, file: str | Path) -> None:
        """Fill this study's empty folder from a bundle. A bundle holds code, so it must be one you trust."""
        self.folder = bundle.unpack(Path(file), self.folder)

    def _rows(self, lab: Lab, table: Table) -> Iterator[Row]:
        _choose(table, Table, "table")
        if table in ("attempts", "calls"):
            return (rows.attempts if table == "attempts" else rows.calls)(report_data.stored(lab))
        make = {"pairs": rows.pairs, "experiments": rows.experiments, "principles": rows.principles}[table]
        return make(report_data.gather(lab, self.status()))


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


def _choose(value: str, choices: object, what: str) -> None:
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
