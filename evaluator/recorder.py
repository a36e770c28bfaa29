"""Putting a build behind the shim in a workspace, and reading the calls that it recorded."""

import ast
import functools
import importlib.util
import marshal
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tooltrial.candidates.build import Build
from tooltrial.evaluator import shim
from tooltrial.model.call import Call
from tooltrial.model.config import Config
from tooltrial.system import processes, snapshots
from tooltrial.system.workspace import Workspace

# Records name these in place of the real folders, so that a call can run again anywhere.
ATTEMPT_PATH = "/tooltrial/attempt"
BUILD_PATH = "/tooltrial/build"
MODEL_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY")


class Recorder:
    def __init__(self, config: Config, build: Build, space: Workspace, backend: Mapping[str, str]) -> None:
        """Install the shim. `backend` holds the variables that the setup hook handed over."""
        tool = config.tool
        self.space = space
        self.snapshots: dict[str, bytes] = {}
        self._paths = {str(space.root): ATTEMPT_PATH, str(build.folder): BUILD_PATH}
        self._records = space.root / "records"
        self._names: dict[str | None, str | None] = {None: None}
        passed = {name: os.environ[name] for name in tool.pass_env if name in os.environ}
        space.env |= passed | dict(backend)
        space.keep_secret([*passed.values(), *backend.values()])
        space.reveal(build.folder, Path(build.command[0]))
        self._records.mkdir()
        (unrecorded := space.root / "tool").mkdir()
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in build.env.items())
        _script(unrecorded / tool.name, f'{exports}exec {shlex.join(build.command)} "$@"')
        keys = {*MODEL_KEYS, *(agent.key_env for agent in config.every_agent.values())}
        settings = {
            "command": [str(unrecorded / tool.name)],
            "withheld": keys - set(tool.pass_env),
            "bin": str(space.bin),
            "unrecorded": str(unrecorded),
            "records": str(self._records),
            "folder": str(space.folder),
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
        _script(space.bin / tool.name, f'exec {shlex.join(start)} "$@"')

    def calls(self) -> tuple[Call, ...]:
        """Every call so far, in the order that they began."""
        begun = [path for path in sorted(self._records.glob("*.begin")) if path.stat().st_size]
        return tuple(map(self._call, begun))

    def snapshot(self, folder: Path) -> str | None:
        """Add a folder to `snapshots` and return its name, or None if it is gone or too large."""
        try:
            data = self.space.mask(snapshots.pack(folder))
        except (snapshots.TooLarge, OSError):
            return None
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

    def _call(self, begin: Path) -> Call:
        def read(suffix: str) -> bytes:
            path = begin.with_suffix(suffix)
            return path.read_bytes() if path.exists() else b""

        fields: dict[str, Any] = ast.literal_eval(read(".begin").decode())
        unfinished = {"exit_code": None, "seconds": self.space.elapsed - fields["started"] + self.space.began}
        fields |= ast.literal_eval(read(".end").decode() or "None") or unfinished
        return Call.model_validate(
            {
                "stdin": self.portable(read(".in")) if fields.pop("stdin_known", False) else None,
                **fields,
                "argv": [self.portable(arg) for arg in fields["argv"]],
                "cwd": self.portable(fields["cwd"]),
                "started": fields["started"] - self.space.began,
                "stdout": self.portable(read(".out")),
                "stderr": self.portable(read(".err")),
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
            self._names[copy] = self.snapshot(self._records / str(copy))
        return self._names[copy]


def _script(path: Path, body: str) -> None:
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@functools.cache
def _compiled_shim() -> bytes:
    """The shim as a .pyc file, which spares each call the time to compile it."""
    code = compile(Path(shim.__file__).read_text(), "shim", "exec")
    return importlib.util.MAGIC_NUMBER + bytes(12) + marshal.dumps(code)
