"""Running the repository's own tests, and telling which of them a candidate breaks, drops or adds."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from tooltrial.candidates import runners
from tooltrial.candidates.build import run_in
from tooltrial.candidates.exam import is_test
from tooltrial.candidates.repository import Repository
from tooltrial.model.base import Frozen
from tooltrial.model.config import Config
from tooltrial.model.errors import BuildError
from tooltrial.model.replay import OwnTests
from tooltrial.model.version import VERSION
from tooltrial.system import places
from tooltrial.system.kept import Kept

WHOLE = "the tests"
"""Stands for a suite whose output does not say which tests passed or failed."""
_NAMING = "export PYTEST_ADDOPTS='-rfEp --continue-on-collection-errors --maxfail=0 --color=no'; "
_AUTHOR = 'export EMAIL="${EMAIL:-tests@example.invalid}"; '
"""Git's last resort. Tests that commit count on an author, and their home folder is new."""


class SuiteRun(Frozen):
    passed: frozenset[str]
    failed: frozenset[str]
    complaint: str = ""


@dataclass(frozen=True)
class Suite:
    """The tests of a study's repository. They run once on each set of files."""

    config: Config
    repository: Repository
    built: Callable[[str], Path]
    content: Callable[[str], str]

    def run(self, commit: str, *, again: bool = False) -> SuiteRun:
        config, tool = self.config, self.config.tool
        command = f"{_NAMING}{_AUTHOR}{tool.test}"

        def make() -> SuiteRun:
            ran = run_in(config, self.built(commit), command)
            passed, failed = runners.named(ran.stdout)
            if ran.ok:
                return SuiteRun(passed=passed or {WHOLE}, failed=())
            return SuiteRun(passed=passed - failed, failed=failed or {WHOLE}, complaint=ran.complaint)

        kept = Kept(places.kept(config), "tests", VERSION, tool.build, command, tool.env)
        return kept.once(SuiteRun, (self.content(commit), again), make)

    def judge(self, base: str, commit: str) -> OwnTests | None:
        """None if there are no tests, or none passes on either side."""
        if not self.config.tool.test:
            return None
        old, new = self.run(base), self.run(commit)
        if new.failed - old.failed:  # a test may fail by chance
            new = self.run(commit, again=True)
        if not (old.passed or new.passed):
            return None
        broken = new.failed - old.failed
        paths = [change.path for change in self.repository.changes(base, commit) if is_test(change.path)]
        rewrites = self.repository.rewritten(base, commit, paths) or old.passed - new.passed - broken
        old_on_new = self._mixed(commit, base, paths) if paths and rewrites and not broken else new
        # A test's parameters may differ from run to run.
        still = {*map(_stem, old_on_new.passed)} - {*map(_stem, old_on_new.failed - old.failed)}
        dropped = {name for name in old.passed - old_on_new.passed if not (broken or _stem(name) in still)}
        kept = {*map(_stem, new.passed)}
        diff = self.repository.diff(base, commit, *paths) if paths and dropped else ""
        new_on_old = self._mixed(base, commit, paths) if paths and not broken else old
        if new_on_old.failed & old.passed:  # by chance, a test that proves nothing may fail there too
            new_on_old = self._mixed(base, commit, paths, again=True)
        return OwnTests(
            passed=len(new.passed),
            broken=sorted(broken),
            output=new.complaint if broken else "",
            failing=len(new.failed & old.failed),
            gained=(gained := len(new.passed) - len(old.passed)),
            deleted=sorted(old.passed - new.passed)
            if paths and gained < 0 and not (broken or dropped)
            else (),
            dropped=sorted(dropped),
            rewritten=sorted(name for name in dropped if _stem(name) in kept or _is_renamed(name, diff)),
            proving=sorted(new.passed - new_on_old.passed) if new_on_old.failed and not broken else (),
        )

    def _mixed(self, code: str, tests: str, paths: Iterable[str], *, again: bool = False) -> SuiteRun:
        """The tests of one commit on the code of another."""
        files = {path: self.repository.read(tests, path) for path in paths}
        try:
            return self.run(self.repository.commit(code, files, "Take the other side's tests"), again=again)
        except BuildError as error:
            return SuiteRun(passed=(), failed={WHOLE}, complaint=str(error))


def _is_renamed(name: str, diff: str) -> bool:
    """The line that names the test is replaced, where a removal would take the lines after it too."""
    short = re.split(r"::|\.", _stem(name))[-1]
    return bool(re.search(rf"(?m)^-.*\b{re.escape(short)}\b.*\n\+", diff))


def _stem(name: str) -> str:
    """A test's name, without its parameters."""
    return name.partition("[")[0]
