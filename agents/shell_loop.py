"""The agent of kind `dspy`: a loop that gives any model a shell, and the tools of an MCP server."""

# mypy: disable-error-code="import-untyped"

import json
import re
import shlex
import time
from collections.abc import Iterator
from contextlib import closing, suppress

import dspy
from dspy import lm15

from tooltrial.agents import lm, prompt, replies
from tooltrial.agents.gateway import Closed, Gateway
from tooltrial.model.config import Agent
from tooltrial.model.mcp import mcp_argv, mcp_command
from tooltrial.model.transcript import Ending, Fault, Step, Task, Transcript
from tooltrial.system.workspace import Workspace

SYSTEM = "Do the user's task with the bash tool. When you are done, reply without calling it."
WITH_TOOLS = "Do the user's task with your tools. When you are done, reply without calling one."
BASH = lm15.FunctionTool(
    name="bash",
    description="Run a command in a new shell, in the working folder. Only files last to the next command.",
    parameters={"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
)

price, priced = lm.price, lm.priced


def run(agent: Agent, task: Task, space: Workspace, gateway: Gateway) -> Transcript:
    deadline = time.monotonic() + agent.seconds
    model = lm.language_model(agent)
    space.keep_secret([lm.key(agent)])
    config = lm.sampling(agent, cache=lm.prompt_cache(agent))
    messages = [lm15.Message.user(prompt.opening(agent, task)), *_history(task)]
    system, tools, served = SYSTEM, [BASH], _served(task)
    if task.mcp:
        system = f"{WITH_TOOLS}\n\n{task.mcp.instructions}".strip()
        tools += [lm15.FunctionTool(name=name, **dict(task.mcp.tools[own])) for name, own in served.items()]
    steps: list[Step] = []
    asked, said = 0, ""

    def end(ending: Ending, detail: str = "", fault: Fault | None = None) -> Transcript:
        name = model.history[-1]["response_model"] if model.history else agent.model
        return Transcript(
            steps=tuple(steps), final=said, ending=ending, fault=fault, detail=detail, model=name
        )

    with closing(model):
        while True:
            request = lm15.Request(
                model=model.model, system=system, messages=tuple(messages), tools=tuple(tools), config=config
            )
            try:
                reply = lm.reply(agent, model, request, gateway, deadline)
            except Closed:
                return end("capped")
            except TimeoutError:
                return end("deadline", f"No answer after {agent.seconds:g} s.")
            except dspy.ContextWindowExceededError as error:
                return end("capped", lm.complaint(error))
            except replies.Refused as error:
                return end("refused", str(error))
            except dspy.LMError as error:
                if len(messages) > 1 and not asked and not lm.fault(error):
                    # We made up a fork's tool calls, and some models take back only those that they signed.
                    messages = [lm15.Message.user(prompt.whole(agent, task))]
                    continue
                return end("provider" if lm.fault(error) else "crashed", lm.complaint(error), lm.fault(error))
            said = lm.said(reply)
            if replies.cut_short(reply):
                return end("capped", "A reply ran past `max_tokens`.")
            if not reply.tool_calls:
                return end("finished")
            if gateway.cap:
                return end("capped", gateway.cap)
            results, tokens = {}, reply.usage.total_tokens or 0
            for call in reply.tool_calls:
                if (asked := asked + 1) > agent.max_steps:
                    return end("capped", f"It reached `max_steps`, {agent.max_steps}.")
                if (left := deadline - time.monotonic()) <= 0:
                    return end("deadline", f"No answer after {agent.seconds:g} s.")
                if task.mcp and call.name in served:
                    step = _step(
                        shlex.join((*task.mcp.command, *mcp_argv(served[call.name], call.input))), space, left
                    )
                    command = mcp_command(task.tool, served[call.name], call.input)
                elif call.name == BASH.name and isinstance(command := call.input.get("command"), str):
                    step = _step(command, space, min(agent.command_seconds, left))
                else:
                    results[call.id] = 'There is no such tool. bash takes {"command": "..."}.'
                    continue
                steps.append(step.model_copy(update={"command": command, "thought": said, "tokens": tokens}))
                results[call.id], said, tokens = prompt.shown(step), "", 0
            messages += [reply.message, lm15.Message.tool(results)]


def check(agent: Agent) -> None:
    lm.language_model(agent)


def _served(task: Task) -> dict[str, str]:
    """The server's tools, by names that a provider accepts and that are not the shell's."""
    return {re.sub(r"[^\w-]|^(?=bash$)", "_", name): name for name in (task.mcp.tools if task.mcp else ())}


def _step(command: str, space: Workspace, seconds: float) -> Step:
    try:
        ran = space.shell(command, seconds=seconds)
    except (OSError, ValueError) as error:  # too long, or it holds a null byte
        return Step(command=command, output=f"[tooltrial could not run this: {error}]", ended=space.elapsed)
    output = prompt.clip(ran.stdout, prompt.SHOWN)
    if ran.timed_out:
        output += f"\n[tooltrial ended the command after {round(seconds, 1):g} s]"
    code = None if ran.timed_out else ran.exit_code
    return Step(command=command, output=output, exit_code=code, ended=space.elapsed)


def _history(task: Task) -> Iterator[lm15.Message]:
    """A fork's steps, as the messages that they would have been."""
    names = {(task.tool, own): name for name, own in _served(task).items()}
    for number, step in enumerate(task.history):
        name, arguments = BASH.name, {"command": step.command}
        with suppress(ValueError, KeyError):
            server, tool, given = shlex.split(step.command)
            name, arguments = names[server, tool], json.loads(given)
        call = lm15.ToolCallPart(id=f"call{number:05}", name=name, input=arguments)
        thought = [lm15.TextPart(text=step.thought)] if step.thought.strip() else []
        yield lm15.Message.assistant([*thought, call])
        yield lm15.Message.tool({call.id: prompt.shown(step)})
