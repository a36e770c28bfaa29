"""What a call changed, but for the files that change by themselves."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase

from tooltrial.evaluator.labels import arguments, data
from tooltrial.evaluator.labels.case import Case
from tooltrial.model.call import Call

_HOUSEKEEPING = re.compile(
    r"(~|[._-](bak|backup|old|orig|lock|tmp|swp|pid|pyc|shm|undo|history)(\.\d+)?)$|(^|/)\.?(cache|__pycache__)/"
)
_ID = re.compile(r"\b(?!\d{4}-\d\d-)[0-9a-f-]{16,}\b")
_TIME = re.compile(
    r"\b(?P<epoch>\d{10})(\d+|\.\d+)?\b|(?P<day>\d{4}-\d\d-\d\d[T ])?(?P<time>\d\d:?\d\d:?\d\d)(\.\d+)?"
)
_NOW = timedelta(days=2)
"""How far from now a reading of the clock may be, in any time zone."""


@dataclass(frozen=True)
class StateChange:
    paths: tuple[str, ...] = ()
    created: tuple[str, ...] = ()
    added: tuple[tuple[str, str], ...] = ()
    """Records, each after its file's path. One that was edited is removed and added."""
    removed: tuple[tuple[str, str], ...] = ()
    opaque: tuple[bytes | None, ...] = ()
    """The new contents of files that changed in no record: in order, or in what we cannot read."""

    def __bool__(self) -> bool:
        return bool(self.paths)

    def is_like(self, other: "StateChange | None") -> bool:
        return other is not None and self._gist() == other._gist()

    @property
    def told(self) -> str:
        """As a short diff."""
        sides = (("-", self.removed), ("+", self.added))
        return "\n".join(
            (", ".join(self.paths), *(f"{sign}{text}" for sign, side in sides for _, text in side))
        )

    def _gist(self) -> object:
        sides = (self.added, self.removed)
        return [sorted(_lasting(text) for _, text in side) for side in sides], self.opaque


def _lasting(text: str) -> str:
    """Without ids and readings of the clock, which differ between two runs of one call."""
    return _TIME.sub(lambda time: time[0] if _is_data(time) else time["day"] or "", _ID.sub("", text))


def _is_data(time: re.Match[str]) -> bool:
    """A whole minute of another day came from the caller or the files, and not from the clock."""
    try:
        if time["epoch"]:
            moment = datetime.fromtimestamp(int(time["epoch"]))
        else:
            moment = datetime.fromisoformat(f"{time['day']}{time['time']}")
    except ValueError:  # no day, or only digits that look like a time
        return False
    return moment.second == 0 and abs(datetime.now() - moment) > _NOW


def change(case: Case, call: Call) -> StateChange | None:
    """None if the folder was not recorded."""
    if call.before is not None and call.before == call.after:
        return StateChange()
    before, after = _files(case, call.before), _files(case, call.after)
    if before is None or after is None:
        return None
    paths = _differing(before, after)
    named = set(map(case.path, call.argv))
    # An undo gives the data the content of its backup, which does not make it one.
    kept = {before[path] for path in before.keys() & after.keys() if not _HOUSEKEEPING.search(path)} - {b""}
    backups = {path for path in paths - named if after.get(path) in kept}
    paths = {path for path in paths - backups if not _HOUSEKEEPING.search(path)}
    return _between(before, after, sorted(paths - _logs(case) if paths else ()))


def _differing(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> set[str]:
    return {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}


def _logs(case: Case) -> set[str]:
    """The files that grow even when the tool is only asked for its help."""
    idle = (*case.argv[: bool(case.subject.programs)], "--help")
    made = case.subject.run(idle, case.call) if case.subject.run else None
    if made is None:
        return set()
    before, after = (case.subject.files(each) or {} for each in (made.before, made.after))
    return {
        path for path in _differing(before, after) if after.get(path, b"").startswith(before.get(path, b"\0"))
    }


def _files(case: Case, snapshot: str | None) -> dict[str, bytes] | None:
    found = case.subject.files(snapshot)
    if found is None:
        return None
    files = {
        path: b"" if case.rules.state else content
        for path, content in found.items()
        if not any(fnmatchcase(path, glob) for glob in case.rules.ignore)
    }
    for view in case.rules.state:
        made = case.probe("state", arguments.filled(view, {}), Call(argv=(), before=snapshot))
        if made is None or made.exit_code or made.cut:
            return None
        files[f"`{view}`"] = made.stdout.encode()
    return files


def _between(before: Mapping[str, bytes], after: Mapping[str, bytes], paths: Iterable[str]) -> StateChange:
    changed, added, removed, opaque = [], Counter[tuple[str, str]](), Counter[tuple[str, str]](), []
    for path in paths:
        old, new = (
            [(path, text) for text in data.records(side[path]) or [path]] if path in side else []
            for side in (before, after)
        )
        if old == new != [(path, path)]:  # only the layout differs
            continue
        changed.append(path)
        added += Counter(new) - Counter(old)
        removed += Counter(old) - Counter(new)
        opaque += [after.get(path)] if Counter(old) == Counter(new) else []
    created = tuple(path for path in changed if path not in before)
    return StateChange(
        tuple(changed), created, tuple(added.elements()), tuple(removed.elements()), tuple(opaque)
    )
