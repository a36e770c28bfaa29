"""Running a trap's test. It runs on the base, so that no branch can answer for itself."""

from typing import NamedTuple

from tooltrial.evaluator.bench import Bench
from tooltrial.model.call import Call
from tooltrial.model.trap import Trap, TrapResult
from tooltrial.system.processes import Finished

SECONDS = 120


class Trial(NamedTuple):
    """One way to answer a trap's question, and what the test made of it."""

    ran: Finished
    calls: tuple[Call, ...]
    passed: bool

    @property
    def printed(self) -> str:
        return (self.ran.stdout + self.ran.stderr).strip()


def trial(trap: Trap, command: str, tried: Bench, base: Bench) -> Trial:
    """Run a command on `tried`, in a fresh copy of the data, and then the test."""
    with tried.open(tried.start) as recorder:
        space = recorder.space
        if trap.setup:
            space.shell(trap.setup, seconds=SECONDS)
        earlier = len(recorder.calls())
        ran = space.shell(command, seconds=SECONDS, merge=False)
        calls, left = recorder.calls(command)[earlier:], recorder.snapshot(space.folder)
        tried.keep(recorder)
    folder = tried.snapshot(left)
    return Trial(ran, calls, ran.ok and folder is not None and passes(trap, ran.stdout, folder, base))


def passes(trap: Trap, stdout: str, folder: bytes, base: Bench) -> bool:
    """Whether an output, and the snapshot of the folder that was left with it, are a right outcome."""
    with base.open(folder) as recorder:
        space = recorder.space
        return space.run([space.env["SHELL"], "-c", trap.test], seconds=SECONDS, stdin=stdout).ok


def disproof(trap: Trap, base: Bench) -> str | None:
    """Why a trap does not hold, if it does not."""
    tempted = trial(trap, trap.call, base, base)
    if not tempted.calls:
        return "Its call does not use the tool."
    if tempted.passed:
        return "Its test passes after the tempting call."
    return None if trial(trap, trap.witness, base, base).passed else "Its test fails after the witness."


def result(trap: Trap, tried: Bench, base: Bench) -> TrapResult:
    was, now = (trial(trap, trap.call, bench, base) for bench in (base, tried))
    return TrapResult(
        trap=trap.id, outcome="fixed" if now.passed else "open", was=was.printed, now=now.printed
    )
