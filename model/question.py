"""A question of the bank, and the ways to grade its answer."""

import re
from typing import Annotated, Self

from pydantic import Field, model_validator

from tooltrial.model.base import Frozen, digest, shaped


class Question(Frozen):
    id: Annotated[str, shaped(r"\w[\w.-]*", "letters, digits and hyphens, as in `open-bugs`")]
    question: str = Field(min_length=1)
    expect: str | tuple[str, ...] | None = None
    """The true answer as written: a number, a text, or a set."""
    pattern: str | None = None
    """A regular expression that the whole answer matches."""
    as_text: bool = False
    """The true answer is a text even if it looks like a number, so that `3.1` is not `3.10`."""
    tolerance: float = Field(0, ge=0)
    reference: str | None = None
    """A shell command that prints the true answer. `expect` and `pattern` come first."""
    check: str | None = None
    """A shell command, run in the attempt's folder, that exits 0 if the task was done."""
    rubric: str | None = None
    """What a right answer holds, for a model to judge."""
    skill: bool | None = None
    """Whether a skill that is offered should be loaded. The prompt then does not name the tool."""
    sealed: bool = False
    """Kept from everything but `validate`."""
    trap: str | None = None
    """The id of the trap that it holds. `validate` asks it when that trap is fixed."""
    starts: tuple[str, ...] = ()
    """Plausible first commands. Only the simulated agent reads them."""
    tier: str | None = None
    notes: str | None = None

    @model_validator(mode="after")
    def _has_usable_key(self) -> Self:
        if self.expect == "":
            raise ValueError("`expect` is empty; give the answer, or remove the key")
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise ValueError(f"`pattern` is not a regular expression: {error}") from None
        return self

    @property
    def graded(self) -> bool:
        ways = (self.pattern, self.reference, self.check, self.rubric)
        return self.expect is not None or self.skill is not None or any(ways)

    @property
    def key(self) -> str:
        """Changes whenever an answer might be graded differently."""
        ways = (self.expect, self.pattern, self.tolerance, self.reference, self.check, self.rubric)
        return digest(*ways, *["as text"] * self.as_text, *[self.skill] * (self.skill is not None))
