"""Design principles for tools that agents use. Each candidate may put one to the test."""

from pydantic import Field

from tooltrial.model.base import Frozen


class Principle(Frozen):
    id: str = Field(min_length=1)
    name: str
    statement: str
    labels: tuple[str, ...] = ()
    """The failures that following it should remove."""


PRINCIPLES = (
    Principle(
        id="7.1",
        name="Make completeness explicit",
        statement="Output that is only a part says so, and says how much there is and how to get the rest.",
        labels=("c-truncated",),
    ),
    Principle(
        id="7.2",
        name="Make zero results diagnostic",
        statement="An empty result tells a true absence from a wrong field, type or spelling.",
        labels=("c-wrong-column", "c-wrong-type", "c-vocabulary", "c-unknown"),
    ),
    Principle(
        id="7.3",
        name="Name the next action",
        statement="Each error and warning gives a command that the agent can run next.",
        labels=("A", "B"),
    ),
    Principle(
        id="7.4",
        name="Keep data output stable",
        statement="Guidance goes to stderr, so that whatever reads stdout keeps working.",
    ),
    Principle(
        id="7.5",
        name="Make discovery first-class",
        statement="Fields and their values can be searched for, with no need to dump a list and grep it.",
        labels=("c-truncated", "c-vocabulary", "c-unknown"),
    ),
    Principle(
        id="7.6",
        name="Echo interpretation",
        statement="Where a name or a default could mean several things, the tool says which it took.",
        labels=("c-wrong-entity",),
    ),
    Principle(
        id="7.7",
        name="Treat recovery as a primary metric",
        statement="A tool is judged by whether an agent gets past a failure unaided, and at what cost.",
    ),
)
"""The numbers and names are those of section 7 of Kini's paper (nilenso, 2026). The statements are ours."""
