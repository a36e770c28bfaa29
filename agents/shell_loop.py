"""The agent of kind `dspy`: a loop that gives any model one tool, a shell."""

# mypy: disable-error-code="import-untyped"

import time
from collections.abc import Iterator
from contextlib import closing

import dspy
from dspy import lm15

from tooltrial.agents import lm, prompt, replies
from tooltrial.agents.gateway import Closed, Gateway
from tooltrial.model.config import Agent
from tooltrial.model.transcript import Ending, Fault, Step, Task, Transcript
from tooltrial.system.workspace import Workspace

SYSTEM = "Do the user's task with the bash tool. When you are done, reply without calling it."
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
                model=model.model, system=SYSTEM, messages=tuple(messages), tools=(BASH,), config=config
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
                command = call.input.get("command")
                if call.name != BASH.name or not isinstance(command, str):
                    results[call.id] = 'The only tool is bash, and it takes {"command": "..."}.'
                elif (left := deadline - time.monotonic()) > 0:
                    step = _step(command, space, min(agent.command_seconds, left))
                    steps.append(step.model_copy(update={"thought": said, "tokens": tokens}))
                    results[call.id], said, tokens = prompt.shown(step), "", 0
                else:
                    return end("deadline", f"No answer after {agent.seconds:g} s.")
            messages += [reply.message, lm15.Message.tool(results)]


def check(agent: Agent) -> None:
    lm.language_model(agent)


def _step(command: str, space: Workspace, seconds: float) -> Step:
    try:
        ran = space.shell(command, seconds=seconds)
    except (OSError, ValueError) as error:  # too long, or it holds a null byte
        return Step(command=command, output=f"[tooltrial could not run this: {error}]", ended=space.elapsed)
    output = prompt.clip(ran.stdout, prompt.SHOWN)
    if ran.timed_out:
        output += f"\n[tooltrial ended the command after {seconds:.3g} s]"
    code = None if ran.timed_out else ran.exit_code
    return Step(command=command, output=output, exit_code=code, ended=space.elapsed)


def _history(task: Task) -> Iterator[lm15.Message]:
    """A fork's steps, as the messages that they would have been."""
    for number, step in enumerate(task.history):
        call = lm15.ToolCallPart(id=f"call{number:05}", name=BASH.name, input={"command": step.command})
        thought = [lm15.TextPart(text=step.thought)] if step.thought.strip() else []
        yield lm15.Message.assistant([*thought, call])
        yield lm15.Message.tool({call.id: prompt.shown(step)})
