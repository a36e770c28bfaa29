"""An MCP server as the tool. To our own code it is a command, `NAME TOOL 'JSON'`; agents get its tools.

The SDK takes seconds to import, so it runs in our process, once, and only for a study of a server.
"""

from tooltrial.evaluator.recorder import Recorder
from tooltrial.model.config import Tool


def recorder_for(tool: Tool) -> type[Recorder]:
    if not tool.mcp:
        return Recorder
    from tooltrial.evaluator.mcp.recorder import McpRecorder

    return McpRecorder
