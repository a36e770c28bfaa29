"""The `[labels]` and `[score]` tables of the config: what the evaluator knows about one tool."""

from tooltrial.model.base import Frozen


class Rules(Frozen):
    """The `[labels]` table."""


class Weights(Frozen):
    """The `[score]` table."""
