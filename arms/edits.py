"""Checking a draft's edits, before anything is written."""

from collections.abc import Callable, Sequence

from tooltrial.arms.source import Source
from tooltrial.model.proposal import Edit


class UnusableDraft(Exception):
    """A draft cannot be committed. The message goes back to the proposer."""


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
