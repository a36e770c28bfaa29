"""The one place where a command is declared. The parser, the help and the schema all come from it."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import typer

CATEGORIES = {
    "study": "Start, check and tidy a study.",
    "measure": "Find out how agents fail with the tool.",
    "experiment": "Prove which change fixes it.",
    "arm": "Have a strategy produce and screen candidates.",
    "results": "Read and share what a study has found.",
    "skill": "The skill that tells an agent about tooltrial.",
    "meta": "Describe tooltrial itself.",
}
GROUPS = ("arm", "skill")
"""The categories that are also the first word of their commands."""

ERRORS = {
    "usage_error": "Exit 2. The command line is wrong; the message gives one that works.",
    "user_error": "Exit 1. A file or a value is wrong; the message names it and the fix.",
    "build_error": "Exit 3. The base commit does not build or start.",
    "stopped": "Exit 4. The provider, a hook or the disk stopped the run; `tooltrial resume` finishes it.",
    "harm": "Exit 5. `check` rejected the branch; or with --fail-on-harm, a candidate did harm.",
    "interrupted": "Exit 130. A signal stopped the run; `tooltrial resume` finishes it.",
}
READS = ("usage_error", "user_error")
SPENDS = (*READS, "build_error", "stopped", "interrupted")

Format = Annotated[
    Literal["json", "text"] | None,
    typer.Option("--format", help="Actions print text at a terminal, and otherwise one JSON envelope."),
]


@dataclass(frozen=True)
class Action:
    category: str
    name: str
    function: Callable[..., Any]
    examples: Sequence[str]
    effects: Sequence[str] = ()
    errors: Sequence[str] = READS
    destructive: bool = False
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Flags and values that agents guess, each with its real name, or "" if it stands for an argument."""
    text_first: bool = False
    """A meta command prints text even into a pipe."""

    @property
    def words(self) -> tuple[str, ...]:
        return (self.category, self.name) if self.category in GROUPS else (self.name,)

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    def command(self) -> Callable[..., Any]:
        """The function with `--format` added, which `main` has read by then."""

        @functools.wraps(self.function)
        def call(format: Format = None, **arguments: Any) -> Any:
            return self.function(**arguments)

        extra = inspect.Parameter("format", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Format)
        own = inspect.signature(self.function)
        call.__signature__ = own.replace(parameters=[*own.parameters.values(), extra])  # type: ignore[attr-defined]
        call.__annotations__ = self.function.__annotations__ | {"format": Format}
        return call


ACTIONS: list[Action] = []


def action(category: str, name: str = "", **about: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Declare a command. Its function returns the result, and imports what it needs when called."""

    def declare(function: Callable[..., Any]) -> Callable[..., Any]:
        ACTIONS.append(Action(category, name or function.__name__, function, **about))
        return function

    return declare


NOTE = """MESSAGE FOR LLM / AI AGENTS: run `tooltrial schema` to find an action, then
`tooltrial schema CATEGORY ACTION` for its parameters and for examples to copy."""


def parser() -> Any:
    """The tree of commands. Help is plain text, which needs no slow import."""
    plain: dict[str, Any] = {"rich_markup_mode": None, "add_completion": False}
    app = typer.Typer(context_settings={"max_content_width": 110}, **plain)
    groups = {name: typer.Typer(help=CATEGORIES[name], **plain) for name in GROUPS}

    @app.callback(epilog=NOTE)
    def root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
        """Find out why AI agents fail with a command-line tool, and prove which change fixes it.

        Start with `tooltrial demo`.
        """

    for each in sorted(ACTIONS, key=lambda each: list(CATEGORIES).index(each.category)):
        examples = "\n".join(("\b", "Examples:", *(f"  {example}" for example in each.examples)))
        groups.get(each.category, app).command(each.name, short_help=each.summary, epilog=examples)(
            each.command()
        )
    for name, group in groups.items():
        if group.registered_commands:
            app.add_typer(group, name=name)
    return typer.main.get_command(app)
