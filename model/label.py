"""The label of a call, with its evidence."""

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


class Label(Frozen):
    name: str = CLEAN
    evidence: str = ""
    probes: tuple[Probe, ...] = ()
    suspected: bool = False
    """Only a probe could settle it, and none could run."""
