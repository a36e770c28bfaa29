"""A `learnt` rule: a pattern that turns a call into its witness."""

import re
import shlex
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import model_validator

from tooltrial.model.base import Frozen, shaped
from tooltrial.model.label import Claim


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
