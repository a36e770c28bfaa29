"""One process of a server, in a workspace, with the SDK's client on it."""

import os
import socket
import tempfile
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

import anyio
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, stdio_server, types
from mcp.shared.exceptions import ConnectionClosedError

from tooltrial.system import processes
from tooltrial.system.workspace import Workspace

START_SECONDS = 60
T = TypeVar("T")


class Failed(Exception):
    """A request has no result. The message gives the cause."""


class Process:
    """Its methods raise Failed. A server that has ended or hangs is closed, and no longer `alive`."""

    def __init__(self, space: Workspace, program: Path, cwd: Path) -> None:
        self._closed, self._junk = False, ""
        self._ending = ExitStack()
        self._log = self._ending.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._link, theirs = socket.socketpair()
        self._ending.enter_context(self._link)
        with theirs:
            self._child = space.start([str(program)], cwd, {}, (*[theirs.fileno()] * 2, self._log.fileno()))
        self._portal = self._ending.enter_context(start_blocking_portal())
        self._client: Client

    @property
    def alive(self) -> bool:
        return not self._closed and self._child.wait(0) is None

    def connect(self) -> None:
        lines: Any = self._lines()
        transport = stdio_server(lines, anyio.wrap_file(self._link.makefile("w", encoding="utf-8")))
        client = Client(transport, cache=None)
        (deadline := threading.Timer(START_SECONDS, self._hang_up)).start()
        try:
            self._client = self._ending.enter_context(self._portal.wrap_async_context_manager(client))
        except Exception as error:
            cause = f"in {START_SECONDS} s" if deadline.finished.is_set() else f"({error})"
            raise self._lost(f"The server did not start {cause}.") from None
        finally:
            deadline.cancel()

    def ask(self, request: Callable[[Client], Awaitable[T]], seconds: float) -> T:
        async def answered() -> T:
            with anyio.fail_after(seconds):
                return await request(self._client)

        try:
            result = self._portal.call(answered)
        except TimeoutError:
            raise self._lost(f"The server gave no answer in {seconds:g} s.") from None
        except ConnectionClosedError:
            raise self._lost("The server ended before it answered.") from None
        except MCPError as error:
            raise Failed(f"MCP error {error.code}: {error.message}") from None
        except (RuntimeError, ValueError) as error:
            raise Failed(f"The server's answer is not valid: {error}") from None
        if junk := self._take_junk():
            raise Failed(junk)
        return result

    def close(self) -> None:
        self._closed = True
        self._hang_up()
        with suppress(Exception):  # the client's tasks have met the closed socket
            self._ending.close()

    def _hang_up(self) -> None:
        with suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)
        self._child.kill()

    def _lost(self, cause: str) -> Failed:
        parts = [cause, self._take_junk()]
        if not self._closed and (code := self._child.wait(1)) is not None:
            size = os.fstat(self._log.fileno()).st_size
            said = processes.text(os.pread(self._log.fileno(), 1000, max(size - 1000, 0)))
            parts += [f"Its exit code was {code}.", said]
        self.close()
        return Failed("\n".join(filter(None, parts)).strip())

    def _take_junk(self) -> str:
        junk, self._junk = self._junk, ""
        return junk and f"The server printed this on stdout, where only MCP messages may go: {junk[:300]!r}"

    async def _lines(self) -> AsyncIterator[str]:
        with suppress(OSError):
            async for line in anyio.wrap_file(self._link.makefile(encoding="utf-8", errors="replace")):
                try:
                    types.jsonrpc_message_adapter.validate_json(line)
                    yield line
                except ValueError:
                    self._junk = self._junk or line.strip()
                    if '"jsonrpc"' in line:  # the junk has spoilt an answer, which will not come again
                        return
