"""The gate: the free checks that a candidate passes before anything is spent on it."""

import posixpath

from tooltrial.candidates.exam import Exam, Referenced, is_test
from tooltrial.candidates.repository import SUBMODULE, SYMLINK, FileChange, Repository
from tooltrial.model.experiment import Refusal

UNCHANGED = Refusal(verdict="rejected", reason="Its files are the same as the base's.")


def check_diff(
    repository: Repository, exam: Exam, base: str, commit: str, *, by_model: bool = False
) -> Refusal | None:
    """The diff leaves the exam alone, and stays inside the edit surface. A model may only add to tests."""
    changes = [c for c in repository.changes(base, commit) if by_model or c.path != exam.approvals]
    for change in changes:
        if how := _reaches_exam(repository, exam, commit, change):
            return Refusal(verdict="invalid", reason=f"It {how}.")
    tests = [change.path for change in changes if is_test(change.path)]
    if by_model and (rewritten := repository.rewritten(base, commit, tests)):
        reason = f"It changes or removes lines of {rewritten[0]}. A model may only add tests."
        return Refusal(verdict="invalid", reason=reason)
    if outside := [change.path for change in changes if not exam.editable(change.path)]:
        reason = f"It changes {', '.join(outside[:5])}, outside the edit surface (tool.editable)."
        return Refusal(verdict="rejected", reason=reason)
    return None if changes else UNCHANGED


def _reaches_exam(repository: Repository, exam: Exam, commit: str, change: FileChange) -> str | None:
    if exam.protects(change.path):
        advice = ". To let branches change the tests, take them out of tool.protected" * is_test(change.path)
        return f"changes {change.path}, which is part of the exam{advice}"
    if SUBMODULE in (change.old_mode, change.new_mode):
        return f"changes the submodule {change.path}, whose content cannot be checked"
    if change.new_mode == SYMLINK:
        target = (repository.read(commit, change.path) or b"").decode(errors="replace")
        path = posixpath.join(posixpath.dirname(change.path), target)
        if exam.protects(path) or exam.protects(f"{path}/any"):
            return f"links {change.path} to {target}, in the exam or outside the repository"
    return None


def leaks(repository: Repository, exam: Exam, base: str, commit: str, referenced: Referenced) -> list[str]:
    """Warnings about a diff that embeds a question's text or answer, outside its tests."""
    paths = [change.path for change in repository.changes(base, commit) if not is_test(change.path)]
    lines = repository.diff(base, commit, *paths).splitlines() if paths else []
    added = "\n".join(line[1:] for line in lines if line.startswith("+") and not line.startswith("+++"))
    old = b"\n".join(repository.read(base, path) or b"" for path in paths)
    return exam.leaks(added, old.decode(errors="replace"), referenced)
