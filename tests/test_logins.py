"""Made-up logins, and a stand-in program that shows what it was given."""

import base64
import hashlib
import json
import time
from types import SimpleNamespace

import pytest
from programs import user  # noqa: F401

from tooltrial.agents import base, logins
from tooltrial.agents.gateway import Gateway
from tooltrial.model.config import Agent
from tooltrial.model.transcript import Task
from tooltrial.system.workspace import Workspace

KEYCHAIN = logins._keychain


@pytest.fixture
def log_in(user):  # noqa: F811
    def write(kind, expires):
        if kind == "claude":
            access, path = "made-up-access", user / ".claude/.credentials.json"
            login = {"accessToken": access, "refreshToken": "made-up-refresh", "expiresAt": expires * 1000}
            saved = {"claudeAiOauth": login, "mcpOAuth": "made-up-refresh"}
        else:
            claims = base64.urlsafe_b64encode(json.dumps({"exp": expires}).encode()).decode().rstrip("=")
            access, path = f"e30.{claims}.made-up", user / ".codex/auth.json"
            saved = {
                "OPENAI_API_KEY": None,
                "tokens": {"access_token": access, "refresh_token": "made-up-refresh"},
            }
        path.parent.mkdir()
        path.write_text(json.dumps(saved))
        return access

    return write


def given(kind):
    agent = Agent(kind=kind, command="sh -c '{ env; grep -r . ~; } > given'")
    with Workspace(None) as space:
        transcript = base.adapter(agent)(
            agent, Task(prompt="hi", tool="t"), space, Gateway(None, "", None, None)
        )
        return transcript, "".join(path.read_text() for path in space.folder.iterdir()), space.secrets


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_the_program_gets_no_part_of_a_login(log_in, kind):
    access = log_in(kind, time.time() + 3600)
    _, text, secrets = given(kind)
    assert "tooltrial-" in text and access not in text and access in secrets and "made-up-refresh" not in text


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_an_expired_login_stops_before_the_program_starts(log_in, kind):
    log_in(kind, time.time() - 1)
    transcript, text, _ = given(kind)
    assert (transcript.ending, transcript.fault, text) == ("provider", "auth", "")
    assert "expired" in base.check(Agent(kind=kind, command="true"))[0]


def test_the_usual_keys_are_found_and_never_sent_to_an_endpoint(log_in, monkeypatch):
    log_in("claude", time.time() + 3600)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-a")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-o")
    assert logins.claude(Agent(kind="claude")) == ("ANTHROPIC_API_KEY", "made-up-a")
    assert logins.codex(Agent(kind="codex"))[1] == "made-up-o"
    elsewhere = Agent(kind="claude", endpoint="http://127.0.0.1:1/v1")
    assert "made-up" not in f"{logins.claude(elsewhere)} {logins.codex(elsewhere)}"


@pytest.mark.parametrize("moved", [None, "/Users/a/work"])
def test_on_macos_the_keychain_wins_over_a_stale_file(log_in, user, monkeypatch, moved):  # noqa: F811
    """Against a stand-in for `security`, with the entry's name as public reports give it."""
    log_in("claude", time.time() - 1)
    service = "Claude Code-credentials" + (
        f"-{hashlib.sha256(moved.encode()).hexdigest()[:8]}" if moved else ""
    )
    saved = json.dumps({"claudeAiOauth": {"accessToken": "made-up-new"}})
    (user / "security").write_text(
        f"#!/bin/sh\n[ \"$*\" = 'find-generic-password -a ann -s {service} -w' ] && echo '{saved}'"
    )
    (user / "security").chmod(0o755)
    for name, value in {"PATH": str(user), "USER": "ann", "CLAUDE_CONFIG_DIR": moved or ""}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(logins, "_keychain", KEYCHAIN)
    monkeypatch.setattr(logins, "sys", SimpleNamespace(platform="darwin"))
    assert logins.claude(Agent(kind="claude")) == ("CLAUDE_CODE_OAUTH_TOKEN", "made-up-new")
