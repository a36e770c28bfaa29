"""Claude Code and Codex: their streams, and the conversations that they save."""

import json
import re
import shlex
from typing import Any

from tooltrial.agents.claude_events import ClaudeEvents
from tooltrial.agents.codex_events import CodexEvents
from tooltrial.agents.events import Event, Events

# What the programs put in the user's mouth: reminders, slash commands, the editor's state.
_INJECTED = re.compile(
    r"(?s)<((?:system|command|local-command|ide|bash)[\w-]*)>.*?</\1>|\[Request interrupted.*"
)
_RAN = re.compile(r"(?s)(?:Process exited with code|Exit code:) (-?\d+)\n.*?Output:\n(.*)")


class Conversation(Events):
    """Events that may hold the user's prompt."""

    question: str | None = None


class Claude(Conversation, ClaudeEvents):
    """A saved conversation has the messages of a stream, in another envelope."""

    def take(self, event: Event) -> None:
        match event:
            case {"type": "assistant", "message": dict(message)}:
                super().take(event | {"message": {"id": f"after {self.moves}", **message, "usage": None}})
            case {"type": "user", "message": {"content": content}}:
                super().take(event)
                if not any(map(event.get, ("isMeta", "isCompactSummary", "parent_tool_use_id"))):
                    self.question = self.question or _INJECTED.sub("", text_of(content)).strip() or None
            case {"type": "result"}:
                super().take(event)


class CodexStream(Conversation, CodexEvents):
    pass


class CodexRollout(Conversation):
    """The session file. A command shows as a tool call and its result, as an item, or as both."""

    def take(self, event: Event) -> None:
        match payload := event.get("payload") or {}:
            case {"item": {"type": "UserMessage", "content": said}} | {
                "type": "user_message",
                "message": said,
            }:
                self.question = self.question or text_of(said)
            case {"type": "message", "role": "assistant", "content": content}:
                self.said = text_of(content)
            case {"type": "function_call", "name": "exec_command" | "shell" | "shell_command"}:
                arguments = json.loads(payload["arguments"])
                self.begin(payload["call_id"], script_of(arguments.get("cmd") or arguments["command"]))
            case {"type": "item_completed", "item": {"type": "CommandExecution"} as item}:
                self.begin(item["id"], script_of(item["command"]))
                self.amend(item["id"], output=item["aggregated_output"], exit_code=item["exit_code"])
            case {"type": "function_call_output", "call_id": id, "output": output} if id in self.steps:
                if self.steps[id].exit_code is None and (ran := _RAN.search(text_of(output))):
                    self.amend(id, output=ran[2], exit_code=int(ran[1]))


def text_of(content: Any) -> str:
    """The text of a message, which is a string or a list of parts."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part.get("text"))
    return str(content or "")


def script_of(command: str | list[str]) -> str:
    return command if isinstance(command, str) else shlex.join(command)
