"""Finding a proposer's edits, and checking them before anything is written."""

import posixpath
from collections.abc import Callable, Mapping, Sequence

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
    ignored = _ignoring(before | after)
    found = []
    for path in sorted(before.keys() | after.keys()):
        data = after.get(path)
        if data == before.get(path) or (path not in before and ignored(path)):
            continue
        if data is None:
            found.append(Edit(path=path, new=None))
        elif (text := data.decode(errors="replace")).encode() == data and "\0" not in text:
            found.append(Edit(path=path, new=text))
    return tuple(found)


def _ignoring(files: Mapping[str, bytes]) -> Callable[[str], bool]:
    """By each .gitignore, also one that a linter leaves in its cache."""
    rules = [("", [".git", "__pycache__"])] + [
        (path.removesuffix(".gitignore"), data.decode(errors="replace").splitlines())
        for path, data in files.items()
        if posixpath.basename(path) == ".gitignore"
    ]
    specs = [(folder, pathspec.GitIgnoreSpec.from_lines(lines)) for folder, lines in rules]
    return lambda path: any(path.startswith(at) and spec.match_file(path[len(at) :]) for at, spec in specs)


def apply(edits: Sequence[Edit], source: Source, protected: Callable[[str], bool]) -> dict[str, bytes | None]:
    """The new content of each file that changes, or None for one that is removed.

    A protected file counts as changed, for the gate to find, or a proposer could test a guess at its text.
    """
    files = {edit.path: edit.new for edit in edits}
    for path in files:
        if not path.isprintable() or {"", ".", "..", ".git"} & set(path.lower().split("/")):
            raise UnusableDraft(f"{path!r} is not a plain path inside the repository.")
    paths = {*source.files, *files}
    for path in files:
        if clash := next((p for p in paths if p.startswith(f"{path}/") or path.startswith(f"{p}/")), None):
            raise UnusableDraft(f"{path} and {clash} cannot both be files.")
    written = {path: None if text is None else text.encode(errors="replace") for path, text in files.items()}
    changed = {p: data for p, data in written.items() if data != source.files.get(p) or protected(p)}
    if not changed:
        raise UnusableDraft("The edits change nothing.")
    return changed
