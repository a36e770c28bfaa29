"""The janitor: a process that outlives us, however we end, and does what we had yet to undo.

Its duties reach it through a pipe, so a secret in one is never stored.
"""

import atexit
import functools
import itertools
import marshal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pickle import dumps
from typing import IO

# It loads a duty, and with it our modules, only if it comes to that.
_PROGRAM = """
import marshal, sys
duties = {}
try:
    while True:
        number, duty = marshal.load(sys.stdin.buffer)
        duties[number] = duty
        if duty is None:
            del duties[number]
except EOFError:
    for duty in reversed(duties.values()):
        try:
            __import__("pickle").loads(duty)()
        except Exception:
            pass
"""
_numbers = itertools.count()
_lock = threading.Lock()


@contextmanager
def if_killed(function: Callable[..., object], *arguments: object) -> Iterator[None]:
    """Have a module's function called if this process dies within the block. The latest comes first."""
    number = next(_numbers)
    _send(number, dumps(functools.partial(function, *arguments)))
    try:
        yield
    finally:
        _send(number, None)


def _send(number: int, duty: bytes | None) -> None:
    with _lock, suppress(BrokenPipeError):  # if it was killed, the next run sweeps up
        pipe = _pipe()
        pipe.write(marshal.dumps((number, duty)))
        pipe.flush()


@functools.cache
def _pipe() -> IO[bytes]:
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    atexit.register(process.communicate)
    assert process.stdin
    return process.stdin
