"""The key or login that the user already has for an agent program.

The gateway uses a login's access token, and never its refresh token. That works once, so using it would log
the user out.
"""

import base64
import getpass
import hashlib
import json
import os
import sys
import time
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any

from tooltrial.agents import providers
from tooltrial.model.config import Agent
from tooltrial.model.errors import TooltrialError
from tooltrial.system import processes

CLAUDE_KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
CHATGPT = "https://chatgpt.com/backend-api/codex"


def claude(agent: Agent) -> tuple[str, str]:
    """The variable that signs Claude Code in, and its value."""
    if key := providers.named_key(agent):
        return agent.key_env if agent.key_env in CLAUDE_KEYS else "ANTHROPIC_API_KEY", key
    for name in CLAUDE_KEYS:
        if key := os.environ.get(name, "").strip():
            return name, key
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    # As Claude Code does: on macOS, the file is often left over from a time when the keychain was locked.
    sources = (_keychain(), _json(Path(moved or Path.home() / ".claude") / ".credentials.json"))
    login: dict[str, Any] = next(filter(None, (saved.get("claudeAiOauth") for saved in sources)), {})
    if token := login.get("accessToken"):
        if (login.get("expiresAt") or float("inf")) / 1000 < time.time():
            raise TooltrialError(
                "Claude Code's login has expired. Start `claude` once to renew it, or run "
                "`claude setup-token` and export CLAUDE_CODE_OAUTH_TOKEN, which lasts."
            )
        return "CLAUDE_CODE_OAUTH_TOKEN", token
    if key := _json(Path(moved or Path.home()) / ".claude.json").get("primaryApiKey"):
        return "ANTHROPIC_API_KEY", key
    raise TooltrialError(
        "Claude Code has no key or login. Export ANTHROPIC_API_KEY, or run `claude auth login`."
    )


def codex(agent: Agent) -> tuple[str, str, dict[str, str]]:
    """Where Codex's requests go, their key, and any headers that go with it."""
    url = agent.endpoint or os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
    if key := providers.named_key(agent) or os.environ.get("CODEX_API_KEY", "").strip():
        return url, key, {}
    saved = _json(Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "auth.json")
    if (tokens := saved.get("tokens") or {}).get("access_token") and saved.get("auth_mode") != "apikey":
        if _expiry(tokens["access_token"]) < time.time():
            raise TooltrialError("Codex's login has expired. Start `codex` once to renew it.")
        account = {"ChatGPT-Account-ID": tokens["account_id"]} if tokens.get("account_id") else {}
        return CHATGPT, tokens["access_token"], account
    if key := saved.get("OPENAI_API_KEY") or os.environ.get("OPENAI_API_KEY", "").strip():
        return url, str(key), {}
    raise TooltrialError("Codex has no key or login. Export OPENAI_API_KEY, or run `codex login`.")


def _json(source: Path | str) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(source.read_bytes() if isinstance(source, Path) else source))
    return {}


def _keychain() -> dict[str, Any]:
    """Each config folder but the usual one has an entry of its own, named by a hash of its path."""
    if sys.platform == "darwin":
        moved = unicodedata.normalize("NFC", os.environ.get("CLAUDE_CONFIG_DIR", ""))
        service = "Claude Code-credentials" + (
            moved and f"-{hashlib.sha256(os.fsencode(moved)).hexdigest()[:8]}"
        )
        account = os.environ.get("USER") or getpass.getuser()
        command = ["security", "find-generic-password", "-a", account, "-s", service, "-w"]
        return _json(processes.run(command, seconds=60).stdout)
    return {}


def _expiry(token: str) -> float:
    """When a JSON web token expires. Never, if it does not say."""
    with suppress(ValueError, LookupError):
        return float(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"])
    return float("inf")
