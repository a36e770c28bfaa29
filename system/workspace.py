"""A fresh folder and HOME in which commands run, and outside which nothing of theirs lasts."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import psutil

from tooltrial.system import disk, installs, janitor, network, places, processes
from tooltrial.system.sandbox import Running, Sandbox

_MARK = "TOOLTRIAL_WORKSPACE"
SHORTEST_SECRET = 6
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
_TRUST = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Workspace:
    """Use it in a `with` block. Commands get `env` and no other variable of the user's."""

    def __init__(self, sandbox: Sandbox | None) -> None:
        self._running: Running | None = None
        self._starting = threading.Lock()
        self.root = places.scratch() / f"{os.getpid()}-{os.urandom(4).hex()}"
        self._ending = ExitStack()
        self._ending.enter_context(janitor.if_killed(_clear, self.root))
        self._ending.callback(remove, self.root)
        self._ending.callback(self.end_processes)
        self.root.mkdir(mode=0o700)
        self.folder, self.home, self.bin, self.tmp = (self.root / n for n in ("work", "home", "bin", "tmp"))
        self.tool_home: Path | None = None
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
            **installs.lend_version_managers(self.home, self.root),
        }
        self._older = set() if sandbox else set(psutil.pids())
        self.secrets: set[str] = set()
        self.began = time.time()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.close()

    @property
    def elapsed(self) -> float:
        return time.time() - self.began

    def at_end(self, callback: Callable[[], object]) -> None:
        """Have it called before the processes are killed."""
        self._ending.callback(callback)

    def give_tool_home(self) -> None:
        """Keep the HOME of commands apart from `home`, where an agent's program leaves its own files."""
        self.tool_home = self.root / "user"
        self.tool_home.mkdir()
        self.env["HOME"] = str(self.tool_home)
        with (self.home / ".profile").open("a") as profile:
            profile.write(f"export HOME={shlex.quote(self.env['HOME'])}\n")

    def reveal(self, *paths: Path) -> None:
        """Let commands read paths that the sandbox would hide."""
        self.sandbox = self.sandbox and self.sandbox.reading(*paths)

    def forward(self, port: int) -> None:
        """Let commands reach one loopback port of ours, at the same address."""
        self.reach(("127.0.0.1", port))

    def reach(self, *addresses: network.Address, by: network.Handler | None = None) -> None:
        """Let commands reach these addresses as we would, or a handler in their place."""
        self.sandbox = self.sandbox and self.sandbox.reaching(*addresses, by=by)

    def proxy(self, handler: network.Handler) -> dict[str, str]:
        """The variables that make a handler the HTTP proxy."""
        if self.sandbox:
            self.reach(address := ("127.0.0.254", 3128), by=handler)
        else:
            network.serve(listener := socket.create_server(("127.0.0.1", 0)), handler)
            self.at_end(lambda: network.stop(listener))
            address = listener.getsockname()
        return dict.fromkeys(_PROXIES, "http://{}:{}".format(*address)) | {"NODE_USE_ENV_PROXY": "1"}

    def for_building(self, names: Iterable[str]) -> dict[str, str]:
        """Open the way to package registries. Gives a build's variables, with the user's of these names."""
        names = (*_TRUST, *_PROXIES, "NO_PROXY", "no_proxy", *names)
        passed = {name: os.environ[name] for name in names if name in os.environ}
        self.keep_secret(passed.values())
        self.reach(*network.mentioned(passed))
        self.reveal(*(Path(value) for value in passed.values() if os.path.isabs(value)))
        if not self.sandbox or self.sandbox.online or passed.keys() & _PROXIES:
            return passed
        direct = ",".join(
            sorted({"localhost", "127.0.0.1", "::1", *(host for host, _ in self.sandbox.routes)})
        )
        return (
            passed | self.proxy(network.to_other_machines) | dict.fromkeys(("NO_PROXY", "no_proxy"), direct)
        )

    def keep_secret(self, values: Iterable[str]) -> None:
        """Have `mask` blank these values."""
        self.secrets.update(value for value in values if len(value) >= SHORTEST_SECRET)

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
        """As `processes.run`."""
        cwd = cwd or self.folder
        cwd.mkdir(parents=True, exist_ok=True)  # the agent may have removed it
        ran = processes.run(
            argv,
            seconds=seconds,
            cwd=cwd,
            env={**self.env, **(env or {})},
            stdin=stdin,
            merge=merge,
            watch=watch,
            start=self._starter(),
        )
        disk.require_room(self.root, cwd)
        return ran

    def shell(
        self, command: str, *, seconds: float, cwd: Path | None = None, merge: bool = True
    ) -> processes.Finished:
        return self.run([self.env["SHELL"], "-c", command], seconds=seconds, cwd=cwd, merge=merge)

    def start(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], streams: Sequence[int]
    ) -> processes.Child:
        """Start a command that lasts, on these three streams."""
        return self._starter()(processes.encoded(argv), cwd, {**self.env, **env}, streams)

    def end_processes(self) -> None:
        """Kill whatever left its process group."""
        if self._running:
            self._running.stop()
        elif not self.sandbox:
            self._older = _kill_marked(self.root, self._older)

    def _starter(self) -> processes.Start:
        """One sandbox serves every command, until it is to show more files or know more hosts."""
        if not self.sandbox:
            return processes.Local
        with self._starting:
            if not (self._running and self._running.serves(self.sandbox)):
                self.end_processes()
                self._running = Running(self.sandbox)
            self._running.open_routes(self.sandbox)
            return self._running.start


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
