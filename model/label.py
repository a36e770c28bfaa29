"""The label of a call, with its evidence."""

from typing import Any, Literal

from pydantic import model_validator

from tooltrial.model.base import Frozen
from tooltrial.model.trap import Trap

CLEAN = "clean"
UNCHECKED = "unchecked"
SUBTYPES = (
    "c-truncated",
    "c-wrong-column",
    "c-wrong-type",
    "c-vocabulary",
    "c-wrong-entity",
    "c-dropped-input",
    "c-misread",
    "c-extra-rows",
    "c-no-effect",
    "c-unintended-write",
    "c-unknown",
)
LABELS = (CLEAN, "A", "B", *SUBTYPES, "D", "E", "F")


def class_of(label: str) -> str:
    """`C` for any subtype, a study's own included; otherwise the label itself."""
    return "C" if label.startswith("c-") else label


class Probe(Frozen):
    """An extra call that the evaluator made to explain one of the agent's."""

    kind: str
    argv: tuple[str, ...]
    result: str
    conclusive: bool = False


Claim = Literal["missing", "extra", "other", "state", "same", "fails"]
"""How a call that misled stands to its witness.

missing: the witness prints something that the call does not. extra: the call prints something that the
witness does not. other: either of those. state: they leave different files. same: the witness leaves out
or garbles part of the call, and nothing changes. fails: the witness is refused, and the call was not.
"""
Source = Literal["probe", "rule", "model"]


class Witness(Frozen):
    """A call that we ran, on the snapshot before the agent's, whose result shows that the agent's misled."""

    argv: tuple[str, ...]
    shows: str = ""
    """How its result differs, in a sentence."""
    source: Source = "probe"
    """With `model`, we proved the difference, and that it matters is the model's judgement."""
    claim: Claim | Literal["test"] = "other"
    """With `test`, it passes the test of the label's trap, and the call does not."""
    facts: tuple[str, ...] = ()
    """Words of which a warning needs one, by a `learnt` rule."""
    exact: bool = True
    """Its result is the one that the agent was after. If not, it only shows that the agent's was wrong."""


class Hint(Frozen):
    """A next step that the tool named, and what became of it."""

    text: str
    argv: tuple[str, ...] = ()
    """The call that it leads to, if it spells one out."""
    fate: Literal["followed", "ignored", "unseen"] = "ignored"


class Label(Frozen):
    name: str = CLEAN
    evidence: str = ""
    probes: tuple[Probe, ...] = ()
    suspected: bool = False
    """No witness proves it."""
    hint: Hint | None = None
    witness: Witness | None = None
    falsehood: str | None = None
    """What the call's message states and the witness shows to be false."""
    checked: bool = False
    """False for a `clean` call that no rule, model or person has examined."""
    checks: tuple[str, ...] = ()
    """The rules that applied, each with what it found."""
    judge: Literal["rules", "model", "person"] = "rules"
    trap: Trap | None = None
    """The investigator's proof, with a test for this very call. Calls that meet one flaw share its id."""
    pending: bool = False
    """The investigator has yet to see the call, and until then no verdict counts its attempt."""

    @model_validator(mode="before")
    @classmethod
    def _a_failure_was_checked(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and fields.get("name", CLEAN) != CLEAN:
            return fields | {"checked": True}
        return fields

    @property
    def shown(self) -> str:
        """The name that people see."""
        return UNCHECKED if self.name == CLEAN and not self.checked else self.name
