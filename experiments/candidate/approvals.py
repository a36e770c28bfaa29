"""The changes that the user has approved, each with its call and its new result, in a file to commit."""

import tomllib
from collections.abc import Iterable, Sequence

import tomlkit

from tooltrial.candidates.exam import APPROVALS
from tooltrial.experiments.lab import Lab
from tooltrial.model.base import Frozen
from tooltrial.model.errors import TooltrialError
from tooltrial.model.replay import Change
from tooltrial.system.files import read_text, validate
from tooltrial.system.kept import Kept


class Approval(Frozen):
    id: str
    """It alone counts. The rest is for whoever reads the file."""
    subject: str = ""
    was: str = ""
    now: str = ""


class _File(Frozen):
    change: tuple[Approval, ...] = ()


def approved(lab: Lab, commit: str | None = None) -> set[str]:
    """Those in the study's folder, and those that a commit brings along."""
    brought = lab.repository.read(commit, lab.exam.approvals) if commit and lab.exam.approvals else None
    return _ids(_text(lab)) | _ids((brought or b"").decode("utf-8-sig", errors="replace"))


def offer(lab: Lab, changes: Iterable[Change]) -> None:
    """Remember what was listed, for `with_approved`."""
    for change in changes:
        _listed(lab).put(
            Approval, change.id, Approval(**change.model_dump(include=set(Approval.model_fields)))
        )


def with_approved(lab: Lab, ids: Sequence[str]) -> str:
    """The file's text with these listed changes added."""
    if not ids:
        raise TooltrialError("Name each change by the id that `tooltrial check` prints beside it.")
    text = _text(lab)
    for id_ in dict.fromkeys(id_ for id_ in ids if id_ not in _ids(text)):
        if not (found := _listed(lab).get(Approval, id_)):
            raise TooltrialError(
                f"No change {id_!r} has been listed here. Run `tooltrial check` for the ids."
            )
        entry = {key: tomlkit.string(value, multiline="\n" in value) for key, value in found}
        text = f"{text.rstrip()}\n\n{tomlkit.dumps({'change': [entry]})}".lstrip()
    return text


def _text(lab: Lab) -> str:
    path = lab.config.folder / APPROVALS
    return read_text(path) if path.exists() else ""


def _ids(text: str) -> set[str]:
    try:
        return {
            each.id
            for each in validate(_File, tomllib.loads(text), lambda at: f"{APPROVALS}, {at[-1]}").change
        }
    except tomllib.TOMLDecodeError as error:
        raise TooltrialError(f"{APPROVALS} is not valid TOML: {error}. Mend or remove that entry.") from None


def _listed(lab: Lab) -> Kept:
    return Kept(lab.config.state / "changes")
