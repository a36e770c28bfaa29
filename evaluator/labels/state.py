"""What a call changed, but for the files that change by themselves."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase

from tooltrial.evaluator.labels import arguments, data, manual
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.data import Item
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
    added: tuple[Item, ...] = ()
    removed: tuple[Item, ...] = ()
    """A record that was edited is removed and added."""
    opaque: tuple[bytes | None, ...] = ()
    """The new contents of files that changed in no record: in order, or in what we cannot read."""

    def __bool__(self) -> bool:
        return bool(self.paths)

    def is_like(self, other: "StateChange | None") -> bool:
        return other is not None and self._gist() == other._gist()

    @property
    def new_words(self) -> set[str]:
        """What it wrote that was not there, but for numbers."""
        old, new = (arguments.words(" ".join(r.text for r in side)) for side in (self.removed, self.added))
        return {word for word in new - old if not word.isdecimal()}

    def _gist(self) -> object:
        return sorted(map(_lasting, self.added)), sorted(map(_lasting, self.removed)), self.opaque


def _lasting(record: Item) -> str:
    """Without ids and readings of the clock, which differ between two runs of one call."""
    fields = [field for field, _ in record.cells if not field[:1].isdigit()]  # 10:30 looks like a field
    text = _ID.sub("", f"{fields} {record.text}")
    return _TIME.sub(lambda time: time[0] if _is_data(time) else time["day"] or "", text)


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
    if paths and not case.rules.state:
        paths -= _self_changing(case)
    return _between(before, after, sorted(paths))


def _differing(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> set[str]:
    return {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}


def _self_changing(case: Case) -> set[str]:
    """The files that even a call that only reads changes, such as a log or an index."""
    reading = next((name for name in case.manual.siblings if re.fullmatch(manual.READS, name)), None)
    place = case.manual.places[-1] if reading else len(case.manual.places)
    idle = (*case.argv[:place], reading or "--help")
    made = case.call if case.manual.reads else case.probe("idle", idle) if case.subject.on_copy else None
    before, after = (case.subject.data(name) for name in (made.before, made.after)) if made else (None, None)
    if not (before and after):
        return set()
    grown = _between(before.files, after.files, _differing(before.files, after.files))
    rewritten = {record.place.partition(":")[0] for record in grown.removed}
    logs = {path for path in grown.paths if path not in rewritten or path not in case.data.files}
    return logs if any(case.data.files.values()) else set()  # with no data yet, any call may make the store


def _files(case: Case, snapshot: str | None) -> dict[str, bytes] | None:
    found = case.subject.data(snapshot)
    if found is None:
        return None
    files = {
        path: b"" if case.rules.state else content
        for path, content in found.files.items()
        if not any(fnmatchcase(path, glob) for glob in case.rules.ignore)
    }
    for view in case.rules.state:
        made = case.probe("state", arguments.filled(view, {}), Call(argv=(), before=snapshot))
        if made is None or made.exit_code or made.cut:
            return None
        files[f"`{view}`"] = made.stdout.encode()
    return files


def _between(before: Mapping[str, bytes], after: Mapping[str, bytes], paths: Iterable[str]) -> StateChange:
    changed, added, removed, opaque = [], Counter[Item](), Counter[Item](), []
    for path in paths:
        old, new = (data.records(path, side[path]) if path in side else [] for side in (before, after))
        if old == new and 1 < len(old) <= data.MOST:  # only the layout differs
            continue
        changed.append(path)
        added += Counter(new) - Counter(old)
        removed += Counter(old) - Counter(new)
        opaque += [after.get(path)] if Counter(old) == Counter(new) else []
    created = tuple(path for path in changed if path not in before)
    return StateChange(
        tuple(changed), created, tuple(added.elements()), tuple(removed.elements()), tuple(opaque)
    )
