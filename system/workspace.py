"""A fresh folder and HOME in which commands run, and outside which nothing of theirs lasts."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import psutil

from tooltrial.system import disk, installs, janitor, places, processes
from tooltrial.system.sandbox import Sandbox

_MARK = "TOOLTRIAL_WORKSPACE"
_SHORTEST_SECRET = 6
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
_TRUST = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Workspace:
    """Use it in a `with` block. Commands get `env` and no other variable of the user's."""

    def __init__(self, sandbox: Sandbox | None) -> None:
        self.root = places.scratch() / f"{os.getpid()}-{os.urandom(4).hex()}"
        self._ending = ExitStack()
        self._ending.enter_context(janitor.if_killed(_clear, self.root))
        self._ending.callback(remove, self.root)
        self._ending.callback(self.end_processes)
        self.root.mkdir(mode=0o700)
        self.folder, self.home, self.bin, self.tmp = (self.root / n for n in ("work", "home", "bin", "tmp"))
        for path in (self.folder, self.home, self.bin, self.tmp):
            path.mkdir()
        # A login shell resets PATH, and would lose whatever is in `bin`.
        (self.home / ".profile").write_text(f'export PATH={shlex.quote(str(self.bin))}:"$PATH"\n')
        self.sandbox = sandbox and sandbox.writing(self.root)
        self.env = {
            "PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "SHELL": shutil.which("bash") or "/bin/sh",
            "LANG": "C.UTF-8",
            _MARK: str(self.root),
            **installs.lend_version_managers(self.home),
        }
        self._older = set() if sandbox else set(psutil.pids())
        self.secrets: set[str] = set()
        self.began = time.time()
        self.meter: Callable[[float], object] = lambda cost: None
        """An adapter calls it with the agent's cost so far, which then counts even if the run is killed."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.close()

    @property
    def elapsed(self) -> float:
        return time.time() - self.began

    def reveal(self, *paths: Path) -> None:
        """Let commands read paths that the sandbox would hide."""
        self.sandbox = self.sandbox and self.sandbox.reading(*paths)

    def forward(self, port: int) -> None:
        """Let commands reach one loopback port of ours, at the same address."""

    def for_building(self, names: Iterable[str]) -> dict[str, str]:
        """Open the way to package registries. Gives a build's variables, with the user's of these names."""
        names = (*_TRUST, *_PROXIES, "NO_PROXY", "no_proxy", *names)
        passed = {name: os.environ[name] for name in names if name in os.environ}
        self.keep_secret(passed.values())
        return passed

    def keep_secret(self, values: Iterable[str]) -> None:
        """Have `mask` blank these values."""
        self.secrets.update(value for value in values if len(value) >= _SHORTEST_SECRET)

    def mask(self, data: bytes) -> bytes:
        """Blank each secret with as many stars, so that an archive stays valid."""
        for secret in sorted(map(os.fsencode, self.secrets), key=len, reverse=True):
            data = data.replace(secret, b"*" * len(secret))
        return data

    def run(
        self,
        argv: Sequence[str],
        *,
        seconds: float,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        merge: bool = False,
        watch: Callable[[str], bool] | None = None,
    ) -> processes.Finished:
        """As `processes.run`. A watched command gets SIGINT before it is killed, to report its spend."""
        cwd = cwd or self.folder
        cwd.mkdir(parents=True, exist_ok=True)  # the agent may have removed it
        ran = processes.run(
            self.sandbox.wrap(argv, cwd) if self.sandbox else argv,
            seconds=seconds,
            cwd=cwd,
            env={**self.env, **(env or {})},
            stdin=stdin,
            merge=merge,
            watch=watch,
            interrupt=self._interrupt if watch else None,
        )
        disk.require_room(self.root, cwd)
        return ran

    def shell(
        self, command: str, *, seconds: float, cwd: Path | None = None, merge: bool = True
    ) -> processes.Finished:
        return self.run([self.env["SHELL"], "-c", command], seconds=seconds, cwd=cwd, merge=merge)

    def end_processes(self) -> None:
        """Kill whatever left its process group. In a sandbox, that died with the command."""
        if not self.sandbox:
            self._older = _kill_marked(self.root, self._older)

    def _interrupt(self, pid: int) -> None:
        with suppress(psutil.Error, IndexError):
            process = psutil.Process(pid)
            if self.sandbox:  # bubblewrap starts an init, which starts the command
                process = process.children()[0].children()[0]
            process.send_signal(signal.SIGINT)


def sweep() -> int:
    """Remove the workspaces of runs that were killed, with their processes. Returns how many."""
    owners = {root: root.name.partition("-")[0] for root in places.scratch().iterdir()}
    left = [root for root, pid in owners.items() if pid.isdigit() and not psutil.pid_exists(int(pid))]
    for root in left:
        _clear(root)
    return len(left)


def remove(folder: Path) -> None:
    """Remove a tree, also where it holds read-only folders, as Go's module cache does."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
        subprocess.run(["rm", "-rf", folder], capture_output=True)


def _clear(root: Path) -> None:
    _kill_marked(root)
    remove(root)


def _kill_marked(root: Path, spared: Iterable[int] = ()) -> set[int]:
    """Kill the process group of each process that has a workspace's mark. Gives every pid that it saw."""
    seen, found = set(spared), True
    while found:
        new, found = set(psutil.pids()) - seen, False
        seen |= new
        for pid in new:
            with suppress(psutil.Error, OSError):
                if psutil.Process(pid).environ().get(_MARK) == str(root):
                    found = True
                    os.killpg(os.getpgid(pid), signal.SIGKILL)
    return seen
