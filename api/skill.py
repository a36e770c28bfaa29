"""tooltrial's own skill: a hinge that sends an agent to the schema and the help."""

from pathlib import Path
from typing import Literal

from tooltrial.model.version import VERSION

Harness = Literal["claude", "cursor", "cline", "codex", "gemini", "windsurf", "copilot", "pi"]

# Where each keeps its `skills` folder: under HOME, and in a project.
_FOLDERS: dict[Harness, tuple[str, str]] = {
    "claude": (".claude", ".claude"),
    "cursor": (".cursor", ".cursor"),
    "cline": (".cline", ".cline"),
    "codex": (".agents", ".agents"),
    "gemini": (".gemini", ".gemini"),
    "windsurf": (".codeium/windsurf", ".windsurf"),
    "copilot": (".copilot", ".github"),
    "pi": (".pi/agent", ".pi"),
}
ALIASES: dict[str, str] = {
    **{spelling: name for name in _FOLDERS for spelling in (name.title(), name.upper())},
    **{
        f"{name}{joint}{kind}": name
        for name in _FOLDERS
        for joint in "-_"
        for kind in ("code", "cli", "agent")
    },
    **{"claudecode": "claude", "openai-codex": "codex", "google-gemini": "gemini", "codeium": "windsurf"},
    **{"github-copilot": "copilot", "gh-copilot": "copilot", "pi-coding-agent": "pi"},
}

_SKILL = """\
---
name: tooltrial
description: >-
  Finds out why AI agents fail with a command-line tool, and proves which change fixes it. Use it to measure
  how agent-friendly a CLI is, to find its silent wrong answers, to test whether a branch helps agents, to
  label transcripts of agents using a CLI, or to check a CLI against the AI-native CLI spec.
metadata:
  version: "{version}"
---

# tooltrial

This skill describes tooltrial {version}. It has two doors:

- `tooltrial schema` lists the categories. Add a category for its actions, and an action for its parameters,
  effects and examples. Copy the closest example.
- `--help` on any command gives its syntax.

Take every command and flag from one of those two.

Each action prints one JSON envelope. An error's message holds the fix.

An action whose effects say that it runs an agent costs the user money. Start with its dry run, and agree a
budget with the user.

Give a verdict together with its benefit, and say so when the agent was simulated.
"""


def text() -> str:
    return _SKILL.format(version=VERSION)


def install(harness: Harness, project: Path | None = None) -> Path:
    """Write the skill for one project, or for the user. Returns its path."""
    for_user, for_project = _FOLDERS[harness]
    path = (project / for_project if project else Path.home() / for_user) / "skills/tooltrial/SKILL.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text(), encoding="utf-8")
    return path
