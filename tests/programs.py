"""The real agent programs, as `.ci/install-agents` installs them, and a user who has nothing set up."""

import json
import os
import shlex
from pathlib import Path

import pytest

INSTALLED = Path(__file__).resolve().parents[1] / ".agents-bin/node_modules/.bin"
MODELS = {"claude": "claude-sonnet-4-5", "codex": "gpt-5.5", "dspy": "anthropic/claude-sonnet-4-5"}
KEY = "sk-made-up-for-the-tests"


def program(name):
    """The path of our own copy. Never one that happens to be on PATH."""
    if not (INSTALLED / name).exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            f"{name} is not installed for the tests. Run .ci/install-agents."
        )
    return INSTALLED / name


@pytest.fixture
def user(tmp_path, monkeypatch):
    """An empty HOME, no provider's variable, and a made-up key in TEST_KEY. Gives the HOME."""
    (home := tmp_path / "home").mkdir()
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "CLAUDE", "OPENAI_", "CODEX_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TEST_KEY", KEY)
    monkeypatch.setattr("tooltrial.agents.logins._keychain", dict)
    return home


@pytest.fixture
def settings(user):
    """Gives the `[agent]` table of a real agent that talks to a scripted model."""

    def table(kind, server, **more):
        command = {} if kind == "dspy" else {"command": shlex.quote(str(program(kind)))}
        reach = {"model": MODELS[kind], "endpoint": server.url, "key_env": "TEST_KEY", "retries": 0}
        return {"kind": kind, **command, **reach, **more}

    return table


def table(keys):
    """As the lines of a TOML table."""
    return "\n".join(f"{key} = {json.dumps(value)}" for key, value in keys.items())
