"""Setting up a replay: both builds, the help, the commands that it lists, and the bank's own commands."""

import functools
import re
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import compress

from tooltrial.evaluator import grade, help_pages, labels
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.labels.data import Data
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.experiments.candidate import listed_calls
from tooltrial.experiments.lab import Lab
from tooltrial.model.attempt import Attempt
from tooltrial.model.base import digest
from tooltrial.model.call import Call
from tooltrial.model.errors import BuildError
from tooltrial.model.replay import Replay
from tooltrial.router.replay import Side, Sides, Terms, helps, replay, sees_the_same
from tooltrial.router.replay.excerpts import excerpt
from tooltrial.router.replay.sides import Argv, identity
from tooltrial.router.replay.values import Values
from tooltrial.system import places, snapshots

SECONDS, LISTED_SECONDS = 120, 15
"""What a call may take, and one that we made up."""
_BINARY = re.compile(rb"[\x00-\x06\x0e-\x1a]")


@dataclass
class _Kept:
    """What is known of a commit, from one candidate to the next."""

    runs: dict[object, Call] = field(default_factory=dict)
    pages: Mapping[Argv, Page] | None = None
    listed: Mapping[Argv, Call | None] | None = None


@functools.lru_cache(maxsize=4)
def _kept(content: str, conditions: str) -> _Kept:
    return _Kept()


def of_commit(
    lab: Lab, commit: str, target: str | None = None, changes_stdout: bool = False, run_anyway: bool = False
) -> Replay:
    """The baseline on a commit, held to the contract. With no target, no result is foregone."""
    baseline = lab.store.attempts.load([summary.id for summary in lab.baseline()])
    with opened(lab, lab.base, commit) as both:
        values = _values(lab, baseline)
        listed = _listed(lab, both, values)
        terms = Terms(
            target=target,
            declared=changes_stdout,
            run_anyway=run_anyway,
            skill_changed=both.skill_changed,
            questions={question.id: question.question for question in lab.bank},
            pages=both.pages,
            listed=[call for call in listed.values() if call],
            bank_changes=list(_bank_changes(lab, both, baseline).values()),
            values=values,
        )
        found = replay(baseline, both.sides, terms)
    made = [call.argv for attempt in baseline for call in attempt.calls if call.exit_code == 0]
    missed = [
        f"`{lab.config.tool.line(words)}`"
        for words, call in listed.items()
        if not (call or both.base.read_only(words) or any(argv[: len(words)] == words for argv in made))
    ]
    unseen = (f"The replay does not cover {', '.join(missed)}: it found no call that works on the base.",)
    return found.model_copy(update={"warnings": found.warnings + unseen * bool(missed)})


def unchanged(lab: Lab, attempts: Sequence[Attempt], made_on: str, commit: str) -> set[int]:
    """The attempts whose calls, labels, true answer, help and skill are the same on another commit."""
    with suppress(BuildError), opened(lab, made_on, commit) as both:
        if both.skill_changed:
            return set()
        same = sees_the_same(attempts, both.sides, both.pages)
        other_answers = _bank_changes(lab, both, same) if same else {}

        def labelled_alike(attempt: Attempt) -> bool:
            again = both.sides.candidate.label(attempt.calls, lab.question(attempt.question).question)
            return [call.label.name for call in again] == [call.label.name for call in attempt.calls]

        same = [attempt for attempt in same if attempt.question not in other_answers]
        return {attempt.id for attempt in compress(same, both.sides.each(labelled_alike, same))}
    return set()


@dataclass(frozen=True)
class Builds:
    """Two commits, built and ready to be compared."""

    base: Bench
    tried: Bench
    sides: Sides
    kept: _Kept

    @property
    def skill_changed(self) -> bool:
        return self.base.build.skill != self.tried.build.skill

    @property
    def help(self) -> Mapping[Argv, Page]:
        """The base's, by subcommand."""
        if self.kept.pages is None:
            pages = help_pages.read(self.base)
            self.kept.pages = {tuple(command.split()): page for command, page in pages.items() if page}
        return self.kept.pages

    @property
    def pages(self) -> list[Call]:
        return [self.known(page.call) for page in self.help.values()]

    def known(self, call: Call) -> Call:
        """A call that the base made in the fixture, in a form that any bench can make again."""
        again = call.model_copy(update={"stdin": "", "before": snapshots.name(self.base.start)})
        self.kept.runs.setdefault(identity(again), again)
        return again


@contextmanager
def opened(lab: Lab, base_commit: str, commit: str) -> Iterator[Builds]:
    with (
        lab.bench(base_commit) as base,
        lab.bench(commit) as tried,
        ThreadPoolExecutor(lab.config.run.concurrency) as pool,
    ):
        # One backend for both sides, so that its ids and address are no difference between them.
        tried.backend = base.backend
        kept = _kept(lab.content(base_commit), lab.conditions)
        sides = Sides(
            base=_side(base, base),
            candidate=_side(tried, base),
            recheck=lambda old, new, question: labels.recheck(old, new, question, base, tried),
            line=lab.config.tool.line,
            each=pool.map,
            kept=kept.runs,
        )
        yield Builds(base, tried, sides, kept)


def _side(bench: Bench, base: Bench) -> Side:
    def files(name: str) -> dict[str, str]:
        return {
            part: text
            for path, data in snapshots.files(bench.snapshot(name) or b"").items()
            if not any(fnmatchcase(path, glob) for glob in bench.config.labels.ignore)
            for part, text in _readable(path, data).items()
        }

    return Side(
        run=lambda call: bench.run(call.argv, call, seconds=SECONDS),
        label=lambda calls, question: labels.label_calls(calls, question, bench, base),
        files=files,
    )


def _readable(path: str, data: bytes) -> dict[str, str]:
    """A file as text. An SQLite database is its tables, since the same rows can be stored in many ways."""
    if data.startswith(b"SQLite format 3\0"):
        with suppress(sqlite3.Error), closing(sqlite3.connect(":memory:")) as db:
            db.deserialize(data[:18] + b"\1\1" + data[20:])  # memory has no write-ahead log
            schema = db.execute("select type, name, sql from sqlite_master order by name").fetchall()
            texts = {path: "\n".join(sql or "" for _, _, sql in schema)}
            for name in (name for kind, name, _ in schema if kind == "table"):
                rows = db.execute('select * from "{}"'.format(name.replace('"', '""')))
                table = [[column[0] for column in rows.description], *rows]
                texts[f"{path}/{name}"] = "\n".join("\t".join(map(str, row)) for row in table)
            return texts
    if _BINARY.search(data):  # where a time is packed in, no part of it is the same twice
        size = float(f"{len(data):.2g}")
        return {path: f"binary, about {size:.0f} bytes, checksum {zlib.crc32(data)}"}
    return {path: data.decode(errors="backslashreplace")}


def _values(lab: Lab, baseline: Sequence[Attempt]) -> Values:
    files = {
        path: data for path, data in snapshots.files(lab.fixture).items() if not path.startswith(".git/")
    }
    outputs = {
        f"output {digest(call.argv)}": call.stdout.encode()
        for attempt in baseline
        for call in attempt.calls
        if call.exit_code == 0 and not helps.describes(call.argv)
    }
    return Values(Data(files | outputs).records, files)


def _listed(lab: Lab, both: Builds, values: Values) -> Mapping[Argv, Call | None]:
    """Only a fixture makes it safe to run a command that no agent chose."""
    if lab.config.kind != "fixture":
        return {}
    if both.kept.listed is None:
        base = both.base

        def working(words: Argv) -> Call | None:
            command = listed_calls.ListedCommand(words, both.help[words], base.read_only(words))
            call = listed_calls.working(command, values, lambda argv: base.run(argv, seconds=LISTED_SECONDS))
            return call and both.known(call)

        leaves = [words for words, page in both.help.items() if not page.commands]
        both.kept.listed = dict(zip(leaves, both.sides.each(working, leaves), strict=True))
    return both.kept.listed


def _bank_changes(lab: Lab, both: Builds, baseline: Sequence[Attempt]) -> dict[str, str]:
    """By question. References run in the fixture, and checks in each folder that an attempt left."""
    start = snapshots.name(lab.fixture)
    asked = [lab.question(id_) for id_ in dict.fromkeys(attempt.question for attempt in baseline)]
    calls = [Call(argv=("reference", q.id, q.reference), before=start) for q in asked if q.reference]
    calls += [
        Call(argv=("check", attempt.question, check), before=attempt.after)
        for attempt in baseline
        if (check := lab.question(attempt.question).check) and attempt.after and not lab.config.backend
    ]
    examiners = replace(
        both.sides,
        base=replace(both.sides.base, run=functools.partial(_examine, both.base)),
        candidate=replace(both.sides.candidate, run=functools.partial(_examine, both.tried)),
    )
    found = {}
    for old, new, parts, _ in examiners.compare_all(calls).values():
        if old and new and parts:
            kind, question, _ = old.argv
            now, was = (" ".join(excerpt(parts, *two, {}, {}).split()) for two in ((new, old), (old, new)))
            found[question] = f"The {kind} of question {question} gives another result: {now}; it was {was}."
    return found


def _examine(bench: Bench, call: Call) -> Call | None:
    """A reference's result is what it prints, and a check's is whether it passes."""
    kind, _, command = call.argv
    if (folder := bench.snapshot(call.before)) is None:
        return None
    with bench.open(folder, examiner=True) as recorder:
        ran = grade.examine(places.fill(command, bench.config, shell=True), recorder)
    return Call(argv=call.argv, exit_code=int(not ran.ok), stdout=ran.stdout if kind == "reference" else "")
