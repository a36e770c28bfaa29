"""Asking the study's model, or else one of its real agents, for help with something other than an attempt."""

import json
import re
from contextlib import ExitStack
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from tooltrial.agents import base as agents
from tooltrial.agents.gateway import Gateway, payer
from tooltrial.model.base import Frozen
from tooltrial.model.config import CONFIG, Agent, Config
from tooltrial.model.errors import OverBudget, Stopped, TooltrialError
from tooltrial.model.transcript import Task, Transcript, Usage
from tooltrial.system import places
from tooltrial.system.workspace import Workspace

T = TypeVar("T", bound=BaseModel)
STEPS = 60
SECONDS = 3600
MOST_USD = 5.0
"""For one conversation with `[model]`, which has no `max_cost` of its own."""
_NO_HELP = ("simulated", "command")


class UnusableReply(TooltrialError):
    """A reply that was paid for, and is not what was asked for. Asking again is the caller's choice."""


class Answer(Frozen):
    """What came of one conversation."""

    text: str = ""
    usage: Usage = Usage()
    cost: float | None = None
    """In USD. None if the price is unknown."""
    requests: int = 1
    """One for each command, and one for the last reply. At most this many were sent."""
    unfinished: str = ""
    """The cap or the crash that ended the conversation, if one did."""

    def parsed(self, kind: type[T]) -> T:
        """The last JSON object in the text that is a `kind`. Raises UnusableReply."""
        if self.unfinished:
            raise UnusableReply(f"The model did not finish. {self.unfinished}")
        fault = "it holds no JSON object"
        for found in reversed(json_objects(self.text)):
            try:
                return kind.model_validate(found)
            except ValidationError as error:
                fault = complaint(error)
        raise UnusableReply(f"The reply is not the JSON that was asked for: {fault}.")


def assistant(config: Config) -> Agent | None:
    """Who is asked: `[model]`, or else the first real agent. None if the study has neither."""
    if config.model:
        return Agent(kind="dspy", max_cost=MOST_USD, **dict(config.model))
    real = (name for name, agent in config.every_agent.items() if agent.kind not in _NO_HELP)
    return next((places.agent(config, name) for name in real), None)


def available(config: Config) -> bool:
    """Whether there is a model, and a run to charge it to. A dry run opens none."""
    return assistant(config) is not None and payer(config.folder) is not None


def required(config: Config, work: str) -> Agent:
    """The assistant, checked at no cost. `work` opens the error, as in `Drafting`."""
    agent = assistant(config)
    if agent is None:
        raise TooltrialError(
            f"{work} needs a model. Add [model] to {CONFIG}, or an agent of kind claude, codex or dspy."
        )
    if faults := agents.check(agent):
        raise TooltrialError("\n".join(faults))
    return agent


def name(agent: Agent) -> str:
    """An assistant, as people would call it."""
    return " ".join(filter(None, (None if agent.kind == "dspy" else agent.kind, agent.model)))


def ask(
    config: Config,
    role: str,
    prompt: str,
    space: Workspace | None = None,
    *,
    steps: int = STEPS,
    usd: float | None = None,
) -> Answer:
    """One conversation, with a shell in `space` if one is given. It ends once it has cost `usd`.

    It is charged to the open run, under `role`, such as `reviewer`. Raises OverBudget once that run's budget
    is spent, and Stopped if the provider cuts it off.
    """
    agent = required(config, "This")
    if space is None and agent.kind == "dspy":
        from tooltrial.agents import lm  # it loads DSPy

        gateway = Gateway(payer(config.folder), role, agent.model, None)
        transcript = gateway.concluded(Transcript(final=lm.ask(agent, prompt, gateway)))
    else:
        most = min(filter(None, (agent.max_cost, usd)), default=None)
        caps = {"max_cost": most, "max_steps": steps, "seconds": max(agent.seconds, SECONDS)}
        transcript = _converse(config, role, agent.model_copy(update=caps), prompt, space)
    if transcript.ending == "budget":
        raise OverBudget(f"The {role} did not finish. {transcript.detail} Run the command again to go on.")
    if transcript.ending == "provider":
        raise Stopped(f"The model's provider cut the call off ({transcript.fault}): {transcript.detail}")
    return Answer(
        text=transcript.final,
        usage=transcript.usage,
        cost=transcript.cost,
        requests=len(transcript.steps) + 1,
        unfinished="" if transcript.ending == "finished" else transcript.detail or transcript.ending,
    )


def json_objects(text: str) -> list[dict[str, object]]:
    """The outermost JSON objects in a text, whatever prose or fences stand around them."""
    decoder = json.JSONDecoder(strict=False)
    found, end = [], 0
    for brace in re.finditer(r'\{\s*["}]', text):
        if brace.start() >= end:
            try:
                value, end = decoder.raw_decode(text, brace.start())
            except (ValueError, RecursionError):
                continue
            found.append(value)
    return found


def complaint(error: ValidationError) -> str:
    """What is wrong with a model's JSON, in one line."""
    faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
    return "; ".join(faults)


def _converse(config: Config, role: str, agent: Agent, prompt: str, space: Workspace | None) -> Transcript:
    if not (places.sandboxed(config) or config.run.allow_unsandboxed):
        raise TooltrialError(
            "There is no sandbox, so a model with a shell could read and change your files. Install "
            f"bubblewrap, or agree to that with `allow_unsandboxed = true` under [run] in {CONFIG}."
        )
    with ExitStack() as stack:
        space = space or stack.enter_context(Workspace(places.sandbox_for(config)))
        task = Task(prompt=prompt.encode(errors="replace").decode(), tool=config.tool.name)
        return agents.converse(config, role, agent, task, space)
