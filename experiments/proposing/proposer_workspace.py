"""Where a proposer looks and tries: the source, the evidence, and commands to build, rerun and hand in."""

import json
import os
import shlex
import shutil
import socketserver
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tooltrial.arms import edits
from tooltrial.arms.source import Source
from tooltrial.arms.traces import OUTPUTS
from tooltrial.candidates.build import Build
from tooltrial.evaluator import hooks
from tooltrial.evaluator.mcp import recorder_for
from tooltrial.evaluator.recorder import ATTEMPT_PATH
from tooltrial.experiments.lab import Lab
from tooltrial.model.call import Call
from tooltrial.model.config import Config
from tooltrial.model.proposal import Draft
from tooltrial.model.trap import Trap
from tooltrial.system import places, processes, snapshots
from tooltrial.system.workspace import Workspace

REPLAYS = 5
"""The most that one proposal may ask for, or the fix of one trap."""
ACCEPTED = "ACCEPTED."
"""Opens the answer to a `submit` that became a commit."""
# The files travel as an archive, so that we follow no link that the proposer made.
_CLIENT = """import json, os, socket, sys, tarfile
os.chdir(sys.argv[1])
with socket.socket(socket.AF_UNIX) as link:
    link.connect("link")
    link.sendall(json.dumps(sys.argv[3:]).encode() + b"\\n")
    with link.makefile("wb") as out, tarfile.open(fileobj=out, mode="w|") as archive:
        archive.add(sys.argv[2], "", filter=lambda each: None if each.name == ".git" else each)
    link.shutdown(socket.SHUT_WR)
    sys.stdout.buffer.write(link.makefile("rb").read())"""


@contextmanager
def opened(
    lab: Lab, source: Source, calls: Mapping[str, Call], replay: Callable[[Draft], str]
) -> Iterator[Workspace]:
    """`calls` are the evidence's. `replay` runs outside the sandbox, and says what it found."""
    with _with_source(lab.config, source) as space, _serving(space, source, replay, REPLAYS) as client:
        for number, call in calls.items():
            _add_call(lab, space, number, call)
        _script(space.bin / "replay", f'exec {client} "$*" "A trial."')
        yield space


@contextmanager
def for_traps(
    lab: Lab, source: Source, traps: Sequence[Trap], submit: Callable[[Draft], str]
) -> Iterator[Workspace]:
    """`submit` gets the ids as the target, and the commit's message as the hypothesis."""
    most = REPLAYS * len(traps)
    with _with_source(lab.config, source) as space, _serving(space, source, submit, most) as client:
        for trap in traps:
            _add_trap(lab, space, trap)
        space.shell(
            "git init -q && git add -Af && git -c user.name=- -c user.email=- commit -qm Base", seconds=600
        )
        _script(
            space.bin / "submit",
            f'said=$({client} "$*" "$(cat)"); echo "$said"',
            f"[[ $said = {ACCEPTED}* ]] && cd {_quoted(space.folder)} || exit",
            "git reset -q --hard && git clean -qfd",
        )
        yield space


@contextmanager
def _with_source(config: Config, source: Source) -> Iterator[Workspace]:
    with hooks.backend(config) as backend, Workspace(places.sandbox_for(config)) as space:
        source.write(space.folder)
        _add_build(config, space, backend)
        _script(
            space.bin / "rerun",
            f"cd {_quoted(space.folder)} || exit",
            f'[ -f "{OUTPUTS}/$1/run" ] || {{ echo "Name one of:" $(ls {OUTPUTS}) >&2; exit 2; }}',
            'if [ ! -f ../built ] || [ -n "$(find . -newer ../built -print -quit)" ]; then',
            "  build-and-install >../build.log 2>&1 || { tail -n 40 ../build.log >&2; exit 1; }",
            "fi",
            f'exec "{OUTPUTS}/$1/run" "${{@:2}}"',
        )
        yield space


def _add_build(config: Config, space: Workspace, backend: Mapping[str, str]) -> None:
    """The edited tool runs behind the shim, as in an attempt."""
    tool, folder = config.tool, space.root / "build"
    folder.mkdir()
    env = {name: places.fill(value, config, folder) for name, value in tool.env.items()}
    program, *args = (places.fill(word, config, folder) for word in shlex.split(tool.run))
    recorder_for(tool)(
        config, Build("", folder, (shutil.which(program) or program, *args), env, None), space, backend
    )
    space.sandbox = space.sandbox and space.sandbox.writing(folder)
    passed = space.for_building(tool.build_env)
    _script(
        space.bin / "build-and-install",
        *(f"export {name}={shlex.quote(value)}" for name, value in (passed | env).items()),
        f"cd {_quoted(folder)} || exit",
        f"tar -C {_quoted(space.folder)} --exclude=./.git -cf - . | tar -xmf - || exit",
        f"(\n{places.fill(tool.build or 'true', config, folder, shell=True)}\n) && touch ../built",
    )


def _add_call(lab: Lab, space: Workspace, number: str, call: Call) -> None:
    """A call of the evidence gets a folder with its whole output."""
    copy, folder = str(space.root / "copy"), (space.folder / OUTPUTS / number).resolve()
    folder.mkdir(parents=True)
    for name, text in {"stdin": call.stdin or "", "stdout": call.stdout, "stderr": call.stderr}.items():
        (folder / name).write_text(text, encoding="utf-8")
    line = lab.config.tool.line([arg.replace(ATTEMPT_PATH, copy) for arg in call.argv])
    variables = (each.replace(ATTEMPT_PATH, copy) for each in call.env)
    _script(
        folder / "run",
        *_restoring(lab, space, call.before, call.cwd),
        '[ $# = 0 ] || exec "$@"',
        f"exec {shlex.join(['env', *variables])} {line} <{_quoted(folder / 'stdin')}",
    )


def _add_trap(lab: Lab, space: Workspace, trap: Trap) -> None:
    (folder := (space.folder / OUTPUTS / trap.id).resolve()).mkdir(parents=True)
    setup, call, test = (shlex.join(["bash", "-c", each]) for each in (trap.setup, trap.call, trap.test))
    _script(
        folder / "run",
        *_restoring(lab, space, None, "."),
        f"{setup} >/dev/null",
        '[ $# = 0 ] || exec "$@"',
        f'{call} | tee ../stdout; echo "[exit code ${{PIPESTATUS[0]}}]"',
        f"{test} <../stdout >/dev/null 2>&1 && echo '[its test passes]' || echo '[its test fails]'",
    )


def _restoring(lab: Lab, space: Workspace, snapshot: str | None, cwd: str) -> list[str]:
    """The lines of a script that enter a fresh copy of some data."""
    data, copy = space.root / "data" / (snapshot or "start"), space.root / "copy"
    if not data.exists():
        stored = lab.store.attempts.snapshot(snapshot) if snapshot else None
        snapshots.unpack(lab.fixture if stored is None else stored, data / "work", data / "user")
    return [
        f"rm -rf {_quoted(copy)} && cp -R {_quoted(data)} {_quoted(copy)}",
        f"[ ! -d {_quoted(copy)}/user ] || export HOME={_quoted(copy)}/user",
        f"cd {_quoted(copy / 'work' / cwd)} || exit",
    ]


@contextmanager
def _serving(space: Workspace, source: Source, check: Callable[[Draft], str], most: int) -> Iterator[str]:
    """Gives a command that sends a target, a hypothesis and the folder to `check`, and prints its answer."""
    asked = 0

    def answer(target: str, hypothesis: str, archive: bytes) -> str:
        nonlocal asked
        if (asked := asked + 1) > most:
            return f"You have had your {most} checks. Finish with what you have."
        if len(archive) > source.room:
            return edits.TOO_LARGE
        made = edits.between(source, archive, space.mask)
        hypothesis = space.mask(hypothesis.encode(errors="replace")).decode()
        return check(Draft(name="trial", hypothesis=hypothesis, target=target, edits=made))

    class Handler(socketserver.StreamRequestHandler):
        timeout = 60

        def handle(self) -> None:
            # The proposer's command was ended, or the whole run.
            with suppress(ConnectionError, TimeoutError, processes.Interrupted):
                target, hypothesis = json.loads(self.rfile.readline(100_000))
                self.wfile.write(f"{answer(target, hypothesis, self.rfile.read(source.room + 1))}\n".encode())

    client = [os.path.realpath(sys.executable), "-I", "-S", "-c", _CLIENT, str(space.root), str(space.folder)]
    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # a socket's path may have only about 100 bytes
        (root := Path(short, "root")).symlink_to(space.root)
        server = socketserver.UnixStreamServer(str(root / "link"), Handler)
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            with processes.interrupting():
                yield shlex.join(client)
        finally:
            server.shutdown()


def _script(path: Path, *lines: str) -> None:
    path.write_text("\n".join(("#!/usr/bin/env bash", *lines, "")), encoding="utf-8")
    path.chmod(0o755)


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))
