"""Labelling calls."""

from collections.abc import Sequence

from tooltrial.evaluator.bench import Bench
from tooltrial.model.base import digest
from tooltrial.model.call import Call
from tooltrial.model.config import Config
from tooltrial.model.label import LABELS, Label


def label_calls(calls: Sequence[Call], question: str | None, bench: Bench) -> tuple[Call, ...]:
    return tuple(c.model_copy(update={"label": Label(name="A")}) if c.exit_code else c for c in calls)


def fingerprint(config: Config) -> str:
    return digest(config.labels)


def sabotage(config: Config, bench: Bench) -> list[str]:
    return []


def known_labels(config: Config) -> tuple[str, ...]:
    return LABELS
