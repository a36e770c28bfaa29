"""Running a trap's test. It runs on the base, so that no branch can answer for itself."""

import copy
import re
import shlex
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from tooltrial.agents.prompt import clip
from tooltrial.evaluator import hooks
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.labels import complaints, output, probing, state
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.steps import steps
from tooltrial.evaluator.reader import Reader
from tooltrial.model.call import Call, typed
from tooltrial.model.config import Tool
from tooltrial.model.trap import Trap, TrapResult
from tooltrial.system.processes import Finished

SECONDS = 120
_CHECKSUM = re.compile(r"\b(md5|sha\d*|ck)sum\b")


class Trial(NamedTuple):
    """One way to answer a trap's question, and what the test made of it."""

    command: str
    start: bytes | None
    """The folder that it began in. None for the fixture, after the trap's setup."""
    ran: Finished
    calls: tuple[Call, ...]
    tested: Finished | None
    """None if the command failed, and so left nothing to test."""

    @property
    def passed(self) -> bool:
        return self.tested is not None and self.tested.ok

    @property
    def printed(self) -> str:
        return (self.ran.stdout + self.ran.stderr).strip()


class Guidance(NamedTuple):
    """A line that the tool printed, and the step that it offers."""

    line: str
    step: str
    argv: tuple[str, ...] = ()
    """Of the step's last call, once it has been taken."""


def trial(trap: Trap, command: str, tried: Bench, base: Bench, start: bytes | None = None) -> Trial:
    """Run a command on `tried`, in a fresh copy of the data, and then the test."""
    with hooks.backend(tried.config) as backend:
        tried, base = copy.copy(tried), copy.copy(base)
        tried.backend = base.backend = backend
        with tried.open(tried.start if start is None else start) as recorder:
            space = recorder.space
            if trap.setup and start is None:
                space.shell(recorder.local(trap.setup), seconds=SECONDS)
            earlier = len(recorder.calls())
            ran = space.shell(recorder.local(command), seconds=SECONDS, merge=False)
            calls, left = recorder.calls(command)[earlier:], recorder.snapshot(space.folder)
            tried.keep(recorder)
        ran = replace(ran, stdout=recorder.portable(ran.stdout), stderr=recorder.portable(ran.stderr))
        return Trial(command, start, ran, calls, _tested(trap, ran, tried.snapshot(left), base))


def recorded(trap: Trap, call: Call, tried: Bench, base: Bench) -> Trial:
    """Run the test on what a call printed and left."""
    ran = Finished(call.exit_code or 0, call.stdout, call.stderr, call.seconds, call.exit_code is None)
    tested = _tested(trap, ran, tried.snapshot(call.after), base)
    return Trial(as_typed(call, tried.config.tool), tried.snapshot(call.before), ran, (call,), tested)


def as_typed(call: Call, tool: Tool) -> str:
    """A shell command that makes a call again."""
    folder = f"cd {shlex.quote(call.cwd)} && " * (call.cwd != ".")
    stdin = f"printf %s {shlex.quote(call.stdin)} | " if call.stdin else ""
    stdin += "iconv -f utf-8 -t latin1 | " * call.stdin_latin1
    return f"{folder}{stdin}{f'env {typed(call.env)} ' * bool(call.env)}{tool.line(call.argv)}"


def passes(trap: Trap, stdout: str, folder: bytes, base: Bench) -> bool:
    """Whether an output, and the snapshot of the folder that was left with it, are a right outcome."""
    return _test(trap, stdout, folder, base).ok


def disproof(trap: Trap, base: Bench, tempted: Trial | None = None) -> str | None:
    """Why a trap does not hold, if it does not. `tempted` stands in for its call."""
    if _CHECKSUM.search(trap.test):
        return "Its test compares a checksum, which a right fix may change."
    start = tempted.start if tempted else None
    for again in ("", " on a second run"):
        wrong = tempted or trial(trap, trap.call, base, base)
        if not wrong.calls:
            return "Its call does not use the tool."
        if any(call.cut_off or call.writes for call in wrong.calls):
            return "Its call needs a request that the service's gateway does not answer."
        if wrong.passed:
            return f"Its test passes after the tempting call{again}. {_account(wrong)}"
        if not (right := trial(trap, trap.witness, base, base, start)).passed:
            return f"Its test fails after the witness{again}. {_account(right)}"
    if (right.ran.stdout.strip() or _changes(right, base)) and trial(trap, "true", base, base, start).passed:
        return "Its test also passes when nothing is done or printed. It must ask for the right outcome too."
    return None


def result(trap: Trap, tried: Bench, base: Bench) -> TrapResult:
    """What a branch makes of a trap."""
    was, now = (trial(trap, trap.call, bench, base) for bench in (base, tried))
    return _result(trap, was, now, tried, base)


def of_call(trap: Trap, call: Call, tried: Bench, base: Bench) -> TrapResult:
    """The same for a call whose label has a trap. `call` is that call, made again on the branch."""
    now = recorded(trap, call, tried, base)
    return _result(trap, trial(trap, now.command, base, base, now.start), now, tried, base)


def is_fixed(trap: Trap, now: Trial, tried: Bench) -> bool:
    """To refuse is a fix only of what cannot be done, and only with a reason and the data left alone."""
    refuses = trap.impossible and now.ran.exit_code > 0 and not now.ran.timed_out and bool(now.printed)
    return now.passed or (refuses and not complaints.CRASH.search(now.printed) and not _changes(now, tried))


def guidance(
    trap: Trap, now: Trial, tried: Bench, base: Bench, old: Collection[str] = (), reader: Reader | None = None
) -> Guidance | None:
    """The printed step that passes the test. It counts neither in `old` lines, nor where all is well."""
    lines = [line for line in _lines(now.ran.stderr, now.ran.stdout) if line not in old]
    if lines and now.calls and not complaints.CRASH.search(now.ran.stderr):
        for well in trial(trap, trap.witness, tried, base, now.start).calls[-1:]:
            stock = set(_lines(well.stderr, well.stdout))
            lines = [line for line in lines if line not in stock]
        # Whoever follows a refusal finds the data as the refusal left it.
        start = now.start if now.ran.ok else tried.snapshot(now.calls[-1].after) or now.start
        for offer in _offers(now, lines, tried, reader or Reader(base.config)):
            for command in (offer.step, f"{now.command}\n{offer.step}"):  # in place of the call, or after it
                taken = trial(trap, command, tried, base, start if command == offer.step else now.start)
                if taken.passed and len(taken.calls) > len(now.calls) * (command != offer.step):
                    return offer._replace(argv=taken.calls[-1].argv)
    return None


def _offers(now: Trial, lines: list[str], tried: Bench, reader: Reader) -> Iterator[Guidance]:
    """The steps that are spelt out, which need no model; and then the reader's."""
    tool, call = tried.config.tool, now.calls[-1]
    pipe = "".join(now.command.partition(" | ")[1:]) if now.ran.stdout != call.stdout else ""
    case = Case(call, None, probing.subject(tried))
    for line in lines if call.exit_code and case.manual.unknown_at is None else ():  # as in "use drop-view"
        for name in [word for word in re.findall(r"[\w:-]*\w", line) if word in case.manual.siblings][-2:]:
            argv = tuple(name if at == case.manual.places[-1] else word for at, word in enumerate(call.argv))
            yield Guidance(line, as_typed(call.model_copy(update={"argv": argv}), tool) + pipe)
    for step in steps(case, lines):
        # Rows hold words much like the call's too, and those are no advice.
        said = call.exit_code or step.line in output.prose(call.stderr)
        if step.argv and (said or step.form not in ("choice", "guess")):
            yield Guidance(step.line, as_typed(call.model_copy(update={"argv": step.argv}), tool) + pipe)
    if lines and (reading := reader(now.command, now.ran)):
        quoted = " ".join(reading.message.split())
        flat = ((line, " ".join(line.split())) for line in lines)
        if source := next((line for line, text in flat if quoted in text or text in quoted), None):
            yield Guidance(source, reading.next)


def _result(trap: Trap, was: Trial, now: Trial, tried: Bench, base: Bench) -> TrapResult:
    for call in now.calls:
        call.require_answers()
    found = TrapResult(trap=trap.id, outcome="open", was=was.printed, now=now.printed)
    if is_fixed(trap, now, tried):
        return found.model_copy(update={"outcome": "fixed"})
    offer = guidance(trap, now, tried, base, _lines(was.ran.stderr, was.ran.stdout))
    return found.model_copy(update={"outcome": "guided", "step": offer.step}) if offer else found


def _tested(trap: Trap, ran: Finished, folder: bytes | None, base: Bench) -> Finished | None:
    return _test(trap, ran.stdout, folder, base) if ran.ok and folder is not None else None


def _test(trap: Trap, stdout: str, folder: bytes, base: Bench) -> Finished:
    with base.open(folder) as recorder:
        space = recorder.space
        return space.run([space.env["SHELL"], "-c", trap.test], seconds=SECONDS, stdin=stdout)


def _changes(made: Trial, bench: Bench) -> bool:
    return any(state.change(Case(call, None, probing.subject(bench)), call) for call in made.calls)


def _lines(*streams: str) -> list[str]:
    return [line for stream in streams for line in output.prose(stream)]


def _account(made: Trial) -> str:
    """What a model needs to mend its trap."""
    said = f" The test printed {clip(said, 300)!r}." if made.tested and (said := made.tested.stderr) else ""
    return f"That exited {made.ran.exit_code} and printed {clip(made.printed, 600)!r}.{said}"
