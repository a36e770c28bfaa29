"""The tool's git repository. Only objects and our own refs are written: never a checkout, index or HEAD."""

import functools
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import git
from filelock import FileLock

from tooltrial.model.base import digest
from tooltrial.model.candidate import Export
from tooltrial.model.errors import TooltrialError
from tooltrial.system import places, snapshots

EXPORT_LIMIT = 1 << 30
SYMLINK, SUBMODULE = "120000", "160000"
_TRUNKS = ("main", "master", "trunk", "develop")
_NO_HOOKS = ("core.hooksPath=/dev/null", "core.fsmonitor=false")
_AS_COMMITTED = (
    *("core.autocrlf=false", "core.eol=lf", "core.safecrlf=false", "core.symlinks=true"),
    *("core.attributesFile=/dev/null", "core.sparseCheckout=false", "lfs.skipDownloadErrors=true"),
)
"""A commit gives the same files whatever the user's settings. Its own .gitattributes still hold."""


class Conflict(TooltrialError):
    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__(f"it conflicts in {', '.join(paths)}")
        self.paths = tuple(paths)


@dataclass(frozen=True)
class FileChange:
    """One changed path. A rename is a removal and an addition."""

    path: str
    old_mode: str
    new_mode: str


class Repository:
    def __init__(self, folder: Path) -> None:
        try:
            with git.Repo(folder) as repo:
                self.folder = Path(repo.working_dir).resolve()
            self.git("rev-parse", "--git-dir")
        except git.GitCommandError as error:
            raise TooltrialError(f"git refuses {folder.resolve()}: {error.stderr.strip()}") from None
        except (git.InvalidGitRepositoryError, git.NoSuchPathError):
            raise TooltrialError(
                f"{folder.resolve()} is not the root of a git repository. Point tool.repo at one."
            ) from None

    @classmethod
    def holding(cls, *folders: Path) -> Self:
        """The repository that holds the first of these folders that is in one."""
        for root in (root for folder in folders for root in (folder.resolve(), *folder.resolve().parents)):
            if (root / ".git").exists():
                return cls(root)
        raise TooltrialError(
            f"{folders[0]} is in no git repository. Pass --repo, or --installed for a program on PATH."
        )

    @classmethod
    def create(cls, folder: Path) -> Self:
        """A new repository whose branch `main` holds nothing."""
        git.Repo.init(folder, initial_branch="main").close()
        made = cls(folder)
        made.branch("main", made._commit_tree(made.git("write-tree"), [], "Start with no skill"))
        return made

    def git(self, *args: str, settings: Sequence[str] = (), **options: Any) -> Any:
        flags = [word for setting in (*_NO_HOOKS, *settings) for word in ("-c", setting)]
        return git.Git(self.folder).execute(["git", *flags, *args], **options)

    def resolve(self, ref: str) -> str:
        try:
            return str(self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"))
        except git.GitCommandError:
            branches = ", ".join(self.branches()[:20]) or "none, so make a first commit"
            raise TooltrialError(f"{self.folder} has no ref {ref!r}. Its branches: {branches}.") from None

    def has(self, commit: str) -> bool:
        return bool(
            self.git("rev-parse", "--verify", "--quiet", f"{commit}^{{commit}}", with_exceptions=False)
        )

    def branches(self) -> list[str]:
        return str(self.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")).splitlines()

    def current_branch(self) -> str:
        """Empty if HEAD is detached."""
        return str(self.git("branch", "--show-current"))

    def default_branch(self) -> str:
        """The branch that work is merged into, whichever is checked out. HEAD if none can be told."""
        heads = self.git("for-each-ref", "--format=%(symref:lstrip=2)", "refs/remotes/*/HEAD").split()
        remote = sorted(heads, key=lambda name: not name.startswith("origin/"))[:1]
        usual = [self.git("config", "init.defaultBranch", with_exceptions=False), *_TRUNKS]
        names, local = [name.partition("/")[2] for name in remote] or usual, self.branches()
        return str(next((n for n in names if n in local), "".join(remote) or self.current_branch() or "HEAD"))

    def version(self, commit: str) -> str:
        """The number in the latest tag before a commit."""
        tag = self.git("describe", "--tags", "--abbrev=0", "--match=*[0-9]*", commit, with_exceptions=False)
        return max(re.findall(r"\d+(?:\.\d+)*", tag), key=len, default="0.0.0")

    def paths(self, commit: str) -> list[str]:
        return list(self._modes(commit))

    def uncommitted(self, commit: str) -> list[str]:
        """The tracked files that the user has changed, if the checkout is at this commit."""
        if self.git("rev-parse", "HEAD", with_exceptions=False) != commit:
            return []
        flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=no")
        status = self.git("--no-optional-locks", "status", *flags, with_exceptions=False)
        return [entry[3:] for entry in status.split("\0") if entry]

    def contains(self, commit: str, ancestor: str) -> bool:
        return not self.git("rev-list", "-1", ancestor, f"^{commit}")

    def export(self, commit: str, without: Sequence[str] = ()) -> Export:
        """The commit's files, less some paths. Unlike `git archive`, no attribute can drop a file."""
        with tempfile.TemporaryDirectory() as name:
            self._write_files(commit, Path(name), [Path(name, path) for path in without])
            try:
                return Export(commit=commit, archive=snapshots.pack(Path(name), EXPORT_LIMIT))
            except snapshots.TooLarge:
                raise TooltrialError(
                    f"{self.folder} holds more than 1 GiB at {commit[:8]}, the limit. Move its data out."
                ) from None

    def content(self, commit: str, without: Sequence[str] = ()) -> str:
        """A digest of the files in the export. A new message, or a change to the study alone, keeps it."""
        left_out = tuple(f"{Path(path)}/" for path in without)
        return digest(
            {
                path: entry
                for path, entry in self._modes(commit).items()
                if not f"{path}/".startswith(left_out)
            }
        )

    def read(self, commit: str, path: str) -> bytes | None:
        try:
            spec = f"{commit}:{path}"
            return bytes(
                self.git("cat-file", "blob", spec, stdout_as_string=False, strip_newline_in_stdout=False)
            )
        except git.GitCommandError:
            return None

    def has_words(self, commit: str, words: str) -> bool:
        return bool(self.git("grep", "-lwF", "-e", words, commit, with_exceptions=False))

    def changes(self, base: str, commit: str) -> list[FileChange]:
        raw = self.git("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base, commit)
        fields = raw.split("\0")
        return [
            FileChange(path, *modes[1:].split()[:2])
            for modes, path in zip(fields[::2], fields[1::2], strict=False)
        ]

    def diff(self, base: str, commit: str, *paths: str) -> str:
        command = ("--literal-pathspecs", "diff-tree", "-p", "--no-color", base, commit, "--", *paths)
        patch = self.git(*command, stdout_as_string=False)
        return str(patch.decode(errors="replace"))

    def rewritten(self, base: str, commit: str, paths: Sequence[str]) -> list[str]:
        """Those of some paths that lose a line of the base's."""
        raw = self.git("diff-tree", "-r", "-z", "--no-renames", "--numstat", base, commit)
        counts = (entry.split("\t", 2) for entry in raw.split("\0") if entry)
        lost = {path for _, removed, path in counts if removed != "0"}.intersection(self.paths(base))
        return [path for path in paths if path in lost]

    def messages(self, base: str, commit: str) -> str:
        """Those of the commits that the base lacks, the oldest first."""
        return str(self.git("log", "--reverse", "--no-merges", "--format=%B", commit, f"^{base}")).strip()

    def commit(
        self, parent: str, files: Mapping[str, bytes | None], message: str, *, as_user: bool = False
    ) -> str:
        """A commit on `parent` with these files written, or removed where None.

        With `as_user` it bears the user's identity and today's date, if git has been given one.
        """
        modes = self._modes(parent)
        with self._index(parent) as git_, tempfile.NamedTemporaryFile() as blob:
            for path, content in files.items():
                if content is None:
                    git_("update-index", "--force-remove", "--", path)
                    continue
                Path(blob.name).write_bytes(content)
                name = git_("hash-object", "-w", "--path", path, blob.name)
                mode = modes.get(path, ("100755" if content.startswith(b"#!") else "100644",))[0]
                git_("update-index", "--add", "--cacheinfo", mode, name, path)
            tree = git_("write-tree")
        if as_user and self.git(
            "var", "GIT_COMMITTER_IDENT", settings=["user.useConfigOnly=true"], with_exceptions=False
        ):
            return str(self.git("commit-tree", "--no-gpg-sign", "-p", parent, "-m", message, tree))
        return self._commit_tree(tree, [parent], message)

    def merge(self, onto: str, commit: str, message: str) -> str:
        """What merging would give, as a commit. Raises Conflict."""
        if self.contains(commit, onto):
            return commit
        status, out, error = self.git(
            *("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", onto, commit),
            with_extended_output=True,
            with_exceptions=False,
        )
        tree, *conflicts = out.rstrip("\0").split("\0")
        if conflicts:
            raise Conflict(conflicts)
        if status:
            raise TooltrialError(
                f"git cannot merge {commit[:8]}: {error.splitlines()[0]}. It needs git 2.38."
            )
        return self._commit_tree(tree, [onto, commit], message)

    def keep(self, commit: str) -> None:
        """Save a tested commit from garbage collection, should its branch be moved or removed."""
        with self._writing_refs():
            self.git("update-ref", f"refs/tooltrial/{commit}", commit)

    def branch(self, name: str, commit: str) -> str:
        """Create a branch. One that exists never moves: the name gets a number instead."""
        with self._writing_refs():
            taken = set(self.branches())
            for free in (name, *(f"{name}-{number}" for number in range(2, len(taken) + 2))):
                if free not in taken:
                    self.git("update-ref", f"refs/heads/{free}", commit, "")
                if self.resolve(f"refs/heads/{free}") == commit:
                    break
        return free

    def _writing_refs(self) -> FileLock:
        """Several studies may share a repository."""
        return FileLock(places.cache() / "locks" / digest(self.folder))

    def _commit_tree(self, tree: str, parents: list[str], message: str) -> str:
        # With the parent's date, the same change makes the same commit, so a resumed run finds its work.
        identity = {
            "NAME": "tooltrial",
            "EMAIL": "",
            "DATE": self.git("log", "-1", "--format=%cI", parents[0]) if parents else "",
        }
        env = {
            f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()
        }
        flags = [word for parent in parents for word in ("-p", parent)]
        return str(self.git("commit-tree", "--no-gpg-sign", *flags, "-m", message, tree, env=env))

    def _modes(self, commit: str) -> dict[str, list[str]]:
        """Mode, type and object of each path."""
        entries = (entry.partition("\t") for entry in self.git("ls-tree", "-r", "-z", commit).split("\0"))
        return {path: fields.split() for fields, _, path in entries if path}

    def _write_files(self, commit: str, target: Path, without: Sequence[Path]) -> None:
        """With each submodule and each file of Git LFS, or not at all."""
        entries = {
            path: entry
            for path, entry in self._modes(commit).items()
            if not any((target / path).is_relative_to(each) for each in without)
        }
        with self._index(commit) as git_, tempfile.TemporaryFile() as wanted:
            wanted.write(b"".join(os.fsencode(path) + b"\0" for path in entries))
            wanted.seek(0)
            git_("--work-tree", str(target), "checkout-index", "-z", "--stdin", istream=wanted)
            for path in filter(lambda path: _is_pointer(target / path), entries):
                if git_("check-attr", "--cached", "filter", "--", path).endswith(": lfs"):
                    fix = f"Install Git LFS, and run `git lfs install && git lfs fetch origin {commit[:8]}`"
                    raise self._lacks(f"the Git LFS file {path}", commit, fix)
        for path, (mode, _, name) in entries.items():
            if mode == SUBMODULE:
                inner = Repository(self.folder / path) if (self.folder / path / ".git").exists() else None
                if not inner or inner.git("cat-file", "-t", name, with_exceptions=False) != "commit":
                    fix = "Run `git submodule update --init --recursive` with that commit checked out"
                    raise self._lacks(f"the submodule {path}", commit, fix)
                inner._write_files(name, target / path, without)

    def _lacks(self, what: str, commit: str, fix: str) -> TooltrialError:
        return TooltrialError(
            f"{self.folder} does not have the content of {what} at {commit[:8]}. {fix}. "
            "If the tool does not need it, list it in tool.exclude."
        )

    @contextmanager
    def _index(self, commit: str) -> Iterator[Any]:
        """git, on an index of our own that holds the commit."""
        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_ATTR_NOSYSTEM": "1"}
            git_ = functools.partial(self.git, settings=_AS_COMMITTED, env=env)
            git_("read-tree", commit)
            yield git_


def _is_pointer(file: Path) -> bool:
    """Whether a file holds what Git LFS stores in place of its content."""
    small = not file.is_symlink() and file.is_file() and file.stat().st_size < 1024
    return small and file.read_bytes().startswith(b"version https://git-lfs.github.com/spec/")
