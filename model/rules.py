"""The `[labels]` and `[score]` tables of the config: what the evaluator knows about one tool."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from tooltrial.model.base import Frozen
from tooltrial.model.learnt import Learnt
from tooltrial.model.trap import Trap


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"{text!r} is not a regular expression: {error}") from None
    return text


def _option(text: str) -> str:
    if not re.fullmatch(r"-[^\s=]+", text):
        raise ValueError(f'{text!r} is not an option; write "--limit", or ["--limit", "-n"] for aliases')
    return text


def _arguments(text: str) -> str:
    if not shlex.split(text):
        raise ValueError("this is empty; give the arguments of a call, without the tool's name")
    return text


def _subtype(text: str) -> str:
    if not re.fullmatch(r"c(-[a-z0-9]+)+", text):
        raise ValueError(f"{text!r} is not a subtype's name; write it as in c-stale-cache")
    return text


def _plugin(text: str) -> str:
    if not re.fullmatch(r".+:\w+", text):
        raise ValueError(f"{text!r} names no function; write probes.py:detect or package.module:detect")
    return text


OneOrMore = BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
Pattern = Annotated[str, AfterValidator(_pattern)]
Arguments = Annotated[str, AfterValidator(_arguments)]
Words = Annotated[tuple[str, ...], OneOrMore]
Patterns = Annotated[tuple[Pattern, ...], OneOrMore]
Options = Annotated[tuple[Annotated[str, AfterValidator(_option)], ...], OneOrMore]


class Rule(Frozen):
    on: Words = ()
    """The subcommands that it holds for, as in `issue list`. None means all."""


class OptionRule(Rule):
    option: Options = Field(min_length=1)
    """One option, in each of its spellings."""


class Limit(OptionRule):
    """An option that caps the rows."""

    default: PositiveInt | None = None
    preview: NonNegativeInt = 10
    """A limit up to this, when the call gives it, asks for a preview."""
    most: PositiveInt = 10_000
    """What a probe raises the limit to."""


class Paging(Rule):
    """Calls that give one page of rows, unless a switch asks for all."""

    default: PositiveInt
    unless: Options = Field(min_length=1)
    """The switch, in each of its spellings."""
    pattern: Pattern | None = None
    """Sought in every argument. Its last number is the page size that the call asks for."""


class Filter(Rule):
    """A way to keep only the rows whose field has a value."""

    option: Options = ()
    """None means that `pattern` is sought in every argument."""
    pattern: Pattern | None = None
    """Has the groups `value` and, if the call names it, `field`."""
    field: str | None = None
    """The field, if the call gives only the value."""
    fields: Words = ()
    """The fields that agents mistake for each other."""
    vocabulary: Arguments | None = None
    """A call that lists a field's values."""

    @property
    def regex(self) -> str:
        plain = r"^(?P<value>.+)$" if self.field else r"^(?P<field>[\w.-]+)\s*==?\s*(?P<value>.+)$"
        return self.pattern or plain

    @model_validator(mode="after")
    def _finds_a_value(self) -> Self:
        groups = re.compile(self.regex).groupindex
        if not self.option and not self.pattern:
            raise ValueError("give the filter's `option`, or a `pattern` that finds it inside an argument")
        if "value" not in groups:
            raise ValueError("`pattern` has no group for the value; add (?P<value>...)")
        if self.fields and "field" not in groups:
            raise ValueError("`fields` needs a call that names its field; add (?P<field>...) to `pattern`")
        return self


class Type(OptionRule):
    """An option that chooses the kind of row."""

    values: tuple[str, ...] | dict[str, str] = Field(min_length=1)
    """The types, or a table from each type to the field that classifies it."""


class Name(OptionRule):
    """An option whose value the tool resolves to one entity."""

    resolve: Arguments
    """A call that prints what {value} resolves to."""


class Drop(OptionRule):
    """An option that must have an effect."""

    contrast: str | None = None
    """A value that would surely change the output. None for an option that takes no value."""


class Write(Rule):
    """Subcommands that must change the state."""

    on: Words = Field(min_length=1)
    unless: Options = ()
    """Options with which they need not, such as `--dry-run`."""
    target: Pattern | None = None
    """Finds, in the arguments, what the call may change. Each changed line or its path must name one."""
    creates: bool = True
    """Whether the call may create files."""


class Broad(Rule):
    """Subcommands that are needlessly costly unless an option narrows them."""

    on: Words = Field(min_length=1)
    unless: Options = ()


class Rules(Frozen):
    """The `[labels]` table."""

    limit: tuple[Limit, ...] = ()
    paging: tuple[Paging, ...] = ()
    filter: tuple[Filter, ...] = ()
    type: tuple[Type, ...] = ()
    name: tuple[Name, ...] = ()
    drop: tuple[Drop, ...] = ()
    write: tuple[Write, ...] = ()
    broad: tuple[Broad, ...] = ()
    trap: tuple[Trap, ...] = ()
    learnt: tuple[Learnt, ...] = ()
    """Rules that a model wrote."""

    queries: Words = ()
    """Subcommands whose empty result needs explaining even when no filter is found in the call."""
    scope: Options = ()
    """Options that narrow where the tool looks. A probe drops them to confirm a zero."""
    output: Options = ()
    """Options that send the rows to a file."""
    rows: Words = ("items", "results", "rows", "data", "features")
    """Paths to the list of rows in JSON output."""
    count: Words = ("count", "total", "total_count", "0.count(*)")
    """Paths to the number of rows in JSON output."""
    not_rows: Patterns = ()
    """Lines of text output that are not rows, such as a header."""
    answers: dict[str, tuple[int, ...]] = {}
    """By subcommand, exit codes that are answers and not failures."""
    environment: Patterns = ()
    """Further errors on stderr that are the environment's fault."""
    state: Annotated[tuple[Arguments, ...], OneOrMore] = ()
    """Calls that print the state. With them, the files' contents are not compared."""
    ignore: Words = ()
    """Files that are no part of the state, as globs."""

    plugins: Annotated[tuple[Annotated[str, AfterValidator(_plugin)], ...], OneOrMore] = ()
    subtypes: Annotated[tuple[Annotated[str, AfterValidator(_subtype)], ...], OneOrMore] = ()
    calls: Path | None = None
    """A JSON-lines file of calls with their right labels, for the sabotage gate."""
    max_probes: PositiveInt = 30
    """For one call."""
    probe_seconds: PositiveFloat = 30
    """For one probe. All the probes of a call get four times this."""


class Weights(Frozen):
    """The `[score]` table. Only the ratios matter."""

    outcome: NonNegativeFloat = 20
    self_recovery: NonNegativeFloat = 20
    guidance: NonNegativeFloat = 12
    route: NonNegativeFloat = 6
    attribution: NonNegativeFloat = 2
    tokens: NonNegativeFloat = 20
    time: NonNegativeFloat = 20

    @model_validator(mode="after")
    def _weighs_something(self) -> Self:
        if not any(weight for _, weight in self):
            raise ValueError("every weight is 0; make at least one positive")
        return self
