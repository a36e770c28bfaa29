"""A trap: a way in which the tool misleads, with a test that tells whether it still does."""

from typing import Annotated, Literal

from tooltrial.model.base import Frozen, shaped

Harm = Literal["data", "result", "detour"]
HARMS: tuple[Harm, ...] = ("data", "result", "detour")
"""The worst first: data is lost or stored wrongly, a result is wrong, or the agent only loses time."""


class Trap(Frozen):
    """It holds only if `test` fails after `call` and passes after `witness`. All four commands are shell."""

    id: Annotated[str, shaped(r"\w[\w.-]*", "letters, digits and hyphens, as in `hidden-drafts`")]
    label: Annotated[str, shaped(r"A|c(-[a-z0-9]+)+", "`A`, or a subtype of class C such as `c-truncated`")]
    harm: Harm = "result"
    why: str
    """What the tool does, in a sentence for its maintainer."""
    question: str
    """What a user asked."""
    setup: str = ""
    """Brings a copy of the fixture to the state in which the question is asked."""
    call: str
    """The tempting way to answer."""
    witness: str
    """A way that gives the right outcome."""
    test: str
    """Exits 0 for a right outcome. It runs in the folder that a command left, and reads its stdout."""
    impossible: bool = False
    """What was asked cannot be done, as the witness shows. So to refuse the call is to fix it."""


class TrapResult(Frozen):
    """What a branch makes of a trap."""

    trap: str
    """Its id."""
    outcome: Literal["fixed", "guided", "open"]
    """`fixed`: the tempting call passes the test. `guided`: the step that the tool now prints does."""
    was: str = ""
    """What the tempting call gave on the base."""
    now: str = ""
    step: str | None = None
    """The printed step that passed."""
