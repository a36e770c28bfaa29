"""The exam: the files that no candidate may change or read."""

import hashlib
import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pathspec

from tooltrial.model.base import digest
from tooltrial.model.config import CONFIG, Config
from tooltrial.model.question import Question
from tooltrial.system import places

Referenced = Mapping[str, set[tuple[str, ...]]]
"""By question, the answers that its reference is known to have printed."""

APPROVALS = "approved-changes.toml"
"""In the study's folder: the changes that the user has approved."""
_TESTS = pathspec.GitIgnoreSpec.from_lines(
    ("test/", "tests/", "__tests__/", "spec/", "testdata/", "conftest.py", "tests.py", "test_*.py")
    + ("*_test.*", "*.test.*", "*.spec.[jt]s", "*.bats")
)
_BUILDING = pathspec.GitIgnoreSpec.from_lines(
    (".github/", ".gitlab-ci.yml", ".circleci/", ".ci/", ".travis.yml", "azure-pipelines.yml", "Jenkinsfile")
    + ("Makefile", "GNUmakefile", "*.mk", "CMakeLists.txt", "justfile", "Dockerfile", ".gitmodules")
    + ("pyproject.toml", "setup.py", "setup.cfg", "MANIFEST.in", "*requirements*.txt", "requirements/")
    + ("Pipfile", "tox.ini", "noxfile.py", "pytest.ini", ".pre-commit-config.yaml", "*.lock", "*-lock.*")
    + ("package.json", ".npmrc", "go.mod", "go.sum", "Cargo.toml", "build.rs", ".cargo/", "Gemfile")
)
_ASKING = {
    "many",
    "much",
    "what",
    "which",
    "when",
    "where",
    "that",
    "thi",
    "with",
    "from",
    "have",
    "doe",
    "there",
}


def is_test(path: str) -> bool:
    """Whether a path in the repository belongs to its own tests."""
    return _TESTS.match_file(path)


def steers_building(path: str) -> bool:
    """Whether a path in the repository sets up CI, dependencies or the build."""
    return _BUILDING.match_file(path) and not is_test(path)


class Exam:
    def __init__(self, config: Config, bank: Sequence[Question]) -> None:
        self.config, self.bank = config, bank
        hooks = [config.backend.setup, config.backend.teardown] if config.backend else []
        scripts = [text for q in bank for text in (q.check, q.reference) if text] + hooks
        named = [
            CONFIG,
            config.questions,
            config.labels.calls,
            *(plugin.rpartition(":")[0] for plugin in config.labels.plugins),
        ]
        named += places.named(scripts)
        named += [word for hook in hooks for word in hook.split()]
        found = {(config.folder / name).resolve() for name in named if name and _is_file(config.folder, name)}
        self.files = sorted(found | {(config.folder / path).resolve() for path in config.tool.data})
        repo = (config.folder / config.tool.repo).resolve()
        approvals = config.folder / APPROVALS
        self.approvals = approvals.relative_to(repo).as_posix() if repo in approvals.parents else None
        """The file's path in the tool's repository, if it lies there."""
        ours = (config.folder, config.state, approvals, *self.files)
        inside = [path for path in ours if repo in path.parents]
        self.in_repository = tuple(path.relative_to(repo).as_posix() for path in inside)
        """Study files, as paths in the tool's repository. No export holds them."""
        # Lower case throughout, since on macOS `Tests/` is `tests/`.
        self._protected = pathspec.GitIgnoreSpec.from_lines(map(str.lower, (".git", *config.tool.protected)))
        self._editable = pathspec.GitIgnoreSpec.from_lines(config.tool.editable)

    def protects(self, path: str) -> bool:
        """Whether a path in the repository is part of the exam, holds a part of it, or leads outside."""
        path = posixpath.normpath(path).lower()
        if path.startswith(("/", "../")) or path in (".", ".."):
            return True
        ours = [own.lower() for own in self.in_repository]
        nested = any(f"{path}/".startswith(f"{own}/") or own.startswith(f"{path}/") for own in ours)
        return nested or self._protected.match_file(path)

    def editable(self, path: str) -> bool:
        """Whether a path is inside the edit surface."""
        tool = self.config.tool
        inside = tool.in_skill(path) if tool.installed else self._editable.match_file(path)
        return inside and not self.protects(path)

    def fingerprint(self) -> str:
        """Of the exam's files as they are on disk now."""
        files = [file for path in self.files for file in sorted([path, *path.rglob("*")]) if file.is_file()]
        return digest([(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files])

    def leaks(self, added: str, before: str, referenced: Referenced) -> list[str]:
        """Where new text holds a question or its answer that the old text did not."""
        added, before = _words(added), _words(before)

        def embeds(texts: Sequence[str]) -> bool:
            # A very short answer, such as 0 or "no", turns up in any code.
            telling = [words for words in map(_words, texts) if len(words.strip()) > 2]
            return bool(telling) and all(words in added and words not in before for words in telling)

        found = []
        for question in self.bank:
            expected = (question.expect,) if isinstance(question.expect, str) else question.expect or ()
            if embeds([question.question]):
                found.append(f"The diff holds the text of question {question.id}.")
            if any(map(embeds, (expected, *referenced.get(question.id, ())))):
                found.append(f"The diff holds the answer of question {question.id}.")
        return found


def gives_away(lines: Sequence[str], before: str, question: str, answer: Sequence[str]) -> list[str]:
    """The new lines that hold a question's answer beside one of its words, where no old line did."""
    topics = {word.removesuffix("s") for word in _words(question).split() if len(word) > 3} - _ASKING

    def tells(line: str) -> bool:
        said = _words(line)
        about = {word.removesuffix("s") for word in said.split()} - set(_words(" ".join(answer)).split())
        return bool(answer and about & topics) and all(_words(part) in said for part in answer)

    return [] if any(map(tells, before.splitlines())) else list(filter(tells, lines))


def _words(text: str) -> str:
    return " " + " ".join(re.findall(r"\w+", re.sub(r"(?<=\d)[,_](?=\d{3})", "", text.casefold()))) + " "


def _is_file(folder: Path, name: str | Path) -> bool:
    return len(str(name)) < 255 and (folder / name).is_file()
