"""The shim: stands first on PATH, records a call, and otherwise behaves as the tool does.

It runs as `python -I -S shim SETTINGS ARGS...` for every call, so it imports only what loads at once.
A call leaves files in the records folder: ID.begin, ID.out, ID.err, ID.in and ID.end. It also adds a
byte to the file `tally`, and another if it could not be recorded, so that a missing record shows.
"""

import _signal  # type: ignore[import-not-found]  # `signal` imports enum, which doubles our start-up
import _stat as stat
import marshal
import select
import sys
import time
from _json import encode_basestring_ascii

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Sequence
    from typing import Any
else:
    import posix as os  # `os` itself would add a fifth to our start-up

KEEP = 1 << 20
"""Bytes kept of each stream."""
MOST_CALLS = 2000
"""Later calls of an attempt run, but are not recorded."""
REFUSED = 77
REFUSAL = "This call was not run: only commands that change nothing are allowed here.\n"
_HERE = 1  # os.SEEK_CUR
FORWARDED = (_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM)


def subcommand(argv: "Sequence[str]", global_options: "Sequence[str]") -> list[str]:
    """The arguments from the subcommand on."""
    widths = {option.split()[0]: len(option.split()) for option in global_options}
    rest = list(argv)
    while rest and (name := rest[0].partition("=")[0]) in widths:
        del rest[: widths[name] if name == rest[0] else 1]
    return rest


def read_only(argv: "Sequence[str]", rules: "Sequence[str]", global_options: "Sequence[str]") -> bool:
    """Whether a call is declared to change nothing. What cannot be told is not."""
    rest = subcommand(argv, global_options)
    if rest[-1:] in (["--help"], ["--version"]) and "--" not in rest:
        previous = "".join(rest[-2:-1])  # after `--body`, `--help` might be a value
        if not previous.startswith("-") or "=" in previous:
            return True
    # Where the rules name subcommands, no first word is an operand.
    if (rest == ["-h"] or rest[:1] == ["help"]) and not any(rule.lstrip()[:1] in "*!" for rule in rules):
        rules = [*rules, rest[0]]
    for rule in rules:
        words = [word for word in rule.split() if word[0] != "!" and word != "*"]
        barred = [word[1:] for word in rule.split() if word[0] == "!"]
        if rule.strip() and rest[: len(words)] == words and not any(_holds(rest, word) for word in barred):
            return True
    return False


def _holds(args: list[str], word: str) -> bool:
    """Whether an option or word is among the arguments, in any of its usual spellings."""
    if len(word) == 2 and word[0] == "-":  # -X, -XPOST, -sX
        return any(arg[:1] == "-" and arg[:2] != "--" and word[1] in arg for arg in args)
    names = [arg.partition("=")[0] for arg in args]  # --method, --method=POST, --meth
    return any(
        name == word or (len(name) > 2 and name[:2] == "--" and word.startswith(name)) for name in names
    )


def survey(folder: str, beside: "dict[str, str]", limit: int) -> "tuple[str | None, list[Any]]":
    """A name that changes when the state does, and each entry with its path and mode. None if too large.

    The state is the folder, as if it also held each path of `beside` under that name.
    """
    entries = {name: f"{folder}/{name}" for name in os.listdir(folder)}
    entries |= {name: path for name, path in beside.items() if os.access(path, os.F_OK)}
    marks, size, queue = [], 0, list(entries.items())
    for entry, path in queue:
        s = os.lstat(path)
        if stat.S_ISDIR(s.st_mode):
            queue += [(f"{entry}/{name}", f"{path}/{name}") for name in os.listdir(path)]
        marks.append((entry, path, s.st_mode, s.st_size, s.st_ino, s.st_mtime_ns, s.st_ctime_ns))
        if (size := size + 512 + s.st_size) > limit:
            return None, []
    if not marks:
        return "", []
    from _blake2 import blake2s

    return blake2s(ascii(sorted(marks)).encode(), digest_size=8).hexdigest(), marks


def snapshot(folder: str, beside: "dict[str, str]", store: str, limit: int) -> str | None:
    """Copy the state, unless it is as an earlier copy found it. Returns the copy's name."""
    try:
        name, marks = survey(folder, beside, limit)
        if name and not os.access(copy := f"{store}/{name}", os.F_OK):
            os.mkdir(draft := f"{copy}.{os.urandom(4).hex()}")
            for entry, path, mode, *_ in marks:
                _copy(path, f"{draft}/{entry}", mode)
            if not os.access(copy, os.F_OK):
                os.rename(draft, copy)
        return name
    except OSError:  # another call changed the folder under us
        return None


def _copy(source: str, target: str, mode: int) -> None:
    if stat.S_ISDIR(mode):
        os.mkdir(target)
    elif stat.S_ISLNK(mode):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISREG(mode):
        with open(source, "rb") as old, open(target, "wb") as new:
            new.write(old.read())
        os.chmod(target, mode & 0o777 | 0o600)


class Notes:
    """The files of one call. Failing to write them never disturbs the tool."""

    def __init__(self, records: str) -> None:
        self.stem, self.tally = f"{records}/{time.time_ns()}-{os.urandom(4).hex()}", f"{records}/tally"
        try:
            self.wanted = os.stat(self.tally).st_size < MOST_CALLS
        except OSError:
            self.wanted = False

    def write(self, suffix: str, data: bytes) -> None:
        if self.wanted and not _append(f"{self.stem}.{suffix}", data, os.O_CREAT):
            self.wanted = False
            self.count()

    def count(self) -> None:
        _append(self.tally, b".", 0)


def _as_json(value: object) -> str:
    """`json` imports `re`, which would double our start-up."""
    if isinstance(value, dict):
        return "{" + ",".join(f'"{key}":{_as_json(item)}' for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_as_json, value)) + "]"
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    return "null" if value is None else repr(value).lower()


def _append(path: str, data: bytes, flags: int) -> bool:
    try:
        fd = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | flags, 0o600)
        try:
            return os.write(fd, data) == len(data)
        finally:
            os.close(fd)
    except OSError:
        return False


class Tap:
    """Keeps the start of a stream in a file, and counts all of it."""

    def __init__(self, notes: Notes, suffix: str) -> None:
        self.notes, self.suffix, self.size, self.closed = notes, suffix, 0, False

    def keep(self, chunk: bytes) -> None:
        if chunk and self.size < KEEP:
            self.notes.write(self.suffix, chunk[: KEEP - self.size])
        self.size += len(chunk)


class Feed:
    """Lends a piped stdin to the tool, and takes from it only what the tool read.

    So `list | while read id; do tool show $id; done` keeps its lines. Needs Linux's tee(2).
    """

    def __init__(self, tap: Tap) -> None:
        import ctypes
        import fcntl

        self.tap, self.lent, self.tee = tap, 0, ctypes.CDLL(None).tee
        self.read, self.write = os.pipe()
        fcntl.fcntl(self.write, fcntl.F_SETPIPE_SZ, 1)  # one buffer: writable only once the tool has read it

    def advance(self) -> bool:
        """Take what the tool has read, or lend it more. False at the end of the input."""
        if self.lent:
            self.settle()
        elif (lent := self.tee(0, self.write, 1 << 16, 0)) > 0:
            self.lent = lent
        else:
            os.close(self.write)
            return False
        return True

    def settle(self) -> None:
        unread = len(os.read(self.read, self.lent)) if self.lent and _readable(self.read) else 0
        self.tap.keep(os.read(0, self.lent - unread))
        self.lent = 0


def _readable(fd: int) -> bool:
    return bool(select.select([fd], [], [], 0)[0])


def _channel(fd: int) -> tuple[int, int]:
    """A pipe to stand in for an output stream, or a terminal if the stream is one."""
    if not os.isatty(fd):
        return os.pipe()
    import tty

    ours, theirs = os.openpty()
    tty.setraw(theirs)
    return ours, theirs


def _forward(source: int, fd: int, tap: Tap) -> bool:
    """Pass one chunk on. False once either end has closed."""
    try:
        chunk = os.read(source, 1 << 16)
    except OSError:  # a terminal's way to say that it has ended
        return False
    tap.keep(chunk)
    rest = memoryview(chunk)
    while rest:
        try:
            rest = rest[os.write(fd, rest) :]
        except BlockingIOError:
            select.select([], [fd], [])
        except OSError:
            tap.closed = True
            return False
    return bool(chunk)


def _spawn(settings: "dict[str, Any]", argv: list[str], links: list[tuple[int, int, int]]) -> int:
    given: Any = os.environ  # of bytes, in `posix`
    env = {name: value for name, value in given.items() if name not in settings["withheld"]}
    # A tool that starts itself is making no call of the agent's.
    env[b"PATH"] = env.get(b"PATH", b"").replace(settings["bin"], settings["unrecorded"])
    env |= settings["env"]
    options: Any = {"file_actions": links, "setsigdef": (_signal.SIGPIPE, _signal.SIGXFSZ)}
    if settings["suite"]:
        command = [*settings["commands"][argv[0]], *argv[1:]]
    else:
        command = [*settings["commands"][settings["name"]], *argv]
    try:
        return os.posix_spawn(command[0], command, env, **options)
    except OSError:  # a shell runs a script that has no #! line, or says what is wrong
        return os.posix_spawn("/bin/sh", ["sh", "-c", 'exec "$0" "$@"', *command], env, **options)


def run(settings: "dict[str, Any]", argv: list[str], taps: list[Tap]) -> tuple[int, bool]:
    """Run the tool between taps. Returns its exit code, and whether its input is known."""
    stdin = os.fstat(0)
    feed = Feed(taps[0]) if stat.S_ISFIFO(stdin.st_mode) and sys.platform == "linux" else None
    offset = os.lseek(0, 0, _HERE) if stat.S_ISREG(stdin.st_mode) else None
    channels = {fd: _channel(fd) for fd in (1, 2)}
    links = [(os.POSIX_SPAWN_DUP2, theirs, fd) for fd, (_, theirs) in channels.items()]
    links += [(os.POSIX_SPAWN_DUP2, feed.read, 0)] if feed else []
    wake, waker = os.pipe()
    os.set_blocking(waker, False)
    _signal.set_wakeup_fd(waker)
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    pid = _spawn(settings, argv, links)
    for number in FORWARDED:
        _signal.signal(number, lambda number, _: os.kill(pid, number))
    sources = {ours: fd for fd, (ours, _) in channels.items()}
    for _, theirs in channels.values():
        os.close(theirs)

    def pump(ready: list[int]) -> None:
        for source in [source for source in sources if source in ready]:
            if not _forward(source, sources[source], taps[sources[source]]):
                os.close(source)  # the tool now meets the closed pipe itself
                del sources[source]

    feeding = feed
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        reads = [wake, *sources, *([0] if feeding and not feeding.lent else [])]
        ready, drained, _ = select.select(reads, [feeding.write] if feeding and feeding.lent else [], [])
        if wake in ready:
            os.read(wake, 64)
        if feeding and (drained or 0 in ready) and not feeding.advance():
            feeding = None
        pump(ready)
    for number in FORWARDED:
        _signal.signal(number, _signal.SIG_DFL)
    for _ in range(32):  # what is left in the pipes; a daemon that holds them is not awaited
        pump(select.select(list(sources), [], [], 0)[0])
    if feed:
        feed.settle()
    elif offset is not None:
        taps[0].keep(os.pread(0, min(max(os.lseek(0, 0, _HERE) - offset, 0), KEEP + 1), offset))
    known = feed is not None or offset is not None or _is_null(0)
    return os.waitstatus_to_exitcode(ended[1]), known and taps[0].size <= KEEP


def _is_null(fd: int) -> bool:
    status = os.fstat(fd)
    return stat.S_ISCHR(status.st_mode) and status.st_rdev == os.stat("/dev/null").st_rdev


def _cwd(folder: str) -> str:
    try:
        if (cwd := os.getcwd()) == folder:
            return "."
        from posixpath import relpath

        return relpath(cwd, folder)
    except OSError:  # it has been removed, so the call cannot be made again
        return ".."


def _changed_variables(settings: "dict[str, Any]") -> list[str]:
    """Those that are not as the workspace set them."""
    given: Any = os.environ
    return [
        (name + b"=" + value).decode(errors="replace")
        for name, value in given.items()
        if settings["inherited"].get(name) != value and name not in settings["withheld"]
    ]


def main(settings: "dict[str, Any]", argv: list[str]) -> int:
    for fd in (0, 1, 2):  # after `2>&-`, our own files must not land on the standard streams
        try:
            os.fstat(fd)
        except OSError:
            os.set_inheritable(os.open("/dev/null", os.O_RDWR), True)
    records, folder, limit = settings["records"], settings["folder"], settings["limit"]
    notes = Notes(records)
    refused = settings["guarded"] and not read_only(argv, settings["read_only"], settings["global_options"])
    before = snapshot(folder, settings["beside"], records, limit) if notes.wanted else None
    began = time.time()
    beginning = {
        "argv": argv,
        "env": _changed_variables(settings),
        "cwd": _cwd(folder),
        "started": began,
        "before": before,
        "refused": refused,
        "stdout_piped": stat.S_ISFIFO(os.fstat(1).st_mode) and os.fstat(1)[1:3] != os.fstat(2)[1:3],
        "stdout_saved": not stat.S_ISFIFO(os.fstat(1).st_mode) and os.fstat(1)[1:3] != os.fstat(2)[1:3],
        "stderr_discarded": _is_null(2),
    }
    notes.write("begin", _as_json(beginning).encode())
    notes.count()
    taps = [Tap(notes, suffix) for suffix in ("in", "out", "err")]
    if refused:
        taps[2].keep(REFUSAL.encode())
        os.write(2, REFUSAL.encode())
        code, known = REFUSED, True
    else:
        code, known = run(settings, argv, taps)
    ending = {
        "exit_code": code,
        "seconds": time.time() - began,
        "stdout_bytes": taps[1].size,
        "cut": max(taps[1].size, taps[2].size) > KEEP,
        "closed": taps[1].closed,
        "stdin_known": known,
        "after": snapshot(folder, settings["beside"], records, limit) if notes.wanted else None,
    }
    notes.write("end", _as_json(ending).encode())
    if code < 0:  # die as the tool died
        if -code != _signal.SIGKILL:
            _signal.signal(-code, _signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    return code


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as settings_file:
        os._exit(main(marshal.load(settings_file), sys.argv[2:]))
