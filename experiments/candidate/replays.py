"""Two commits, built and ready to be compared, with what is kept of them from one command to the next."""

import base64
import datetime
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from tooltrial.evaluator import grade, help_pages
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.experiments.candidate import logs
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running.lock import Report
from tooltrial.model.base import Frozen
from tooltrial.model.call import Call
from tooltrial.model.results import Progress
from tooltrial.model.version import VERSION
from tooltrial.router.replay import helps, results
from tooltrial.router.replay.results import Result
from tooltrial.router.replay.sides import Argv, BothSides, Sides, identity
from tooltrial.system import places, snapshots
from tooltrial.system.kept import Kept
from tooltrial.system.workspace import remove

T = TypeVar("T")
U = TypeVar("U")
SECONDS, MADE_UP_SECONDS = 120, 30
"""What a call may take, and one that we made up."""


class Script(Frozen):
    """The calls that a shell command made on the base."""

    calls: tuple[Call, ...]
    snapshots: dict[str, str]
    """Those that they began with, in base64."""
    whole: bool
    """The command ended, and none of its calls was refused."""


class Builds:
    def __init__(self, lab: Lab, base: Bench, tried: Bench, kept: Path, report: Report) -> None:
        self.lab, self.base, self.tried, self._report = lab, base, tried, report
        self.start = Call(argv=(), before=snapshots.name(base.start))
        """The place of a call in the fixture."""
        conditions = (VERSION, lab.config.tool, lab.evaluator, self.start.before, lab.data_version)
        old, new = (lab.content(bench.build.commit) for bench in (base, tried))
        self.of_base, self.of_tried = Kept(kept, conditions, old), Kept(kept, conditions, new)
        self.of_both = Kept(kept, conditions, old, new)
        self.sides = Sides(partial(self.run, base), partial(self.run, tried), self.of_base, self.of_both)

    def run(self, bench: Bench, call: Call, seconds: float = SECONDS) -> Result | None:
        bench = bench.borrowing(self.base)
        if (made := bench.run(call.argv, call, seconds=seconds)) is None:
            return None
        if made.cut_off and bench.build is self.base.build:
            return None
        made.require_answers()
        ignored = bench.config.labels.ignore
        return results.of(made, bench.snapshot(made.before), bench.snapshot(made.after), ignored, self.logs)

    def each(self, work: Callable[[T], U], items: Iterable[T], title: str = "") -> list[U]:
        """In parallel. With a title, the progress is shown."""
        items, done = list(items), []
        pool = ThreadPoolExecutor(max(self.lab.config.run.concurrency, os.cpu_count() or 1))
        try:
            for result in pool.map(work, items):
                done.append(result)
                if title:
                    self._report(Progress(title=title, done=len(done), total=len(items)))
        finally:
            pool.shutdown(cancel_futures=True)
        return done

    def compare_all(self, calls: Iterable[Call], title: str = "") -> dict[object, BothSides]:
        """By `identity`."""
        distinct = {identity(call): call for call in calls}
        return dict(zip(distinct, self.each(self.sides.compare, distinct.values(), title), strict=True))

    def calls_of(self, command: str) -> tuple[Call, ...]:
        """Those that a shell command makes and ends on the base. Each can then be replayed alone."""
        return self.script(command).calls

    def script(self, command: str, seconds: float = SECONDS) -> Script:
        def make() -> Script:
            with self.base.open(self.base.start) as recorder:
                ran = grade.examine(recorder.local(command), recorder, self.base.start, seconds)
                calls = recorder.calls(command)
            names = {call.before for call in calls if call.before} - {self.start.before}
            held = {name: base64.b64encode(recorder.snapshots[name]).decode() for name in names}
            ended = [call for call in calls if not (call.refused or call.exit_code is None)]
            return Script(calls=ended, snapshots=held, whole=len(ended) == len(calls) and not ran.timed_out)

        script = self.of_base.once(Script, ("script", command), make)
        for name, snapshot in script.snapshots.items():
            self.base.hold(name, base64.b64decode(snapshot))
        return script

    @cached_property
    def help(self) -> tuple[Mapping[Argv, Page], Mapping[Argv, Page]]:
        """The base's and the candidate's, by subcommand."""

        def read(side: tuple[Bench, Kept]) -> Mapping[Argv, Page]:
            def calls() -> dict[str, Call]:
                return {words: page.call for words, page in help_pages.of_each(side[0]).items()}

            found = side[1].once(dict[str, Call], "help", calls)
            return {tuple(words.split()): Page(call) for words, call in found.items()}

        old, new = self.each(
            read, [(self.base, self.of_base), (self.tried, self.of_tried)], "Reading the help"
        )
        return old, new

    @cached_property
    def logs(self) -> list[str]:
        if self.lab.config.kind != "fixture":
            return []
        leaves = [
            words for words, page in self.help[0].items() if not (page.commands or helps.describes(words))
        ]
        return self.of_base.once(list[str], "logs", partial(logs.find, self.base, leaves))

    def changed_help(self, also: Sequence[Argv] = ()) -> list[Call]:
        """The calls for the pages whose text differs, and for those of `also` that the help does not list."""
        old, new = self.help
        sides = ((page, new.get(words)) for words, page in old.items())
        differing = [(now or was).call.argv for was, now in sides if not now or now.text != was.text]
        unlisted = [argv for argv in also if argv[:-1] not in old]
        return [self.start.model_copy(update={"argv": argv}) for argv in (*differing, *unlisted)]

    def command(self, argv: Argv) -> Argv:
        """The subcommand of a call, as far as either help lists it."""
        words: Argv = ()
        for word in argv:
            if any((*words, word) in pages for pages in self.help):
                words = (*words, word)
        return words


@contextmanager
def opened(lab: Lab, base_commit: str, commit: str, report: Report = lambda _: None) -> Iterator[Builds]:
    with lab.bench(base_commit) as base, lab.bench(commit) as tried, tempfile.TemporaryDirectory() as passing:
        # One backend for both sides, so that its ids and address are no difference between them.
        tried.backend = base.backend
        # Data outside a fixture may have moved by the next command.
        steady = lab.config.kind == "fixture" and not lab.config.service
        kept = _todays(places.kept(lab.config)) if steady else Path(passing)
        yield Builds(lab, base, tried, kept, report)


def _todays(kept: Path) -> Path:
    """What a tool prints may depend on the day. Yesterday's results may still be in use."""
    today = datetime.date.today()
    for folder in kept.glob("????-??-??"):
        if folder.name < str(today - datetime.timedelta(1)):
            remove(folder)
    return kept / str(today)
