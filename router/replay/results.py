"""What a call gave, as named texts: its streams, and what it did to each file."""

import difflib
import re
import zlib
from collections.abc import Sequence
from fnmatch import fnmatchcase

from tooltrial.model.base import Frozen
from tooltrial.model.call import Call
from tooltrial.system import snapshots, sqlite

FILE, OTHER_FILES = "file ", "file with a new name"
_BINARY = re.compile(rb"[\x00-\x06\x0e-\x1a]")
_CRASH = re.compile(r"(?m)^Traceback \(most recent|^panic: |' .*panicked at |^\s+at .*:\d+\)?$")
# Where in its code a tool crashes or warns moves with every edit.
_FRAME = re.compile(r'(?m)^  File ".*", line \d+.*\n(?:    .*\n)*')
_CODE_LINE = re.compile(r"(\.(?:py|[cm]?js|go|rs))(?::\d+)+")
_ALIGNED = 20_000
"""The most lines that are aligned one by one."""


class Result(Frozen):
    exit_code: int | None = 0
    streams: dict[str, str] = {}
    files: dict[str, str] = {}
    """The lines that it removed and added, in each file that it changed. A table counts as a file."""
    whole: bool = True
    """It ended, and all that it printed and left behind is on record."""
    seconds: float = 0
    stdout_bytes: int = 0

    @property
    def stdout(self) -> str:
        return self.streams.get("stdout", "")

    @property
    def stderr(self) -> str:
        return self.streams.get("stderr", "")

    @property
    def crashed(self) -> bool:
        """Or it never ended."""
        code = self.exit_code
        return code is None or code < 0 or (code > 0 and bool(_CRASH.search(self.stderr)))

    @property
    def exception(self) -> str:
        """The class of the one that ended it, if it is a Python program."""
        found = re.findall(r"(?m)^Traceback .*\n(?:\w+\.)*(\w+)", self.stderr)
        return found[-1] if found else ""

    @property
    def growth(self) -> int:
        """The lines and rows that it added to the files, less those that it removed."""
        signs = [line[:1] for text in self.files.values() for line in text.split("\n")]
        return signs.count("+") - signs.count("-")


def of(
    call: Call,
    before: bytes | None,
    after: bytes | None,
    ignored: Sequence[str] = (),
    logs: Sequence[str] = (),
) -> Result:
    """`before` and `after` are the snapshots that the call names. Of `logs`, only a loss counts."""
    files: dict[str, str] = {}
    if before is not None and after is not None and before != after:
        old, new = snapshots.files(before), snapshots.files(after)
        for path in sorted({*old, *new}):
            if old.get(path) != new.get(path) and not any(fnmatchcase(path, glob) for glob in ignored):
                was, now = (_readable(path, side[path]) if path in side else {} for side in (old, new))
                files |= {part: _edit(was.get(part), now.get(part)) for part in sorted({*was, *now})}
    files["(sent to the service)"] = "\n".join(f"+{line}" for line in call.writes)
    # A call that got as far as its write did its work. That it then failed is the gateway's doing.
    return Result(
        exit_code=0 if call.writes and (call.exit_code or 0) > 0 else call.exit_code,
        streams={"stdout": call.stdout, "stderr": _CODE_LINE.sub(r"\1:0", _FRAME.sub("", call.stderr))},
        files={part: edit for part, edit in files.items() if edit and not (part in logs and only_adds(edit))},
        whole=call.exit_code is not None and not call.cut and (after is not None or before is None),
        seconds=call.seconds,
        stdout_bytes=max(call.stdout_bytes, len(call.stdout.encode())),
    )


def only_adds(edit: str) -> bool:
    return not re.search(r"(?m)^(-|removed$)", edit)


def side_by_side(olds: Sequence[Result], news: Sequence[Result]) -> dict[str, tuple[list[str], list[str]]]:
    """Each part of some runs on the two sides. Files whose names differ from run to run go together."""
    names = [{*runs[0].files}.intersection(*(run.files for run in runs)) for runs in (olds, news)]
    lasting = (names[0] & names[1]).union(
        *(n for n, runs in zip(names, (olds, news), strict=True) if runs[1:])
    )

    def parts(run: Result) -> dict[str, str]:
        return {
            "exit code": "did not end" if run.exit_code is None else str(run.exit_code),
            **run.streams,
            **{FILE + path: run.files.get(path, "") for path in sorted(lasting)},
            OTHER_FILES: "".join(
                f"{path}\n{edit}\n" for path, edit in run.files.items() if path not in lasting
            ),
        }

    old, new = list(map(parts, olds)), list(map(parts, news))
    every = dict.fromkeys(name for run in (*old, *new) for name in run)
    return {name: ([run.get(name, "") for run in old], [run.get(name, "") for run in new]) for name in every}


def edits(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """The lines that only one side has, each after `-` or `+`, and where they stand."""
    if max(len(old), len(new)) <= _ALIGNED:
        return list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]
    olds, news = set(old), set(new)
    found = [*(f"-{line}" for line in old if line not in news), *(f"+{x}" for x in new if x not in olds)]
    return found or [f"@@ checksum {zlib.crc32(repr(new).encode())} @@"] * (old != new)


def _edit(was: str | None, now: str | None) -> str:
    lines = edits(*([] if text is None else text.split("\n") for text in (was, now)))
    return "\n".join(["made" if was is None else "removed", *lines[1:]] if None in (was, now) else lines)


def _readable(path: str, data: bytes) -> dict[str, str]:
    """A file as text. A database is its schema and tables, since the same rows can be stored in many ways."""
    if database := sqlite.read(data):
        texts = {path: "\n".join(" ".join(sql.split()) for sql in database.schema.values())}
        for name, (columns, rows, rowids) in database.tables.items():
            numbers = [f"rowid {rowid}: " for rowid in rowids] or [""] * len(rows)
            lines = (number + ", ".join(map(repr, row)) for number, row in zip(numbers, rows, strict=True))
            texts[f"{path}/{name}"] = "\n".join((", ".join(columns), *lines))
        return texts
    if _BINARY.search(data):  # where a time is packed in, no part of it is the same twice
        size = float(f"{len(data):.2g}")
        return {path: f"binary, about {size:.0f} bytes, checksum {zlib.crc32(data)}"}
    return {path: data.decode(errors="backslashreplace")}
