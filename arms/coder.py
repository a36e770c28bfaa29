"""A coding agent as the proposer: it edits a copy of the source, and its changes become a draft."""

import re
from collections.abc import Iterator

import pathspec

from tooltrial.agents.base import adapter
from tooltrial.arms.source import Source
from tooltrial.model.config import Agent
from tooltrial.model.errors import Stopped
from tooltrial.model.proposal import Dossier, Draft, Edit
from tooltrial.model.transcript import Task, Transcript
from tooltrial.system import snapshots
from tooltrial.system.workspace import Workspace

BUILD = "build-and-install"
"""The command, on the agent's PATH, that makes the tool there run its edits."""
PROMPT = """You make `{tool}`, a command-line tool, easier for AI agents to use. Its source is in the current
folder. Edit the files there, and leave no scratch files among them. Run `{build}` to build your edits;
`{tool}` then runs that build, without the study's fixture. Nobody can reply to you.

{sections}

End your last message with these five lines. If no change is worth testing, change no file, and say why.
NAME: two to four words for the branch
TARGET: one of the targets
PRINCIPLE: the id of the principle that the change tests, or none
HYPOTHESIS: one sentence: if the tool does X, the agent does Y
FINDING: the cause that you found, and what your check of the change showed"""
_LINE = re.compile(r"^[\s*#>-]*(NAME|TARGET|PRINCIPLE|HYPOTHESIS|FINDING)\**:[* \t]*(.*)$", re.M)


def propose(
    agent: Agent, tool: str, dossier: Dossier, method: str | None, source: Source, space: Workspace
) -> tuple[Draft | Stopped, float | None]:
    """A draft and what it cost. If the provider cut the agent off, the error stands in for the draft."""
    for path, data in source.files.items():
        (file := space.folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        file.chmod(0o755 if path in source.executable else 0o644)
    parts = {"method": method, **dossier.model_dump(), "targets": ", ".join(dossier.targets)}
    sections = "\n\n".join(f"<{name}>\n{text}\n</{name}>" for name, text in parts.items() if text)
    task = Task(prompt=PROMPT.format(tool=tool, build=BUILD, sections=sections), tool=tool)
    transcript = adapter(agent)(agent, task, space)
    space.end_processes()
    return _draft(transcript, source, space), transcript.cost


def _draft(transcript: Transcript, source: Source, space: Workspace) -> Draft | Stopped:
    final, detail = (
        space.mask(text.encode(errors="replace")).decode() for text in (transcript.final, transcript.detail)
    )
    if transcript.ending == "provider":
        return Stopped(f"The provider cut the coding agent off ({transcript.fault}): {detail[:300]}.")
    if transcript.ending != "finished":
        return Draft(fault=f"The coding agent did not finish ({transcript.ending}). {detail[:300]}")
    said = {name.lower(): value.strip(" *`\r") for name, value in _LINE.findall(final)}
    try:
        after = snapshots.files(space.mask(snapshots.pack(space.folder, _room(source))))
    except (snapshots.TooLarge, OSError):
        return Draft(fault=f"The folder is gone, or full of build output. Build only with `{BUILD}`.")
    before = {path: space.mask(data) for path, data in source.files.items()}
    return Draft.model_validate({"finding": final[-500:], **said, "edits": tuple(_edits(before, after))})


def _room(source: Source) -> int:
    return 2 * sum(map(len, source.files.values())) + 16 * snapshots.LIMIT


def _edits(before: dict[str, bytes], after: dict[str, bytes]) -> Iterator[Edit]:
    """Each changed text file, whole. New files that git would ignore are left out."""
    patterns = before.get(".gitignore", b"").decode(errors="replace").splitlines()
    ignored = pathspec.GitIgnoreSpec.from_lines([*patterns, ".git", "__pycache__"])
    for path in sorted(before.keys() | after.keys()):
        data = after.get(path)
        if data == before.get(path) or (path not in before and ignored.match_file(path)):
            continue
        if data is None:
            yield Edit(path=path, new=None)
        elif (text := data.decode(errors="replace")).encode() == data and "\0" not in text:
            yield Edit(path=path, new=text)
