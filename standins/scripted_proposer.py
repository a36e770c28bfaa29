"""The scripted proposer: it has a real coding agent make prepared edits.

It knows only what its prompt says, and offers the first edit that suits it and has not been tried.
"""

import json
import re
import shlex
import sys
from collections.abc import Sequence

from tooltrial.model.proposal import Draft
from tooltrial.standins.scripted_model import Reply, Request, Script

NOTHING = Draft(finding="(Scripted.) No prepared edit is left.")
_APPLY = """import json, pathlib, sys
for edit in json.load(sys.stdin):
    path = pathlib.Path(edit["path"])
    path.parent.mkdir(parents=True, exist_ok=True)
    kept = edit["old"] and path.exists()
    path.write_text(path.read_text().replace(edit["old"], edit["new"]) if kept else edit["new"])"""


def script(prepared: Sequence[Draft], skill: str) -> Script:
    """`skill` is the path of the tool's skill."""

    def answer(request: Request) -> Reply | str:
        if "\n<traps>\n" in request.text:
            return submitting(
                [each for each in prepared if f"\n## {each.target}\n" in request.text], request.step
            )
        draft = next((draft for draft in prepared if _suits(draft, request.text, skill)), NOTHING)
        return coding(draft, request.step)

    return answer


def submitting(drafts: Sequence[Draft], step: int) -> Reply | str:
    """Drafts for traps, as a coding agent's steps: one command for each, which edits and submits."""
    if step >= len(drafts):
        return NOTHING.finding
    draft = drafts[step]
    submit = (
        f"submit {draft.target} <<<{shlex.quote(draft.hypothesis)} || git reset -q --hard && git clean -qfd"
    )
    return Reply(command=f"{_editing(draft)}\n{submit}")


def coding(draft: Draft, step: int) -> Reply | str:
    """A draft, as a coding agent's steps: one command that edits, and the last message."""
    if step or not draft.edits:
        return "\n".join(f"{name.upper()}: {value}" for name, value in _about(draft).items())
    return Reply(command=_editing(draft))


def _editing(draft: Draft) -> str:
    edits = json.dumps([edit.model_dump() for edit in draft.edits])
    return f"{shlex.join([sys.executable, '-X', 'utf8', '-c', _APPLY])} <<'END'\n{edits}\nEND"


def _about(draft: Draft) -> dict[str, str]:
    names = ("finding", "hypothesis", "target", "principle", "name")
    return {name: getattr(draft, name) or "none" for name in names}


def _suits(draft: Draft, prompt: str, skill: str) -> bool:
    def section(name: str) -> str:
        return "".join(re.findall(rf"^<{name}>\n(.*?)\n</{name}>$", prompt, re.S | re.M)[-1:])

    paths, rules = {edit.path for edit in draft.edits}, section("rules")
    allowed = paths == {skill} if "Change only the agent's skill" in rules else paths != {skill}
    wanted = draft.target in section("targets").split(", ") and f"label: {draft.target}." in section(
        "evidence"
    )
    return allowed and wanted and draft.hypothesis not in section("earlier")
