"""Finding a proposer's edits, and checking them before anything is written."""

from collections.abc import Callable, Sequence

import pathspec

from tooltrial.arms.source import Source
from tooltrial.model.proposal import Edit
from tooltrial.system import snapshots

TOO_LARGE = "The folder is gone, or full of build output. Build only with `build-and-install`."


class UnusableDraft(Exception):
    """A draft cannot be committed. The message goes back to the proposer."""


def between(source: Source, archive: bytes, mask: Callable[[bytes], bytes]) -> tuple[Edit, ...]:
    """Each text file that differs in an edited copy, whole. New files that git would ignore are left out."""
    before = {path: mask(data) for path, data in source.files.items()}
    after = snapshots.files(mask(archive))
    patterns = before.get(".gitignore", b"").decode(errors="replace").splitlines()
    ignored = pathspec.GitIgnoreSpec.from_lines([*patterns, ".git", "__pycache__"])
    found = []
    for path in sorted(before.keys() | after.keys()):
        data = after.get(path)
        if data == before.get(path) or (path not in before and ignored.match_file(path)):
            continue
        if data is None:
            found.append(Edit(path=path, new=None))
        elif (text := data.decode(errors="replace")).encode() == data and "\0" not in text:
            found.append(Edit(path=path, new=text))
    return tuple(found)


def apply(edits: Sequence[Edit], source: Source, protected: Callable[[str], bool]) -> dict[str, bytes | None]:
    """The new content of each file that changes, or None for one that is removed.

    A protected file is never read, or a proposer could learn its text from what fits. It is
    overwritten instead, for the gate to find.
    """
    files: dict[str, str | None] = {}
    for edit in edits:
        path = edit.path.strip().removeprefix("./")
        if not path.isprintable() or {"", ".", "..", ".git"} & set(path.lower().split("/")):
            raise UnusableDraft(f"{path!r} is not a plain path inside the repository.")
        text = files[path] if path in files else source.texts.get(path)
        if edit.new is None or not edit.old or protected(path):
            files[path] = edit.new
        elif text is None:
            raise UnusableDraft(f"There is no text file {path}. To create it, leave `old` empty.")
        else:
            files[path] = _replaced(path, text, edit.old, edit.new)
    paths = {*source.files, *files}
    for path in files:
        if clash := next((p for p in paths if p.startswith(f"{path}/") or path.startswith(f"{p}/")), None):
            raise UnusableDraft(f"{path} and {clash} cannot both be files.")
    written = {path: None if text is None else text.encode(errors="replace") for path, text in files.items()}
    changed = {p: data for p, data in written.items() if data != source.files.get(p) or protected(p)}
    if not changed:
        raise UnusableDraft("The edits change nothing.")
    return changed


def _replaced(path: str, text: str, old: str, new: str) -> str:
    if old not in text and "\r\n" in text:
        old, new = (part.replace("\r\n", "\n").replace("\n", "\r\n") for part in (old, new))
    if (count := text.count(old)) != 1:
        raise UnusableDraft(
            f"{path} holds this `old` text {count} times, and must hold it once:\n{old[:500]}"
        )
    return text.replace(old, new)
