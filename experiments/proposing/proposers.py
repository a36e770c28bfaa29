"""Who writes an arm's edits: a model, a coding agent, or the scripted model with an example's edits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from tooltrial.agents import ask
from tooltrial.agents import base as agents
from tooltrial.experiments.checkup import preflight
from tooltrial.model.config import CONFIG, Agent, Config, TokenPrice
from tooltrial.model.errors import Stopped, TooltrialError
from tooltrial.model.proposal import Draft
from tooltrial.model.transcript import Task, Transcript
from tooltrial.standins import scripted_proposer
from tooltrial.standins.scripted_model import ScriptedModel
from tooltrial.system import places
from tooltrial.system.workspace import Workspace

STEPS, SECONDS = 60, 7200
"""What a proposal may take, even if an attempt may take less."""
SUBMITS = 6
"""One command may hold this many, and each waits for a build and the tests."""


@dataclass(frozen=True)
class Proposer:
    config: Config
    agent: Agent
    scripted: bool = False

    @property
    def name(self) -> str:
        return ask.name(self.agent)

    def check(self, capped: bool) -> None:
        """What would keep it from running. `capped` says whether attempts are."""
        if faults := agents.check(self.agent):
            raise TooltrialError("\n".join(faults))
        if not self.scripted:
            preflight.check_sandbox(self.config)
        if not (capped or agents.priced(self.agent)):
            raise TooltrialError(
                f"The price of the proposer ({self.name}) is unknown, so no budget can hold it. "
                f"Pass --max-attempts, or give it a `price` in {CONFIG}."
            )

    def converse(self, prompt: str, space: Workspace, usd: float | None = None) -> Transcript:
        """One conversation, which ends once it has cost `usd`. Its last words hold no secret."""
        agent, tool = self.agent, self.config.tool
        caps = {
            "max_cost": min(filter(None, (agent.max_cost, usd)), default=None),
            "max_steps": max(agent.max_steps, STEPS),
            "seconds": max(agent.seconds, SECONDS),
            "command_seconds": max(agent.command_seconds, SUBMITS * tool.build_seconds),
        }
        task = Task(prompt=prompt, tool=tool.name)
        said = agents.converse(self.config, "proposer", agent.model_copy(update=caps), task, space)
        space.end_processes()
        final, detail = (
            space.mask(text.encode(errors="replace")).decode() for text in (said.final, said.detail)
        )
        if said.ending == "provider":
            raise Stopped(
                f"The provider cut the proposer off ({said.fault}): {detail[:300]}. "
                "Then run `tooltrial resume`. No proposal or attempt is lost."
            )
        return said.model_copy(update={"final": final, "detail": detail})


@contextmanager
def opened(config: Config, prepared: Sequence[Draft]) -> Iterator[Proposer]:
    """The first that the study has of `arms.proposer`, `[model]`, prepared edits and a real agent."""
    if name := config.arms.proposer:
        if name not in config.every_agent or config.every_agent[name].kind == "simulated":
            raise TooltrialError(
                f"arms.proposer is {name!r}, which is no real agent. Add [agents.{name}] to {CONFIG}, "
                "with a kind such as claude, codex or dspy."
            )
        yield Proposer(config, places.agent(config, name))
    elif prepared and not config.model:
        with ScriptedModel(scripted_proposer.script(prepared, config.tool.skill)) as server:
            free = TokenPrice(input=0, output=0)
            agent = Agent(kind="dspy", model="scripted", endpoint=server.url, price=free)
            yield Proposer(config, agent, scripted=True)
    elif assistant := ask.assistant(config):
        yield Proposer(config, assistant)
    else:
        raise TooltrialError(
            f"Nothing can propose edits. Add [model] to {CONFIG}, as in model = "
            '"anthropic/claude-sonnet-4-5", or an agent of kind claude, codex or dspy.'
        )
