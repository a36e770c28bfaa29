"""An MCP server as an agent is given it, and its calls as commands."""

import json
from typing import Any

from tooltrial.model.base import Frozen
from tooltrial.model.call import typed

STDIO = "--stdio"
SCHEMA = "\nJSON schema of its arguments: "
READ_ONLY = "The server marks this tool as read-only."
DESCRIPTIONS = "descriptions.toml"
"""In the repository of an installed server: the words that agents get in place of its own."""


class McpTool(Frozen):
    description: str
    parameters: dict[str, Any]


class McpServer(Frozen):
    command: tuple[str, ...]
    """With STDIO after it, the recorded server. With a tool and its JSON, one call."""
    instructions: str
    tools: dict[str, McpTool]

    @property
    def entry(self) -> dict[str, Any]:
        """How an agent's program starts it."""
        return {"command": self.command[0], "args": [*self.command[1:], STDIO]}


def mcp_argv(tool: str, arguments: object) -> tuple[str, str]:
    return tool, json.dumps(arguments or {}, ensure_ascii=False)


def mcp_command(server: str, tool: str, arguments: object) -> str:
    return typed((server, *mcp_argv(tool, arguments)))
