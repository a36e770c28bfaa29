"""Running a process under a deadline, with bounded memory."""

import os
import selectors
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

KEEP = 1 << 20
"""Bytes kept from each end of a stream."""
GRACE = 3.0
_TICK = 0.05

interrupted = threading.Event()
"""Set when the run is being stopped. Every process then ends, and none starts."""


class Interrupted(Exception):
    """The process was ended because the whole run is stopping."""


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
    interrupt: Callable[[int], None] | None = None,
) -> Finished:
    """Run a command in a process group of its own, and end the group afterwards.

    `merge` sends stderr to stdout. `watch` gets each line of stdout as it comes, and returns True to
    stop the command. Before a stop, the deadline or the end of the run kills it, `interrupt` gets its
    pid and a short grace in which to end it gently.
    """
    if interrupted.is_set():
        raise Interrupted
    began = time.monotonic()
    deadline, stopping, timed_out = began + seconds, False, False
    out, err, line = _Stream(), _Stream(), bytearray()
    with _started(argv, cwd, env, stdin, merge) as process:
        for is_stdout, chunk in _chunks(process):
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
                _kill(process)
            elif (late or stop) and not stopping:
                stopping, timed_out, deadline = True, late, time.monotonic()
                if interrupt:
                    interrupt(process.pid)
                    deadline += GRACE
    if watch and line:
        watch(text(line))
    if stopping and interrupted.is_set():
        raise Interrupted
    return Finished(process.returncode, str(out), str(err), time.monotonic() - began, timed_out)


def run_hook(argv: Sequence[str], *, seconds: float, cwd: Path, env: Mapping[str, str]) -> Finished:
    """Run a command that may leave a server behind, and that runs even while the run is stopping."""
    began = time.monotonic()
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True
        )
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
        if timed_out := process.poll() is None:
            _kill(process)
        stdout, stderr = (text(os.pread(file.fileno(), KEEP, 0)) for file in (out, err))
    return Finished(process.wait(), stdout, stderr, time.monotonic() - began, timed_out)


@contextmanager
def _started(
    argv: Sequence[str], cwd: Path | None, env: Mapping[str, str] | None, stdin: str, merge: bool
) -> Iterator[subprocess.Popen[bytes]]:
    with tempfile.TemporaryFile() if stdin else open(os.devnull, "rb") as source:
        if stdin:
            source.write(stdin.encode(errors="replace"))
            source.seek(0)
        process = subprocess.Popen(
            [word.encode(errors="surrogateescape") for word in argv],  # UTF-8, whatever our locale
            cwd=cwd,
            env=env,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merge else subprocess.PIPE,
            start_new_session=True,
        )
    with process:
        try:
            yield process
        finally:
            _kill(process)


def _chunks(process: subprocess.Popen[bytes]) -> Iterator[tuple[bool, bytes]]:
    """Output as it comes, and an empty chunk each quiet tick. A daemon that holds a pipe is not awaited."""
    with selectors.DefaultSelector() as selector:
        for pipe in filter(None, (process.stdout, process.stderr)):
            selector.register(pipe, selectors.EVENT_READ)
        last_reads = 32  # more than a pipe holds
        while selector.get_map() and last_reads:
            ended = process.poll() is not None
            last_reads -= ended
            ready = selector.select(0 if ended else _TICK)
            if ended and not ready:
                return
            if not ready:
                yield True, b""
            for key, _ in ready:
                if chunk := os.read(key.fd, 1 << 16):
                    yield key.fileobj is process.stdout, chunk
                else:
                    selector.unregister(key.fileobj)
    while process.poll() is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_TICK)
            return
        yield True, b""


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
