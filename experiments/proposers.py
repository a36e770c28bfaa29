"""Who writes an arm's edits: a model, a coding agent, or the scripted model with an example's edits."""

import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from tooltrial.agents import base as agents
from tooltrial.arms import coder, proposer
from tooltrial.arms.source import Source
from tooltrial.candidates.build import NETWORK, Build
from tooltrial.evaluator import hooks
from tooltrial.evaluator.recorder import Recorder
from tooltrial.model.config import CONFIG, Agent, Config, Model, TokenPrice
from tooltrial.model.errors import Stopped, TooltrialError
from tooltrial.model.proposal import Brief, Dossier, Draft
from tooltrial.standins import scripted_proposer
from tooltrial.standins.scripted_model import ScriptedModel
from tooltrial.system import places
from tooltrial.system.workspace import Workspace


@dataclass(frozen=True)
class Proposer:
    config: Config
    writer: Model
    """An `Agent`, if a coding agent writes every proposal."""
    scripted: bool = False

    @property
    def name(self) -> str:
        kind = self.writer.kind if isinstance(self.writer, Agent) else None
        return " ".join(filter(None, (kind, self.writer.model)))

    @property
    def agent(self) -> Agent:
        """The coding agent. A model becomes one in the shell loop."""
        if isinstance(self.writer, Agent):
            return self.writer
        return Agent(kind="dspy", max_steps=60, max_cost=5, **dict(self.writer))

    def check(self, capped: bool) -> None:
        """What would keep it from running. `capped` says whether attempts are."""
        if faults := agents.check(self.agent):
            raise TooltrialError("\n".join(faults))
        if not (capped or agents.priced(self.agent)):
            raise TooltrialError(
                f"The price of the proposer ({self.name}) is unknown, so no budget can hold it. "
                f"Pass --max-attempts, or give it a `price` in {CONFIG}."
            )

    def draft(
        self, brief: Brief, dossier: Dossier, source: Source, usd: float | None
    ) -> tuple[Draft | Stopped, float | None]:
        """A draft, and its cost. `usd` is what the budgets have left."""
        config, agent = self.config, self.agent
        if not (brief.method or isinstance(self.writer, Agent)):
            return proposer.propose(self.writer, dossier, source.excerpt(brief.traces, config.arms.context))
        if not (self.scripted or places.sandboxed(config) or config.run.allow_unsandboxed):
            raise TooltrialError(
                "There is no sandbox, so a coding agent could read the exam and change your files. Install "
                f"bubblewrap, or agree to that with `allow_unsandboxed = true` under [run] in {CONFIG}."
            )
        capped = agent.model_copy(update={"max_cost": min(filter(None, (agent.max_cost, usd)), default=None)})
        with _workspace(config) as space:
            return coder.propose(capped, config.tool.name, dossier, brief.method, source, space)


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
    elif config.model:
        yield Proposer(config, config.model)
    elif prepared:
        with ScriptedModel(scripted_proposer.script(prepared, config.tool.skill)) as server:
            free = Model(model="scripted", endpoint=server.url, price=TokenPrice(input=0, output=0))
            yield Proposer(config, free, scripted=True)
    elif config.agent.kind != "simulated":
        yield Proposer(config, config.agent)
    else:
        raise TooltrialError(
            f"Nothing can propose edits. Add [model] to {CONFIG}, as in model = "
            '"anthropic/claude-sonnet-4-5", or name one of [agents] as `proposer` under [arms].'
        )


@contextmanager
def _workspace(config: Config) -> Iterator[Workspace]:
    """Where a coding agent can build its edits and run them, behind the shim as in an attempt."""
    tool = config.tool
    with hooks.backend(config) as backend, Workspace(places.sandbox_for(config)) as space:
        (folder := space.root / "build").mkdir()
        env = {name: places.fill(value, config, folder) for name, value in tool.env.items()}
        program, *args = (places.fill(word, config, folder) for word in shlex.split(tool.run))
        Recorder(
            config, Build("", folder, (shutil.which(program) or program, *args), env, None), space, backend
        )
        space.sandbox = space.sandbox and space.sandbox.writing(folder)
        passed = {name: os.environ[name] for name in (*NETWORK, *tool.build_env) if name in os.environ}
        space.keep_secret(passed.values())
        lines = [
            "#!/usr/bin/env bash",
            *(f"export {name}={shlex.quote(value)}" for name, value in (passed | env).items()),
            f"cd {shlex.quote(str(folder))} && cp -R {shlex.quote(str(space.folder))}/. . || exit",
            places.fill(tool.build or "", config, folder, shell=True),
        ]
        (script := space.bin / coder.BUILD).write_text("\n".join(lines) + "\n")
        script.chmod(0o755)
        yield space
