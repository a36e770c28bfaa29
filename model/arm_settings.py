"""The `[arms]` table of the config."""

from pydantic import Field, PositiveFloat, PositiveInt

from tooltrial.model.base import Frozen


class ArmSettings(Frozen):
    candidates: PositiveInt | None = None
    """The most that one arm takes to pairs. By default 3 for A and D, and one for each subtype for E."""
    repairs: int = Field(2, ge=0)
    """How often edits that fail a free check go back to the proposer."""
    iterations: PositiveInt = 6
    """The most proposals that GEPA asks for."""
    budget: PositiveFloat | None = None
    """In USD, for each arm of a run, with its proposer."""
    budgets: dict[str, PositiveFloat] = {}
    """In place of `budget`, by arm."""
    max_attempts: PositiveInt | None = None
    """For each arm of a run."""
    proposer: str | None = None
    """One of `[agents]`, which then writes the edits in place of `[model]`."""
    context: int = Field(20_000, ge=5_000)
    """The most characters of evidence in the proposer's prompt."""
