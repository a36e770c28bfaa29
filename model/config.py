"""`tooltrial.toml`, as types. Paths are relative to the study's folder."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from tooltrial.model.arm_settings import ArmSettings
from tooltrial.model.base import Frozen, shaped
from tooltrial.model.call import typed
from tooltrial.model.investigation import InvestigatorSettings
from tooltrial.model.principle import Principle
from tooltrial.model.rules import Rules, Weights
from tooltrial.model.service import Host, ProposedService, Service
from tooltrial.model.transcript import Usage

CONFIG = "tooltrial.toml"
STATE = ".tooltrial"
DEFAULT_AGENT = "default"
NO_SKILL = "no-skill"


ProgramName = Annotated[str, shaped(r"\w[\w.+-]*", "the one word that starts the tool, such as `gh`")]


class Tool(Frozen):
    """The CLI under test. Commands and `env` may hold {build}, {study} and {python}."""

    name: ProgramName
    programs: tuple[ProgramName, ...] = ()
    """The programs of a suite. `run` then holds {program}, and a call's first argument is its program."""
    preset: str | None = None
    """A shipped description of this tool. The study's own keys win over it."""
    repo: Path = Path(".")
    base: str = "main"
    build: str | None = None
    """A shell command, run once in the export of each commit."""
    run: str
    """The command that starts the tool."""
    test: str | None = None
    """The tool's own tests: a shell command that a candidate must pass."""
    mcp: bool = False
    """`run` starts an MCP server on stdio. A call's arguments are a tool's name and its JSON."""
    installed: bool = False
    """`run` is an installed program, and the repository holds only its skill."""
    skill: str = "SKILL.md"
    editable: tuple[str, ...] = ("**",)
    """The edit surface, as gitignore patterns."""
    protected: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    """Paths in the repository that no build gets, such as a submodule that the tool does not need."""
    env: dict[str, str] = {}
    pass_env: tuple[str, ...] = ()
    """Variables of the user's that reach the tool. Their values are treated as secrets."""
    build_env: tuple[str, ...] = ()
    """Variables of the user's that reach the build and the tests."""
    reads: tuple[Path, ...] = ()
    """Paths of the user's that the sandbox shows."""
    hosts: tuple[Host | Literal["*"], ...] = ()
    """Hosts that commands in the sandbox may reach."""
    read_only: tuple[str, ...] = ()
    """Subcommands that change nothing, as in `issue list`, `api !-X` or `*`."""
    proposed_read_only: tuple[str, ...] = ()
    """What `init` took for read-only. It counts for nothing until it is accepted."""
    global_options: tuple[str, ...] = ()
    """Options that may stand before the subcommand, as in `--json` or `-C PATH`."""
    fixture: Path | None = None
    """A folder that each attempt gets a copy of, to work in."""
    home: Path | None = None
    """A folder that each attempt gets a copy of, as its HOME."""
    data_version: str | None = None
    """A shell command whose output changes when the tool's data does."""
    build_seconds: PositiveFloat = 1200

    @model_validator(mode="after")
    def _runs_the_build(self) -> Self:
        if not shlex.split(self.run):
            raise ValueError("`run` is empty; give the command that starts the tool")
        if not self.installed and not any("{build}" in text for text in (self.run, *self.env.values())):
            raise ValueError(
                "`run` does not mention {build}, so every branch would run the same program; "
                'write run = "{build}/path/to/tool", or set installed = true to study only the skill'
            )
        if self.mcp and (self.programs or set(self.name) & set(".+")):
            raise ValueError("an MCP server has no `programs`, and no . or + in its `name`; remove them")
        if bool(self.programs) != ("{program}" in self.run):
            raise ValueError(
                'a suite needs both `programs` and {program} in `run`, as in run = "{build}/bin/{program}"'
            )
        return self

    @property
    def data(self) -> tuple[Path, ...]:
        """The folders that hold all of the tool's state."""
        return tuple(filter(None, (self.fixture, self.home)))

    @property
    def on_path(self) -> tuple[str, ...]:
        """The words that start the tool in a shell."""
        return self.programs or (self.name,)

    @property
    def skill_paths(self) -> tuple[Path, ...]:
        """The skill's file, and the folders that go with it. Any other may hold the tool's code."""
        folder = (file := Path(self.skill)).parent
        if self.skill and (self.installed or {"skill", "skills"} & set(folder.parts)):
            return (folder,)
        beside = (folder / name for name in ("references", "scripts", "assets") if folder.name)
        return (file, *beside) if self.skill else ()

    def in_skill(self, path: str) -> bool:
        return any(map(Path(path).is_relative_to, self.skill_paths))

    def line(self, argv: Sequence[str]) -> str:
        """A call, as one would type it."""
        return typed(argv if self.programs else (self.name, *argv))

    def argv(self, words: Sequence[str]) -> tuple[str, ...] | None:
        """The arguments of the call that a typed command makes. None if it starts another program."""
        if not words or words[0] not in self.on_path:
            return None
        return tuple(words if self.programs else words[1:])


class Way(Frozen):
    """Another way to offer the tool, for `versus`. A key that is given replaces that of `[tool]`."""

    name: ProgramName | None = None
    run: str | None = None
    mcp: bool | None = None
    skill: str | None = None
    build: str | None = None
    env: dict[str, str] | None = None
    read_only: tuple[str, ...] | None = None


class Backend(Frozen):
    """Hooks that make and remove a disposable backend. They run in the study's folder."""

    setup: str
    """Prints NAME=value lines, which reach the tool, the checks and `teardown`."""
    teardown: str
    seconds: PositiveFloat = 300


class TokenPrice(Frozen):
    """USD for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)

    def of(self, usage: Usage) -> float:
        """The cost in USD. Cached tokens without a price of their own cost as much as other input."""
        read, written, hour = usage.cache_read_tokens, usage.cache_write_tokens, usage.cache_write_hour_tokens
        return (
            (usage.input_tokens - read - written) * self.input
            + read * (self.input if self.cache_read is None else self.cache_read)
            + (written - hour) * (self.input if self.cache_write is None else self.cache_write)
            + hour * self.input * 2  # Anthropic's rule, and only Anthropic reports them
            + usage.output_tokens * self.output
        ) / 1e6


class Model(Frozen):
    """A language model and the way to reach it."""

    model: str | None = None
    endpoint: Annotated[str, shaped(r"https?://\S+", "an http:// or https:// address")] | None = None
    """The API's base address, as in `http://localhost:8000/v1`. It gets no key but that of `key_env`."""
    key_env: str | None = None
    """The variable that holds the key, if not the provider's usual one."""
    price: TokenPrice | None = None
    max_tokens: PositiveInt | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    reasoning_effort: Literal["minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    retries: int = Field(3, ge=0)
    """How often a request is sent again after a rate limit or a server error."""


class Agent(Model):
    kind: str
    """simulated, dspy, claude, codex, command, or a dotted path."""
    command: str | None = None
    """The agent's program, if it is not the usual one on PATH."""
    pass_env: tuple[str, ...] = ()
    """Variables of the user's that reach the program, such as a proxy. Their values are kept secret."""
    skill: Literal["offered", "prompt"] = "prompt"
    max_steps: PositiveInt = 40
    max_cost: PositiveFloat | None = 2.0
    seconds: PositiveFloat = 900
    command_seconds: PositiveFloat = 120

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        if self.skill == "offered" and self.kind in ("simulated", "dspy", "command"):
            raise ValueError(f'an agent of kind {self.kind} cannot be offered a skill; set skill = "prompt"')
        if self.temperature is not None and self.kind in ("claude", "codex"):
            raise ValueError(f'{self.kind} takes no `temperature`; remove it, or set kind = "dspy"')
        if (self.kind == "command" or self.command is not None) and not shlex.split(self.command or ""):
            raise ValueError("`command` is missing or empty; give the command that starts the agent")
        return self


class RunSettings(Frozen):
    repeats: PositiveInt = 2
    concurrency: PositiveInt = 4
    max_pairs: PositiveInt = 30
    budget: PositiveFloat | None = None
    max_attempts: PositiveInt | None = None
    backoff_seconds: PositiveFloat = 15
    """The first wait after the provider cuts an attempt off. It doubles each time."""
    sandbox: bool = True
    allow_unsandboxed: bool = False
    """The user agrees to a real agent running without a sandbox."""
    scheduler: Annotated[str, shaped(r"(tcp|tls)://\S+:\d+", "an address as tcp://HOST:PORT")] | None = None
    """The address of a Dask scheduler, whose workers then make the attempts."""


class Config(Frozen):
    folder: Path
    """The study's folder. It is where the file was found, not a key in it."""
    questions: Path = Path("questions.yaml")
    tool: Tool
    backend: Backend | None = None
    service: Service | None = None
    proposed_service: ProposedService | None = None
    agent: Agent
    agents: dict[str, Agent] = {}
    """Further agents, by name."""
    model: Model | None = None
    """Proposes candidates, drafts questions and applies rubrics."""
    labels: Rules = Rules()
    investigator: InvestigatorSettings = InvestigatorSettings()
    score: Weights = Weights()
    run: RunSettings = RunSettings()
    arms: ArmSettings = ArmSettings()
    principles: tuple[Principle, ...] = ()
    """The study's own, beside the paper's."""
    versus: dict[str, Way] = {}

    @model_validator(mode="after")
    def _has_usable_ways(self) -> Self:
        for way in self.versus:
            try:
                self.offering(way)
            except ValidationError as error:
                raise ValueError(f"in [versus.{way}], {error.errors()[0]['ctx']['error']}") from None
        return self

    @model_validator(mode="after")
    def _guards_its_service(self) -> Self:
        passed = {*self.tool.pass_env, *self.tool.build_env}.union(
            *(a.pass_env for a in self.every_agent.values())
        )
        if self.service and (leaked := sorted(passed.intersection(self.service.secrets))):
            raise ValueError(
                f"{leaked[0]} is in service.secrets, so take it out of `pass_env` and `build_env`"
            )
        if self.service and "*" in self.tool.hosts:
            raise ValueError('"*" in tool.hosts would lead past the gateway of [service]; name the hosts')
        if self.service and self.run.scheduler:
            raise ValueError("workers cannot share the recording of [service]; remove run.scheduler")
        return self

    @property
    def refuses_writes(self) -> bool:
        """Whether the tool has a service, and no backend to write to."""
        return bool(self.service and not self.backend)

    @property
    def ways(self) -> dict[str, Way]:
        return {NO_SKILL: Way(skill="")} | self.versus

    def offering(self, way: str | None) -> Self:
        """The study, with its tool offered in another way."""
        if way is None:
            return self
        keys = self.ways[way].model_dump(exclude_none=True)
        keys |= {"programs": ()} if keys.get("mcp") else {}
        return self.model_copy(update={"tool": Tool(**dict(self.tool) | keys)})

    @property
    def kind(self) -> Literal["fixture", "backend", "read-only"]:
        """What the agent may change: its own copy, a disposable backend, or nothing."""
        own = self.tool.data or (self.service and not self.tool.hosts)  # a recording is as good as a copy
        return "backend" if self.backend else "fixture" if own else "read-only"

    @property
    def investigates(self) -> bool:
        """Whether a model helps to label. A study whose agents are all simulated spends nothing unasked."""
        real = any(agent.kind != "simulated" for agent in self.every_agent.values())
        if self.investigator.enabled is None:
            return real and bool(self.model or self.labels.learnt or self.labels.trap)
        return self.investigator.enabled and bool(real or self.model)

    @property
    def every_agent(self) -> dict[str, Agent]:
        return {DEFAULT_AGENT: self.agent} | self.agents

    @property
    def state(self) -> Path:
        return self.folder / STATE
