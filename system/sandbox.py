"""The sandbox, on bubblewrap. It has the files and addresses that it is shown, and nothing else."""

import fcntl
import functools
import marshal
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from tooltrial.model.errors import Stopped
from tooltrial.system import network, processes

SYSTEM = ("/usr", "/etc", "/opt", "/nix", "/sys", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_BASE = (
    *("--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"),
    *("--unshare-pid", "--as-pid-1", "--unshare-ipc", "--cap-drop", "ALL"),
)
_SET_ADDRESS = 0x8916  # SIOCSIFADDR


@functools.cache
def program() -> str | None:
    """bubblewrap's path, if it is installed and the kernel lets it work."""
    path = shutil.which("bwrap")
    trial = ("--ro-bind", "/", "/", *_BASE, "--unshare-net", "true")
    return path if path and subprocess.run([path, *trial], capture_output=True).returncode == 0 else None


@dataclass(frozen=True)
class Sandbox:
    """What a command may see, change and reach. Where paths nest, the innermost rule holds."""

    readable: frozenset[Path] = frozenset()
    writable: frozenset[Path] = frozenset()
    hidden: frozenset[Path] = frozenset()
    """Hidden even where they lie in something that is shown."""
    routes: Mapping[network.Address, network.Handler] = field(default_factory=dict)
    online: bool = False
    """It shares our network, and needs no routes."""

    def reading(self, *paths: Path) -> "Sandbox":
        return replace(self, readable=self.readable.union(paths))

    def writing(self, *paths: Path) -> "Sandbox":
        return replace(self, writable=self.writable.union(paths))

    def reaching(self, *addresses: network.Address, by: network.Handler | None = None) -> "Sandbox":
        """With a tunnel to each address, or with a handler that answers in its place."""
        if by:
            return replace(self, routes={**self.routes, **dict.fromkeys(addresses, by)})
        tunnels = {address: functools.partial(network.tunnel, address) for address in addresses}
        return replace(self, routes={**tunnels, **self.routes})

    @functools.cached_property
    def names(self) -> dict[str, str]:
        """The address that each routed host has inside."""
        names = sorted({host for host, _ in self.routes if re.search("[a-z]", host)} - {"localhost"})
        return {} if self.online else {name: f"127.1.0.{number}" for number, name in enumerate(names, 1)}

    @functools.cached_property
    def mounts(self) -> list[str]:
        own = (*SYSTEM, sys.base_prefix, sys.prefix, *["/etc/resolv.conf"] * self.online)
        shown = [*own, *map(str, self.readable)]
        if Path("/") in self.readable:  # the root itself would cover our /proc and /tmp
            shown += [f"/{name}" for name in os.listdir("/") if name not in ("dev", "proc", "tmp")]
        shown = [path for path in shown if os.path.exists(path) and _way(path)[0] != "/"]
        rules = {link: "--symlink" for path in shown for link in _way(path)[1]}
        rules |= {_way(path)[0]: "--ro-bind" for path in shown}
        rules |= {os.path.realpath(path): "--tmpfs" for path in self.hidden if path.exists()}
        rules |= {os.path.realpath(path): "--bind" for path in self.writable}
        words: list[str] = []
        around = [("", "--tmpfs")]
        for path in sorted(rules, key=lambda path: path.split("/")):
            while not path.startswith(f"{around[-1][0]}/"):
                around.pop()
            rule, outer = rules[path], around[-1][1]
            if rule == "--symlink":
                words += [rule, os.readlink(path), path] * (outer == "--tmpfs")
            elif rule != outer:
                around.append((path, rule))
                blank = [rule] if os.path.isdir(path) else ["--ro-bind", os.devnull]
                words += [*(blank if rule == "--tmpfs" else [rule, path]), path]
        return words


class Running:
    """One sandbox for any number of commands, which share its /tmp and its network."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox, names = sandbox, sandbox.names
        self._listeners: dict[network.Address, socket.socket] = {}
        argv = [str(program()), *_BASE, *["--unshare-net"] * (not sandbox.online), *sandbox.mounts]
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, open(os.memfd_create("hosts"), "w+") as hosts:
            if names:
                hosts.writelines(["127.0.0.1 localhost\n", *(f"{names[name]} {name}\n" for name in names)])
                hosts.seek(0)
                argv += ["--ro-bind-data", str(hosts.fileno()), os.path.realpath("/etc/hosts")]
            boot = "import marshal, posix; exec(marshal.loads(posix.read(0, 1 << 16)))"
            argv += ["--remount-ro", "/", "--chdir", "/", _way(sys.executable)[0], "-I", "-S", "-c", boot]
            self._control.send(_warden())
            self._process = subprocess.Popen(
                argv,
                env={},
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[hosts.fileno()] * bool(names),
                start_new_session=True,
            )

    def serves(self, sandbox: Sandbox) -> bool:
        """Whether it still runs, and has these files and names. They cannot be added later."""
        same = (self._sandbox.mounts, self._sandbox.names) == (sandbox.mounts, sandbox.names)
        return same and self._process.poll() is None

    def open_routes(self, sandbox: Sandbox) -> None:
        inside = sandbox.names | dict.fromkeys(network.LOOPBACK, "127.0.0.1")
        for (host, port), handler in sandbox.routes.items():
            if not sandbox.online and (address := (inside.get(host, host), port)) not in self._listeners:
                self._listen(address, handler)

    def start(
        self, argv: Sequence[bytes], cwd: Path | None, env: Mapping[str, str] | None, streams: Sequence[int]
    ) -> processes.Child:
        request = marshal.dumps((list(argv), bytes(cwd or Path("/")), dict(env or {})))
        link, answer, _ = self._ask(request, streams)
        if (pid := int.from_bytes(answer, signed=True)) < 0:
            link.close()
            raise OSError(-pid, os.strerror(-pid))
        return _Command(self._control, link, pid)

    def stop(self) -> str:
        """End every process in it. Gives what bubblewrap said."""
        for listener in self._listeners.values():
            network.stop(listener)
        self._control.close()
        if self._process.stdout and not self._process.stdout.closed:
            with suppress(subprocess.TimeoutExpired):
                return processes.text(self._process.communicate(timeout=30)[0])
            os.killpg(self._process.pid, signal.SIGKILL)
        return ""

    def _listen(self, address: network.Address, handler: network.Handler) -> None:
        """The socket is made inside and bound here, where we have the right to any port and address."""
        link, _, (fd,) = self._ask(b"", ())
        link.close()
        listener = self._listeners[address] = socket.socket(fileno=fd)
        try:
            if not address[0].startswith("127."):
                alias = f"lo:{len(self._listeners)}".encode()
                request = struct.pack("16sHH4s16x", alias, socket.AF_INET, 0, socket.inet_aton(address[0]))
                fcntl.ioctl(listener, _SET_ADDRESS, request)
            listener.bind(address)
        except (OSError, OverflowError) as error:
            raise Stopped(
                f"The sandbox cannot open {address[0]}:{address[1]}: {error}. Check the study's hosts."
            ) from None
        network.serve(listener, handler)

    def _ask(self, request: bytes, streams: Sequence[int]) -> tuple[socket.socket, bytes, list[int]]:
        link, theirs = socket.socketpair()
        with suppress(ConnectionError):
            with theirs:
                socket.send_fds(self._control, [b"."], [theirs.fileno(), *streams])
            if request:
                link.sendall(request)
                link.shutdown(socket.SHUT_WR)
            answer, fds, *_ = socket.recv_fds(link, 4, 1, socket.MSG_CMSG_CLOEXEC)
            if answer:
                return link, answer, fds
        link.close()
        raise Stopped(f"The sandbox did not start: {self.stop().strip()}")


@dataclass
class _Command:
    control: socket.socket
    link: socket.socket
    pid: int
    code: int | None = None

    def wait(self, seconds: float | None = None) -> int | None:
        if self.code is None:
            self.link.settimeout(seconds)
            with suppress(TimeoutError, BlockingIOError):
                self.code = (self.link.recv(1) or [128 + signal.SIGKILL])[0]
                self.link.close()
        return self.code

    def interrupt(self) -> None:
        self._send(self.pid, signal.SIGINT)

    def kill(self) -> None:
        self._send(-self.pid, signal.SIGKILL)

    def _send(self, pid: int, number: int) -> None:
        with suppress(OSError):  # the whole sandbox has ended
            self.control.send(marshal.dumps((pid, int(number))))


@functools.cache
def _warden() -> bytes:
    source = Path(__file__).with_name("warden.py").read_text(encoding="utf-8")
    return marshal.dumps(compile(source, "warden", "exec"))


@functools.lru_cache(1024)
def _way(path: str) -> tuple[str, tuple[str, ...]]:
    """Where a path that exists leads, and each symbolic link on the way."""
    return os.path.realpath(path), tuple(map(str, _links(Path(path))))


def _links(path: Path) -> Iterator[Path]:
    for step in (path, *path.parents):
        if step.is_symlink():
            yield (link := step.parent.resolve() / step.name)
            yield from _links(link.parent / link.readlink())
