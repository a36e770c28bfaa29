"""A server's instructions, tools and results, as a command would print them."""

import json
import re
import textwrap
from pathlib import Path

from mcp import Client, types

from tooltrial.evaluator.mcp.process import Failed
from tooltrial.model.base import Frozen
from tooltrial.model.errors import TooltrialError
from tooltrial.model.mcp import READ_ONLY, SCHEMA
from tooltrial.system.config import read_toml
from tooltrial.system.files import validate


class _Descriptions(Frozen):
    """What agents read in place of an installed server's own words."""

    instructions: str | None = None
    tools: dict[str, str] = {}


class Listing(Frozen):
    instructions: str
    tools: dict[str, types.Tool]
    has_resources: bool = False

    def reworded(self, path: Path) -> "Listing":
        try:
            new = validate(_Descriptions, read_toml(path), lambda at: f"{path.name}, `{at[0]}`")
        except TooltrialError as error:
            raise Failed(str(error)) from None
        if unknown := sorted(new.tools.keys() - self.tools.keys()):
            raise Failed(f"{path.name} describes {unknown[0]}, and the server has no such tool. Remove it.")
        tools = {
            name: self.tools[name].model_copy(update={"description": new.tools[name]}) for name in new.tools
        }
        instructions = self.instructions if new.instructions is None else new.instructions
        return self.model_copy(update={"instructions": instructions, "tools": self.tools | tools})

    def reads_only(self, name: str) -> bool:
        """Whether the server says so of a tool."""
        hints = name in self.tools and self.tools[name].annotations
        return bool(hints and hints.read_only_hint)

    def help(self, server: str) -> str:
        lines = [
            f"  {name}  {textwrap.shorten(tool.description or '', 200, placeholder='...')}"
            for name, tool in self.tools.items()
        ]
        usage = (
            f"usage: {server} TOOL 'JSON'\n\nThis command stands in for an agent, which calls the tools of "
            f"this MCP server itself. `{server} TOOL --help` shows what the agent reads of one."
        )
        return "\n\n".join(filter(None, [usage, self.instructions.strip(), "Commands:\n" + "\n".join(lines)]))

    def help_of(self, server: str, name: str) -> str:
        if not (tool := self.tools.get(name)):
            raise Failed(f"There is no tool {name!r}. `{server} --help` lists them.")
        described = re.sub(
            r"(?m)^(?=.)", "> ", (tool.description or "").strip()
        )  # or a list would be commands
        schema = json.dumps(tool.input_schema, ensure_ascii=False)
        parts = [f"usage: {server} {name} 'JSON'", described, READ_ONLY * self.reads_only(name)]
        return "\n\n".join(filter(None, parts)) + f"\n{SCHEMA}{schema}"


async def listing(client: Client) -> Listing:
    pages = [await client.list_tools()]
    while cursor := pages[-1].next_cursor:
        pages.append(await client.list_tools(cursor=cursor))
    tools = {tool.name: tool for page in pages for tool in page.tools}
    has_resources = client.server_capabilities.resources is not None
    return Listing(instructions=client.instructions or "", tools=tools, has_resources=has_resources)


def result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)


def printed(result: types.CallToolResult) -> str:
    parts = [_text(part) for part in result.content]
    if not parts and result.structured_content is not None:
        parts = [json.dumps(result.structured_content, ensure_ascii=False)]
    return "".join(part.removesuffix("\n") + "\n" for part in parts if part)


def _text(part: types.ContentBlock) -> str:
    match part:
        case (
            types.TextContent(text=text)
            | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
        ):
            return text
        case types.ResourceLink(uri=uri):
            return f"[resource {uri}]"
    return f"[{part.type}]"
