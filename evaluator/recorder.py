"""Putting a build behind the shim in a workspace, and reading the calls that it recorded."""

import fcntl
import functools
import importlib.util
import json
import marshal
import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tooltrial.candidates.build import Build
from tooltrial.evaluator import shim
from tooltrial.model.call import Call
from tooltrial.model.config import Config
from tooltrial.model.errors import TooltrialError
from tooltrial.model.mcp import McpServer
from tooltrial.system import installs, network, processes, snapshots
from tooltrial.system.workspace import Workspace

if TYPE_CHECKING:
    from tooltrial.evaluator.service.gateway import Gateway

# Records name these in place of the real folders, so that a call can run again anywhere.
ATTEMPT_PATH = "/tooltrial/attempt"
BUILD_PATH = "/tooltrial/build"
MODEL_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY")
TEXT_LIMIT = 8 << 20
"""Bytes kept of all the streams of an attempt's calls. The longest are cut first."""
SNAPSHOTS_LIMIT = 4 * snapshots.LIMIT
"""Bytes in all of an attempt's snapshots. A later call has none, and so cannot be made again."""
_STREAMS = (".in", ".out", ".err")


class Recorder:
    def __init__(self, config: Config, build: Build, space: Workspace, backend: Mapping[str, str]) -> None:
        """Install the shim. `backend` holds the variables that the setup hook handed over."""
        tool = config.tool
        self.space = space
        self.snapshots: dict[str, bytes] = {}
        self.gap = ""
        """Why `calls` did not give every call, if it did not."""
        self._tool = tool
        commands = {name: build.starting(name) for name in tool.on_path}
        self._paths = {str(space.root): ATTEMPT_PATH, str(build.folder): BUILD_PATH}
        self._records = space.root / "records"
        self._names: dict[str | None, str | None] = {None: None}
        passed = {name: os.environ[name] for name in tool.pass_env if name in os.environ}
        self.gateway = _gateway(config, space, backend)
        space.env |= passed | dict(backend)
        space.keep_secret([*passed.values(), *backend.values()])
        space.reach(*network.mentioned(backend))
        if tool.home:
            space.give_tool_home()
        self._beside = {snapshots.HOME: str(space.tool_home)} if space.tool_home else {}
        programs = (Path(command[0]) for command in commands.values())
        outside = (program for program in programs if not program.is_relative_to(build.folder))
        space.reveal(build.folder, *(path for program in outside for path in installs.files(program)))
        self._records.mkdir()
        (self._records / "tally").touch()
        self.unrecorded = unrecorded = space.root / "tool"
        """Holds the tool's programs, with no shim."""
        unrecorded.mkdir()
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in build.env.items())
        for name, command in commands.items():
            script(unrecorded / name, f'{exports}exec {shlex.join(command)} "$@"')
        keys = {*MODEL_KEYS, *(agent.key_env for agent in config.every_agent.values())}
        settings = {
            "name": tool.name,
            "suite": bool(tool.programs),
            "commands": commands,
            "env": {os.fsencode(name): os.fsencode(value) for name, value in build.env.items()},
            "inherited": {os.fsencode(name): os.fsencode(value) for name, value in space.env.items()},
            "withheld": {os.fsencode(key) for key in keys if key and key not in tool.pass_env},
            "bin": bytes(space.bin),
            "unrecorded": bytes(unrecorded),
            "records": str(self._records),
            "folder": str(space.folder),
            "beside": self._beside,
            "limit": snapshots.LIMIT,
            "guarded": config.kind == "read-only",
            "read_only": tool.read_only,
            "global_options": tool.global_options,
        }
        (space.root / "settings").write_bytes(marshal.dumps(settings))
        (space.root / "shim.pyc").write_bytes(_compiled_shim())
        start = [
            os.path.realpath(sys.executable),
            "-I",
            "-S",
            f"{space.root}/shim.pyc",
            f"{space.root}/settings",
        ]
        # An agent's program has a HOME of its own, which it may hand on.
        own, tools = (shlex.quote(home) for home in (str(space.home), space.env["HOME"]))
        rehome = f'[ "$HOME" = {own} ] && HOME={tools}\n' if tool.home else ""
        for name in tool.on_path:
            first = [name] if tool.programs else []
            script(space.bin / name, f'{rehome}exec {shlex.join([*start, *first])} "$@"')

    def restore(self, snapshot: bytes) -> None:
        """Fill the empty folder. Until a call changes it, the shim need not copy it, nor we pack it again."""
        if self.gateway:
            self.gateway.refuse_secrets_in(snapshot)
        snapshots.unpack(snapshot, self.space.folder, self.space.tool_home)
        copy, marks = shim.survey(str(self.space.folder), self._beside, snapshots.LIMIT)
        if copy and len({inode for *_, inode, _, _ in marks}) == len(marks):  # a copy has no hard links
            (self._records / copy).mkdir()
            self._names[copy] = self._keep(snapshot)

    def show_start(self, snapshot: bytes) -> Path:
        """Put the data as it began in $START and $START_HOME. Gives the folder that holds both."""
        (kept := self.space.root / "start").mkdir(mode=0o700, exist_ok=True)
        snapshots.unpack(snapshot, kept / "work", kept / "user")
        self.space.env |= {"START": f"{kept}/work", "START_HOME": f"{kept}/user"}
        return kept

    def run(self, argv: Sequence[str], like: Call, seconds: float) -> None:
        """Make a call with the folder, variables and input of `like`, if it names a program of the tool."""
        program, *args = (argv or [""]) if self._tool.programs else (self._tool.name, *argv)
        if program in self._tool.on_path:
            setting = ["env", *map(self.local, like.env)] if like.env else []
            command = [*setting, str(self.space.bin / program), *map(self.local, args)]
            stdin = self.local(like.stdin or "")
            if like.stdin_latin1:
                stdin = stdin.encode("latin-1").decode(errors="surrogateescape")
            self.space.run(command, seconds=seconds, cwd=self.space.folder / like.cwd, stdin=stdin)

    def offer(self, seconds: float) -> McpServer | None:
        """What an agent needs besides its PATH."""
        return None

    def state(self) -> str | None:
        """The snapshot of the files as they are now, as a call gets it."""
        folder, records = str(self.space.folder), str(self._records)
        return self._copy(shim.snapshot(folder, self._beside, records, snapshots.LIMIT))

    def calls(self, typed: str = "") -> tuple[Call, ...]:
        """Every call so far, in the order that they began. The agent may have damaged any file.

        A call keeps the variables that the `typed` commands assign. Any others are the shell's own, or
        those of the agent's program.
        """
        assigned = tuple(set(re.findall(r"\b[A-Za-z_]\w*=", typed)))
        sizes = _files(self._records)
        begun = sorted(
            name.removesuffix(".begin") for name in sizes if name.endswith(".begin") and sizes[name]
        )
        streams = [size for name, size in sizes.items() if name.endswith(_STREAMS)]
        share, room = shim.KEEP, TEXT_LIMIT
        while sum(min(size, share) for size in streams) > TEXT_LIMIT:
            share //= 2
        calls = []
        for stem in begun[: shim.MOST_CALLS]:
            if (room := room - sizes[f"{stem}.begin"] - sizes.get(f"{stem}.end", 0)) >= 0:
                with suppress(OSError, ValueError, TypeError, LookupError, RecursionError):
                    calls.append(self._call(stem, sizes, share, assigned))
        made = max(sizes.get("tally", 0), len(begun))
        installed = all(os.path.isfile(self.space.bin / name) for name in self._tool.on_path)
        if made > shim.MOST_CALLS or room < 0:
            self.gap = f"It made more calls than a record holds: {len(calls)} were kept."
        elif made > len(calls) or "tally" not in sizes or not installed:
            self.gap = "The shim or its records were damaged, so calls may be missing."
        return self.gateway.behind(calls) if self.gateway else tuple(calls)

    def snapshot(self, folder: Path) -> str | None:
        """Add a folder to `snapshots` and return its name, or None if it is too large. Gone is empty.

        With the working folder goes the tool's HOME.
        """
        home = self.space.tool_home if folder == self.space.folder else None
        try:
            there = folder.is_dir() and not folder.is_symlink()
            home = home if home and home.exists() else None
            return self._keep(snapshots.pack(folder if there else None, home=home))
        except (snapshots.TooLarge, OSError, RecursionError):
            return None

    def _keep(self, snapshot: bytes) -> str:
        data = self.space.mask(snapshot)
        self.snapshots[name := snapshots.name(data)] = data
        return name

    def portable(self, data: str | bytes) -> str:
        """Text fit to store: valid Unicode, with no secret and no path of this workspace."""
        text = processes.text(
            self.space.mask(data if isinstance(data, bytes) else data.encode(errors="replace"))
        )
        for real, standing in self._paths.items():
            text = text.replace(real, standing)
        return text

    def local(self, text: str) -> str:
        """Point the paths in recorded text at this workspace."""
        for real, standing in self._paths.items():
            text = text.replace(standing, real)
        return text

    def _call(self, stem: str, sizes: Mapping[str, int], share: int, assigned: tuple[str, ...]) -> Call:
        """One call, with at most `share` bytes of each stream."""

        def size(suffix: str) -> int:
            return sizes.get(stem + suffix, 0)

        def read(suffix: str, most: int = share) -> bytes:
            if not size(suffix):
                return b""
            with open(f"{self._records}/{stem}{suffix}", "rb") as file:
                return file.read(min(size(suffix), most))

        fields: dict[str, Any] = json.loads(read(".begin", TEXT_LIMIT))
        unfinished = {
            "exit_code": None,
            "seconds": self.space.elapsed - fields["started"] + self.space.began,
            "stdout_bytes": size(".out"),
            "cut": max(size(".out"), size(".err")) >= shim.KEEP,
        }
        fields |= json.loads(read(".end", TEXT_LIMIT) or "null") or unfinished
        stdin = read(".in")
        latin1 = processes.text(stdin).encode() != stdin
        text = self.space.mask(stdin).decode("latin-1") if latin1 else self.portable(stdin)
        whole = fields.pop("stdin_known", False) and size(".in") <= share
        return Call.model_validate(
            {
                **fields,
                "argv": [self.portable(str(arg)) for arg in fields["argv"]],
                "env": sorted(self.portable(v) for v in map(str, fields["env"]) if v.startswith(assigned)),
                "cwd": self.portable(str(fields["cwd"])),
                "started": fields["started"] - self.space.began,
                "stdin": text if whole else None,
                "stdin_latin1": latin1,
                "stdout": self.portable(read(".out")),
                "stderr": self.portable(read(".err")),
                "cut": fields["cut"] or max(size(".out"), size(".err")) > share,
                "before": self._copy(fields["before"]),
                "after": self._copy(fields.get("after")),
            }
        )

    def _copy(self, copy: str | None) -> str | None:
        """The snapshot of one of the shim's copies. It makes none of an empty folder."""
        if copy == "":
            self.snapshots[snapshots.name(b"")] = b""
            return snapshots.name(b"")
        if copy not in self._names:
            fits = sum(map(len, self.snapshots.values())) <= SNAPSHOTS_LIMIT - 2 * snapshots.LIMIT
            there = str(copy).isalnum() and (self._records / str(copy)).is_dir()
            self._names[copy] = self.snapshot(self._records / str(copy)) if fits and there else None
        return self._names[copy]


def _gateway(config: Config, space: Workspace, backend: Mapping[str, str]) -> "Gateway | None":
    if not config.service:
        return None
    try:
        from tooltrial.evaluator.service.gateway import Gateway
    except ModuleNotFoundError as error:
        raise TooltrialError(f"[service] needs {error.name}. Install tooltrial[service].") from None
    return Gateway(config, config.service, space, network.mentioned(backend))


def _files(folder: Path) -> dict[str, int]:
    """The size of each plain file in a folder, by name."""
    sizes = {}
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                sizes[entry.name] = entry.stat().st_size
    return sizes


def script(path: Path, body: str) -> None:
    """Linux runs no file that is open for writing, as it is in a child that another thread forks meanwhile.

    Such a child holds the first lock too, so the second waits until it has closed the file.
    """
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(f"#!/bin/sh\n{body}\n")
    with path.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)
    path.chmod(0o755)


@functools.cache
def _compiled_shim() -> bytes:
    """The shim as a .pyc file, which spares each call the time to compile it."""
    code = compile(Path(shim.__file__).read_text(encoding="utf-8"), "shim", "exec")
    return importlib.util.MAGIC_NUMBER + bytes(12) + marshal.dumps(code)
