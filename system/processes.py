"""Running a process under a deadline, with bounded memory."""

import os
import selectors
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

KEEP = 1 << 20
"""Bytes kept from each end of a stream."""
GRACE = 3.0
_TICK = 0.05

interrupted = threading.Event()
"""Set when the run is being stopped. Every process then ends, and none starts."""


class Interrupted(Exception):
    """The process was ended because the whole run is stopping."""


@contextmanager
def interrupting() -> Iterator[None]:
    """Pass a signal on to the other threads before we wait for them. Prefect has its own for SIGTERM."""
    try:
        yield
    except BaseException as error:
        if not isinstance(error, Exception):
            interrupted.set()
        raise


@dataclass(frozen=True)
class Finished:
    exit_code: int
    stdout: str
    stderr: str
    seconds: float
    timed_out: bool = False

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.timed_out

    @property
    def complaint(self) -> str:
        """Why it failed, short enough for an error message."""
        how = f"no end after {self.seconds:.0f} s" if self.timed_out else f"exit {self.exit_code}"
        return f"{how}: {(self.stdout[-1000:] + self.stderr[-1000:]).strip()}".removesuffix(": ")


class Child(Protocol):
    """A command in a process group of its own."""

    def wait(self, seconds: float | None = None) -> int | None:
        """Its exit code, if it ends in time."""

    def interrupt(self) -> None:
        """Send it SIGINT."""

    def kill(self) -> None:
        """Kill its whole group."""


Start = Callable[[Sequence[bytes], Path | None, Mapping[str, str] | None, Sequence[int]], Child]
"""Starts a command in a folder, with its variables and its three streams."""


class Local:
    """A child outside any sandbox."""

    def __init__(
        self, argv: Sequence[bytes], cwd: Path | None, env: Mapping[str, str] | None, streams: Sequence[int]
    ) -> None:
        stdin, stdout, stderr = streams
        self._process = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
        )

    def wait(self, seconds: float | None = None) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode

    def interrupt(self) -> None:
        self._process.send_signal(signal.SIGINT)

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)


def encoded(argv: Sequence[str]) -> list[bytes]:
    """As UTF-8, whatever our locale."""
    return [word.encode(errors="surrogateescape") for word in argv]


def text(data: bytes | bytearray) -> str:
    return data.decode(errors="replace")


class _Stream:
    """The two ends of a stream of any length."""

    def __init__(self) -> None:
        self.head, self.tail, self.dropped = bytearray(), bytearray(), 0

    def add(self, chunk: bytes) -> None:
        room = KEEP - len(self.head)
        self.head += chunk[:room]
        self.tail += chunk[room:]
        if (excess := len(self.tail) - KEEP) > 0:
            del self.tail[:excess]
            self.dropped += excess

    def __str__(self) -> str:
        if not self.dropped:
            return text(self.head + self.tail)
        return f"{text(self.head)}\n[tooltrial cut {self.dropped} bytes]\n{text(self.tail)}"


def run(
    argv: Sequence[str],
    *,
    seconds: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    merge: bool = False,
    watch: Callable[[str], bool] | None = None,
    start: Start = Local,
) -> Finished:
    """Run a command in a process group of its own, and end the group afterwards.

    `merge` sends stderr to stdout. `watch` gets each line of stdout as it comes, and returns True to
    stop the command. Before a stop, the deadline or the end of the run kills a watched command, it gets
    SIGINT and a short grace in which to end gently.
    """
    if interrupted.is_set():
        raise Interrupted
    began = time.monotonic()
    deadline, stopping, timed_out = began + seconds, False, False
    out, err, line = _Stream(), _Stream(), bytearray()
    with _started(lambda streams: start(encoded(argv), cwd, env, streams), stdin, merge) as (process, pipes):
        for is_stdout, chunk in _chunks(process, pipes):
            (out if is_stdout else err).add(chunk)
            stop = False
            if watch and is_stdout and chunk:
                line[8 * KEEP :] = b""
                line += chunk
                if b"\n" in chunk:
                    *lines, line = line.split(b"\n")
                    stop = any([watch(text(each)) for each in lines])
            stop |= interrupted.is_set()
            late = time.monotonic() > deadline
            if late and stopping:
                process.kill()
            elif (late or stop) and not stopping:
                stopping, timed_out, deadline = True, late, time.monotonic()
                if watch:
                    process.interrupt()
                    deadline += GRACE
    if watch and line:
        watch(text(line))
    if stopping and interrupted.is_set():
        raise Interrupted
    return Finished(process.wait() or 0, str(out), str(err), time.monotonic() - began, timed_out)


def run_hook(argv: Sequence[str], *, seconds: float, cwd: Path, env: Mapping[str, str]) -> Finished:
    """Run a command that may leave a server behind, and that runs even while the run is stopping."""
    began = time.monotonic()
    with open(os.devnull) as none, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = Local(encoded(argv), cwd, env, [file.fileno() for file in (none, out, err)])
        if timed_out := process.wait(seconds) is None:
            process.kill()
        stdout, stderr = (text(os.pread(file.fileno(), KEEP, 0)) for file in (out, err))
    return Finished(process.wait() or 0, stdout, stderr, time.monotonic() - began, timed_out)


@contextmanager
def _started(
    start: Callable[[list[int]], Child], stdin: str, merge: bool
) -> Iterator[tuple[Child, list[int]]]:
    """The command, and the pipes that it writes to."""
    with ExitStack() as ours:
        with ExitStack() as theirs, tempfile.TemporaryFile() if stdin else open(os.devnull, "rb") as source:
            if stdin:
                source.write(stdin.encode(errors="surrogateescape"))
                source.seek(0)
            pipes = [os.pipe() for _ in range(1 if merge else 2)]
            for read, write in pipes:
                ours.callback(os.close, read)
                theirs.callback(os.close, write)
            process = start([source.fileno(), pipes[0][1], pipes[-1][1]])
        try:
            yield process, [read for read, _ in pipes]
        finally:
            process.kill()
            process.wait()


def _chunks(process: Child, pipes: list[int]) -> Iterator[tuple[bool, bytes]]:
    """Output as it comes, and an empty chunk each quiet tick. A daemon that holds a pipe is not awaited."""
    with selectors.PollSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ)
        last_reads = 32  # more than a pipe holds
        while selector.get_map() and last_reads:
            ended = process.wait(0) is not None
            last_reads -= ended
            ready = selector.select(0 if ended else _TICK)
            if ended and not ready:
                return
            if not ready:
                yield True, b""
            for key, _ in ready:
                if chunk := os.read(key.fd, 1 << 16):
                    yield key.fd == pipes[0], chunk
                else:
                    selector.unregister(key.fd)
    while process.wait(_TICK) is None:
        yield True, b""
