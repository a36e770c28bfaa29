"""Putting one commit on another, as `git cherry-pick` does, but with no checkout."""

import os
import re
import tempfile
from pathlib import Path

from tooltrial.candidates.repository import Conflict, Repository

_MARK = 31
_HUNK = re.compile(
    rb"(?ms)^<{%d} [^\n]*\n(.*?)^\|{%d} [^\n]*\n(.*?)^={%d}\r?\n(.*?)^>{%d} [^\n]*\n" % ((_MARK,) * 4)
)
_PROSE = ("", ".md", ".rst", ".txt", ".adoc")
_IDENTITY = {
    f"GIT_{role}_{key}": f"%{role[0].lower()}{code}"
    for role in ("AUTHOR", "COMMITTER")
    for key, code in (("NAME", "n"), ("EMAIL", "e"), ("DATE", "I"))
}


def pick(repository: Repository, onto: str, commit: str) -> str:
    """The commit's change on `onto`, with its message, author and dates. Raises Conflict.

    Where both only add lines in one place, as to a changelog or a file of tests, both are kept.
    """
    git, parent = repository.git, repository.resolve(f"{commit}^")
    if parent == onto:
        return commit
    *identity, message = git("log", "-1", f"--format={'%x00'.join(_IDENTITY.values())}%x00%B", commit).split(
        "\0"
    )

    def committed(tree: str, on: str) -> str:
        env = dict(zip(_IDENTITY, identity, strict=True))
        return str(git("commit-tree", "--no-gpg-sign", "-p", on, "-m", message, f"{tree}^{{tree}}", env=env))

    beside = committed(onto, parent)  # so that the commit's own parent is the base of the merge
    flags = ("--write-tree", "--name-only", "--no-messages", "-z")
    tree, *paths = git("merge-tree", *flags, beside, commit, with_exceptions=False).rstrip("\0").split("\0")
    files = {path: _both(repository, path, onto, parent, commit) for path in paths}
    if stuck := [path for path, content in files.items() if content is None]:
        raise Conflict(stuck)
    return committed(repository.commit(committed(tree, onto), files, message) if files else tree, onto)


def _both(repository: Repository, path: str, *commits: str) -> bytes | None:
    """A file with what each side added. None if they changed the same lines."""
    ours, base, theirs = (repository.read(commit, path) for commit in commits)
    if ours is None or theirs is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("ours", "base", "theirs")]
        for file, content in zip(files, (ours, base or b"", theirs), strict=True):
            file.write_bytes(content)
        flags = ("--diff3", f"--marker-size={_MARK}")
        repository.git("merge-file", *flags, *map(str, files), with_exceptions=False)
        marked = files[0].read_bytes()
    hunks = _HUNK.findall(marked)
    if not hunks or any(replaced for _, replaced, _ in hunks):
        return None

    def joined(hunk: re.Match[bytes]) -> bytes:
        """In prose, a heading that both added stands once. In code, equal lines may belong to each."""
        one, other = (hunk[side].splitlines(keepends=True) for side in (1, 3))
        if Path(path).suffix not in _PROSE:
            return hunk[1] + hunk[3]
        head = len(os.path.commonprefix([one, other]))
        tail = len(os.path.commonprefix([one[head:][::-1], other[head:][::-1]]))
        return b"".join(one[: len(one) - tail] + other[head:])

    return _HUNK.sub(joined, marked)
