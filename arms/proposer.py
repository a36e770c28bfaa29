"""The proposer: a coding agent edits a copy of the source, and its changes become a draft."""

import re

from tooltrial.arms import edits
from tooltrial.arms.source import Source
from tooltrial.model.proposal import Dossier, Draft
from tooltrial.model.transcript import Transcript
from tooltrial.system import snapshots
from tooltrial.system.workspace import Workspace

PROMPT = """You make `{tool}`, a command-line tool, easier for AI agents to use. Its source is in the current
folder. Find the cause of the failure below, and edit the files to remove it. Write what the maintainer would
merge: small, in the style of the code around it, and with the help kept true. Leave no scratch files among
the source. Nobody can reply to you. These commands are on your PATH:

  build-and-install     Builds your edits. `{tool}` then runs that build.
  rerun 2.1             Builds, and makes call 2.1 of the evidence again on a fresh copy of its data.
  rerun 2.1 COMMAND...  The same for any other command, as in `rerun 2.1 {tool} ...`.
  replay TARGET         The checks that your change must pass: the build, the tests, and every recorded call
                        before and after. It can take minutes. Run it before you finish; fix what it finds.

{sections}

End your last message with these five lines. If no change is worth testing, change no file, and say why.
NAME: two to four words for the branch
TARGET: one of the targets
PRINCIPLE: the id of the principle that the change tests, or none
HYPOTHESIS: one sentence of at most 25 words, for the commit message: what the tool now does, and how it helps
FINDING: the cause that you found, and what your check of the change showed"""
_LINE = re.compile(r"^[\s*#>-]*(NAME|TARGET|PRINCIPLE|HYPOTHESIS|FINDING)\**:[* \t]*(.*)$", re.M)


def prompt(tool: str, dossier: Dossier, method: str | None) -> str:
    parts = {"method": method, **dossier.model_dump(), "targets": ", ".join(dossier.targets)}
    sections = "\n\n".join(f"<{name}>\n{text}\n</{name}>" for name, text in parts.items() if text)
    return PROMPT.format(tool=tool, sections=sections)


def draft(transcript: Transcript, source: Source, space: Workspace) -> Draft:
    final, detail = transcript.final, transcript.detail
    said = {name.lower(): _bare(value) for name, value in _LINE.findall(final)}
    try:
        archive = snapshots.pack(space.folder, source.room)
    except (snapshots.TooLarge, OSError):
        return Draft(fault=edits.TOO_LARGE)
    made = edits.between(source, archive, space.mask)
    if not made and transcript.ending != "finished":  # edits that are paid for get their replay all the same
        return Draft(fault=f"The proposer did not finish ({transcript.ending}). {detail[:300]}")
    if not (made or said):
        return Draft(fault=f"The proposer changed no file, and did not say why: {final[-300:]}")
    return Draft.model_validate({"finding": final[-500:], **said, "edits": made})


def _bare(value: str) -> str:
    """Without the markup around the whole of it. A sentence may begin or end with `code` of its own."""
    value = value.strip(" *\r")
    return value if "`" in value.strip("`") else value.strip("`")
