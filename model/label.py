"""The label of a call, with its evidence."""

from typing import Literal

from tooltrial.model.base import Frozen

CLEAN = "clean"
SUBTYPES = (
    "c-truncated",
    "c-wrong-column",
    "c-wrong-type",
    "c-vocabulary",
    "c-wrong-entity",
    "c-dropped-input",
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


class Witness(Frozen):
    """A call that we ran, on the snapshot before the agent's, whose result shows that the agent's misled."""

    argv: tuple[str, ...]
    shows: str
    """How its result differs, in a sentence."""
    source: Literal["probe", "rule", "model"] = "probe"
    """With `model`, we proved the difference, and that it matters is the model's judgement."""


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
    """Only a probe could settle it, and none could run."""
    hint: Hint | None = None
    witness: Witness | None = None
    checked: bool = True
    """False for a `clean` call that nothing could examine."""
