"""Rules that a model wrote, and what came of asking it."""

import re
import shlex
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import PositiveFloat, model_validator

from tooltrial.model.base import Frozen, shaped
from tooltrial.model.transcript import Usage

Claim = Literal["missing", "extra", "other", "state", "same", "fails"]
"""How a call that misled stands to its witness.

missing: the witness prints something that the call does not. extra: the call prints something that the
witness does not. other: either of those. state: they leave different files. same: the witness leaves out
or garbles part of the call, and nothing changes. fails: the witness is refused, and the call was not.
"""


def as_line(argv: Sequence[str]) -> str:
    """Arguments as rules see them: one with a space or a quote in it stands in double quotes."""

    def quoted(word: str) -> str:
        plain = word and not re.search(r"""[\s"'\\]""", word)
        return word if plain else '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'

    return " ".join(map(quoted, argv))


def as_argv(line: str) -> tuple[str, ...]:
    """The reverse of `as_line`. Raises ValueError if a quote is left open."""
    return tuple(shlex.split(line))


class Learnt(Frozen):
    """A kind of call that may mislead, and how to make its witness. Applying it needs no model."""

    id: Annotated[str, shaped(r"\w[\w.-]*", "letters, digits and hyphens, as in `hidden-drafts`")]
    label: Annotated[str, shaped(r"c(-[a-z0-9]+)+", "a subtype of class C, as in `c-truncated`")]
    why: str
    match: str
    """A regular expression that is sought in the call's arguments, written as by `as_line`."""
    witness: str
    """What takes the place of the match to give the witness. It may name groups, as in `\\1`."""
    claim: Claim
    compare: str | None = None
    """A regular expression for the parts of stdout that are compared, if not whole lines."""
    asked: str | None = None
    """A regular expression that must be in the question, where the call misleads only for some questions."""
    facts: tuple[str, ...] = ()
    """Words of which a warning needs one to tell the agent what went wrong."""
    example: str = ""
    """The arguments of a call that has this label."""
    question: str = ""
    """What the example was meant to answer."""

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        try:
            re.compile(self.compare or "")
            re.compile(self.asked or "")
            re.compile(self.match).sub(self.witness, "")
        except (re.error, IndexError) as error:
            raise ValueError(f"`match`, `witness` or `compare` is not usable: {error}") from None
        return self


class InvestigatorSettings(Frozen):
    """The `[investigator]` table."""

    enabled: bool | None = None
    """Whether a model helps to label. If unset, it does once there is `[model]` or a learnt rule."""
    budget: PositiveFloat = 2.0
    """USD for one investigation. The run's own budget holds as well."""
    rejected: tuple[str, ...] = ()
    """The ids of findings that are wrong, and so label nothing."""


class Proven(Frozen):
    """A rule whose example we ran."""

    rule: Learnt
    witness: tuple[str, ...]
    shows: str
    general: bool = True
    """False if the rule knows only its example, since the model's wider pattern did not hold."""


class Dropped(Frozen):
    """A suggestion of the model's that was not kept."""

    call: str
    why: str
    reason: str


class Investigation(Frozen):
    """One conversation in which a model looked for calls that mislead."""

    model: str = ""
    examined: int = 0
    """Calls that it was shown."""
    rules: tuple[Proven, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    requests: int = 0
    usage: Usage = Usage()
    cost: float | None = 0
    finished: bool = True
    """False if no usable reply came."""
    warnings: tuple[str, ...] = ()


class Learned(Investigation):
    file: str
    """Where the rules wait until they are accepted."""
