"""The first process in a sandbox. It starts each command, and makes sockets on the sandbox's network.

No signal from inside can end it. It ends when our end of its stdin closes, and the kernel then kills the
rest. Like the shim, it imports only what loads at once.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import posix as os
import select
import sys

links: dict[int, _socket.socket] = {}
"""By pid, where a command's exit code goes."""


def spawn(argv: list[bytes], cwd: bytes, env: dict[str, str], streams: list[int]) -> int:
    copies = [(os.POSIX_SPAWN_DUP2, theirs, fd) for fd, theirs in enumerate(streams)]
    ignored = (_signal.SIGPIPE, _signal.SIGXFSZ)
    os.putenv("PATH", env["PATH"])
    try:
        os.chdir(cwd)
        return os.posix_spawnp(argv[0], argv, env, file_actions=copies, setsid=True, setsigdef=ignored)
    except OSError:  # a shell runs a script that has no #! line, or says what is wrong
        argv = [b"sh", b"-c", b'cd "$0" && exec "$@"', cwd, *argv]
        return os.posix_spawn("/bin/sh", argv, env, file_actions=copies, setsid=True, setsigdef=ignored)


def start(link: _socket.socket, streams: list[int]) -> None:
    """Start the command that comes over the link. Answer with its pid, or with an errno below zero."""
    try:
        argv, cwd, env = marshal.loads(b"".join(iter(lambda: link.recv(1 << 16), b"")))
        links[pid := spawn(argv, cwd, env, streams)] = link
    except (OSError, ValueError, EOFError) as error:
        pid = -getattr(error, "errno", 22)
    for fd in streams:
        os.close(fd)
    link.send(pid.to_bytes(4, signed=True))


def obey(control: _socket.socket) -> None:
    """A message asks for a signal; with a link, for a socket; with three streams too, for a command."""
    message, rights, *_ = control.recvmsg(64, 64, _socket.MSG_CMSG_CLOEXEC)
    if not message:
        os._exit(0)
    if not rights:
        return os.kill(*marshal.loads(message))
    link, *streams = memoryview(rights[0][2]).cast("i")
    if streams:
        return start(_socket.socket(fileno=link), streams)
    made = _socket.socket()
    _socket.socket(fileno=link).sendmsg([b"."], [(*rights[0][:2], made.fileno().to_bytes(4, sys.byteorder))])


def reap() -> None:
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if link := links.pop(ended[0], None):
            code = os.waitstatus_to_exitcode(ended[1])
            link.send(bytes([code if code >= 0 else 128 - code]))


if __name__ == "__main__":
    control = _socket.socket(fileno=0)
    wake, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    _signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    while True:
        try:
            if wake in select.select([control.fileno(), wake], [], [])[0]:
                os.read(wake, 1 << 16)
                reap()
            else:
                obey(control)
        except OSError:  # no child is left, or none of that pid, or nobody listens
            continue
