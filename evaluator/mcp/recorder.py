"""Recording a server's calls, and keeping the state of its process in the snapshots."""

import base64
import json
import os
import shlex
import shutil
import sys
import tarfile
import tempfile
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from cachetools import LRUCache
from mcp import Client, types

from tooltrial.candidates.build import Build
from tooltrial.evaluator import shim
from tooltrial.evaluator.mcp import link, pages
from tooltrial.evaluator.mcp.process import Failed, Process
from tooltrial.evaluator.mcp.relay import Relay
from tooltrial.evaluator.recorder import Recorder, script
from tooltrial.model.base import Frozen, digest
from tooltrial.model.call import Call
from tooltrial.model.config import Config
from tooltrial.model.mcp import DESCRIPTIONS, McpServer, McpTool
from tooltrial.system import snapshots
from tooltrial.system.workspace import Workspace

T = TypeVar("T")
_listings: LRUCache[str, pages.Listing] = LRUCache(64)
"""By build and data, so that help starts no server."""
_listings_lock = threading.Lock()


class _Session(Frozen):
    """What a process was asked that may have changed it. It follows the archive in a snapshot."""

    start: str
    """The snapshot that it started in, as base64."""
    calls: tuple[tuple[str, ...], ...] = ()
    in_process: bool = False
    """One of them worked and changed no file, so the files may not be all of the state."""


class McpRecorder(Recorder):
    """One process serves the whole workspace. It starts at the first call, and again after it has failed."""

    def __init__(self, config: Config, build: Build, space: Workspace, backend: Mapping[str, str]) -> None:
        super().__init__(config, build, space, backend)
        self.name, self.seconds = config.tool.name, config.agent.command_seconds
        self._config, self._build = config, build
        self._made: list[Call] = []
        self._process: Process | None = None
        self._session: _Session | None = None
        self._listed: pages.Listing | None = None
        self._turn = threading.RLock()
        shutil.copy(link.__file__, space.root)
        self._link = (os.path.realpath(sys.executable), "-IS", f"{space.root}/link.py", str(space.root))
        script(space.bin / self.name, f'exec {shlex.join(self._link)} "$@"')
        self._relay = Relay(self)
        space.at_end(self._close)

    def restore(self, snapshot: bytes) -> None:
        if snapshot.endswith(b"}"):
            snapshot, _, session = snapshot.rpartition(b"\0")
            self._session = _Session.model_validate_json(session)
        super().restore(snapshot if snapshot.strip(b"\0") else b"")

    def calls(self, typed: str = "") -> tuple[Call, ...]:
        return self.gateway.behind(self._made) if self.gateway else tuple(self._made)

    def snapshot(self, folder: Path) -> str | None:
        return self._with_session(super().snapshot(folder))

    def run(self, argv: Sequence[str], like: Call, seconds: float) -> None:
        self.seconds = seconds
        self.make([*map(self.local, argv)], self.space.folder / like.cwd)

    def offer(self, seconds: float) -> McpServer:
        """Take the command away, and describe the server for an agent."""
        self.seconds = seconds
        (self.space.bin / self.name).unlink()
        try:
            listed = self.listing()
        except Failed:  # each call then fails, with the cause
            listed = pages.Listing(instructions="", tools={})
        tools = {
            name: McpTool(description=tool.description or "", parameters=tool.input_schema)
            for name, tool in listed.tools.items()
        }
        return McpServer(command=self._link, instructions=listed.instructions, tools=tools)

    def make(self, argv: Sequence[str], cwd: Path | None = None) -> tuple[Call, types.CallToolResult]:
        """Make a call, and record it. A failure's text is its stderr."""
        with self._turn:
            tool, cwd, files = self._config.tool, cwd or self.space.folder, self.state()
            declared = shim.read_only(argv, tool.read_only, ())
            call = Call(
                argv=tuple(map(self.portable, argv)),
                exit_code=None,
                refused=self._config.kind == "read-only" and not declared,
                cwd=os.path.relpath(cwd, self.space.folder),
                started=self.space.elapsed,
                before=self._with_session(files),
            )
            self._made.append(call)
            result = pages.result(shim.REFUSAL, failed=True) if call.refused else self._result(argv, cwd)
            left = self.state()
            if argv and not declared and self._config.kind == "fixture" and self._alive:
                self._note(call.argv, files, unseen=left == files and not result.is_error)
            text = self.portable(pages.printed(result))
            ending = {
                "exit_code": shim.REFUSED if call.refused else int(result.is_error),
                "stderr" if result.is_error else "stdout": text[: shim.KEEP],
                "stdout_bytes": 0 if result.is_error else len(text.encode()),
                "cut": len(text) > shim.KEEP,
                "seconds": self.space.elapsed - call.started,
                "after": self._with_session(left),
            }
            self._made[-1] = call.model_copy(update=ending)
            return self._made[-1], result

    def listing(self, cwd: Path | None = None) -> pages.Listing:
        build = self._build
        key = digest(build.commit, build.command, build.env, self._config.folder, self.state())
        with _listings_lock:
            listed = _listings.get(key) if build.commit else None
        listed = listed or self.ask(pages.listing, cwd)
        with _listings_lock:
            _listings[key] = self._listed = listed
        reworded = self._config.tool.installed and (build.folder / DESCRIPTIONS).is_file()
        return listed.reworded(build.folder / DESCRIPTIONS) if reworded else listed

    def ask(self, request: Callable[[Client], Awaitable[T]], cwd: Path | None = None) -> T:
        """A build with no commit is being edited, so each request starts it anew."""
        with self._turn:
            if self._process and not self._build.commit:
                self._process.close()
            if not self._alive:
                self._start(cwd or self.space.folder)
            assert self._process
            try:
                return self._process.ask(request, self.seconds)
            finally:
                self._session = self._session if self._alive else None

    @property
    def _alive(self) -> bool:
        return bool(self._process and self._process.alive)

    def _start(self, cwd: Path) -> None:
        """A session's calls are made again from where it began, and then the files are put back."""
        session = self._session
        now = self.state() if session and session.in_process else None
        if self._process:
            self._process.close()
        if session and now:
            self._put(base64.b64decode(session.start))
        try:
            self._process = Process(self.space, self.unrecorded / self.name, cwd)
            self._process.connect()
            self._session = None  # so that a call that ends the process does not begin it all again
            for argv in session.calls if session and now else ():
                self._result([*map(self.local, argv)], cwd)
        finally:
            self._session = session
            if now:
                self._put(self.snapshots[now])

    def _put(self, files: bytes) -> None:
        """Make the files those of a snapshot, in place, since the server may hold one open."""
        space, there = self.space, self.snapshots.get(self.state() or "", b"")
        gone = snapshots.files(there).keys() - snapshots.files(files).keys()
        paths = [path.replace(f"{snapshots.HOME}/", f"{space.tool_home}/", 1) for path in gone]
        with tempfile.TemporaryDirectory(dir=space.root) as wanted:
            home = space.tool_home and Path(wanted, space.tool_home.name)
            snapshots.unpack(files, Path(wanted, space.folder.name), home)
            space.run(["sh", "-c", 'cp -RPf "$0"/* ..; rm -f -- "$@"', wanted, *paths], seconds=60)

    def _result(self, argv: Sequence[str], cwd: Path) -> types.CallToolResult:
        try:
            match argv:
                case [] | ["--help" | "-h"]:
                    return pages.result(self.listing(cwd).help(self.name))
                case [name, "--help" | "-h"]:
                    return pages.result(self.listing(cwd).help_of(self.name, name))
                case [name, *rest]:
                    arguments = _arguments(rest)
            return self.ask(lambda client: client.call_tool(name, arguments), cwd)
        except Failed as failure:
            return pages.result(str(failure), failed=True)

    def _note(self, argv: tuple[str, ...], files: str | None, unseen: bool) -> None:
        with suppress(Failed):
            if files and self._build.commit and not (self._listed or self.listing()).reads_only(argv[0]):
                old = self._session or _Session(start=base64.b64encode(self.snapshots[files]).decode())
                calls = (*old.calls, argv)
                self._session = _Session(start=old.start, calls=calls, in_process=old.in_process or unseen)

    def _with_session(self, files: str | None) -> str | None:
        """Readers of an archive stop at its end, so only `restore` sees the session."""
        if files is None or not (self._session and self._session.in_process):
            return files
        archive = self.snapshots[files] or bytes(tarfile.RECORDSIZE)
        return self._keep(archive + b"\0" + self._session.model_dump_json().encode())

    def _close(self) -> None:
        self._relay.shutdown()
        self._relay.server_close()
        if self._process:
            self._process.close()


def _arguments(words: Sequence[str]) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if len(words) < 2 and isinstance(arguments := json.loads("".join(words) or "{}"), dict):
            return arguments
    raise Failed("""Give a tool's name, and its arguments as one JSON object: TOOL '{"key": "value"}'.""")
