"""Where a proposer looks and tries: the source, the evidence, and commands to build, rerun and replay."""

import os
import shlex
import shutil
import socketserver
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from tooltrial.arms import edits
from tooltrial.arms.source import Source
from tooltrial.arms.traces import OUTPUTS
from tooltrial.candidates.build import Build
from tooltrial.evaluator import hooks
from tooltrial.evaluator.recorder import ATTEMPT_PATH, Recorder
from tooltrial.experiments.lab import Lab
from tooltrial.model.call import Call
from tooltrial.model.config import Config
from tooltrial.model.proposal import Draft
from tooltrial.system import places, processes, snapshots
from tooltrial.system.workspace import Workspace

REPLAYS = 5
"""The most that one proposal may ask for."""
# The files travel as an archive, so that we follow no link that the proposer made.
_REPLAY = """import os, socket, sys, tarfile
os.chdir(sys.argv[1])
with socket.socket(socket.AF_UNIX) as link:
    link.connect("replay")
    link.sendall(" ".join(sys.argv[3:]).encode() + b"\\n")
    with link.makefile("wb") as out, tarfile.open(fileobj=out, mode="w|") as archive:
        archive.add(sys.argv[2], "")
    link.shutdown(socket.SHUT_WR)
    sys.stdout.buffer.write(link.makefile("rb").read())"""


@contextmanager
def opened(
    lab: Lab, source: Source, calls: Mapping[str, Call], replay: Callable[[Draft], str]
) -> Iterator[Workspace]:
    """`calls` are the evidence's. `replay` runs outside the sandbox, and says what it found."""
    config = lab.config
    with hooks.backend(config) as backend, Workspace(places.sandbox_for(config)) as space:
        source.write(space.folder)
        _add_build(config, space, backend)
        _add_rerun(lab, space, calls)
        with _serving_replays(space, source, replay):
            yield space


def _add_build(config: Config, space: Workspace, backend: Mapping[str, str]) -> None:
    """The edited tool runs behind the shim, as in an attempt."""
    tool, folder = config.tool, space.root / "build"
    folder.mkdir()
    env = {name: places.fill(value, config, folder) for name, value in tool.env.items()}
    program, *args = (places.fill(word, config, folder) for word in shlex.split(tool.run))
    Recorder(config, Build("", folder, (shutil.which(program) or program, *args), env, None), space, backend)
    space.sandbox = space.sandbox and space.sandbox.writing(folder)
    passed = space.for_building(tool.build_env)
    _script(
        space.bin / "build-and-install",
        *(f"export {name}={shlex.quote(value)}" for name, value in (passed | env).items()),
        f"cd {_quoted(folder)} && cp -R {_quoted(space.folder)}/. . || exit",
        f"(\n{places.fill(tool.build or 'true', config, folder, shell=True)}\n) && touch ../built",
    )


def _add_rerun(lab: Lab, space: Workspace, calls: Mapping[str, Call]) -> None:
    """Each call gets a folder with its whole output, and a script that restores its data and makes it."""
    root, copy = space.root, space.root / "copy"
    for number, call in calls.items():
        folder = (space.folder / OUTPUTS / number).resolve()
        folder.mkdir(parents=True)
        for name, text in {"stdin": call.stdin or "", "stdout": call.stdout, "stderr": call.stderr}.items():
            (folder / name).write_text(text, encoding="utf-8")
        data = root / "data" / (call.before or "start")
        if not data.exists():
            stored = lab.store.attempts.snapshot(call.before) if call.before else None
            snapshots.unpack(lab.fixture if stored is None else stored, data / "work", data / "user")
        line = lab.config.tool.line([arg.replace(ATTEMPT_PATH, str(copy)) for arg in call.argv])
        variables = (each.replace(ATTEMPT_PATH, str(copy)) for each in call.env)
        _script(
            folder / "run",
            f"rm -rf {_quoted(copy)} && cp -R {_quoted(data)} {_quoted(copy)}",
            f"[ ! -d {_quoted(copy)}/user ] || export HOME={_quoted(copy)}/user",
            f"cd {_quoted(copy / 'work' / call.cwd)} || exit",
            '[ $# = 0 ] || exec "$@"',
            f"exec {shlex.join(['env', *variables])} {line} <{_quoted(folder / 'stdin')}",
        )
    _script(
        space.bin / "rerun",
        f"cd {_quoted(space.folder)} || exit",
        f'[ -f "{OUTPUTS}/$1/run" ] || {{ echo "Name a call of the evidence: rerun 1.1" >&2; exit 2; }}',
        'if [ ! -f ../built ] || [ -n "$(find . -newer ../built -print -quit)" ]; then',
        "  build-and-install >../build.log 2>&1 || { tail -n 40 ../build.log >&2; exit 1; }",
        "fi",
        f'exec "{OUTPUTS}/$1/run" "${{@:2}}"',
    )


@contextmanager
def _serving_replays(space: Workspace, source: Source, replay: Callable[[Draft], str]) -> Iterator[None]:
    asked = 0

    def answer(target: str, archive: bytes) -> str:
        nonlocal asked
        if (asked := asked + 1) > REPLAYS:
            return f"You have had your {REPLAYS} replays. Finish with what you have."
        if len(archive) > source.room:
            return edits.TOO_LARGE
        made = edits.between(source, archive, space.mask)
        return replay(Draft(name="trial", hypothesis="A trial.", target=target, edits=made))

    class Handler(socketserver.StreamRequestHandler):
        timeout = 60

        def handle(self) -> None:
            # The proposer's command was ended, or the whole run.
            with suppress(ConnectionError, TimeoutError, processes.Interrupted):
                target = self.rfile.readline(200).decode(errors="replace").strip()
                self.wfile.write(f"{answer(target, self.rfile.read(source.room + 1))}\n".encode())

    client = [os.path.realpath(sys.executable), "-I", "-S", "-c", _REPLAY, str(space.root), str(space.folder)]
    _script(space.bin / "replay", f'exec {shlex.join(client)} "$@"')
    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # a socket's path may have only about 100 bytes
        (root := Path(short, "root")).symlink_to(space.root)
        server = socketserver.UnixStreamServer(str(root / "replay"), Handler)
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield
        except KeyboardInterrupt:
            processes.interrupted.set()  # or the shutdown would wait for a replay under way
            raise
        finally:
            server.shutdown()


def _script(path: Path, *lines: str) -> None:
    path.write_text("\n".join(("#!/usr/bin/env bash", *lines, "")), encoding="utf-8")
    path.chmod(0o755)


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))
