"""Labelling calls."""

import functools
from collections.abc import Sequence
from pathlib import Path

from tooltrial.evaluator.code_digest import code_digest
from tooltrial.evaluator.labels import detectors, plugins
from tooltrial.evaluator.labels.case import Case, Subject
from tooltrial.evaluator.labels.plugins import known_labels
from tooltrial.evaluator.labels.probing import label_calls
from tooltrial.evaluator.labels.sabotage_check import sabotage
from tooltrial.model.base import digest
from tooltrial.model.call import Call
from tooltrial.model.config import Config
from tooltrial.model.rules import Rules

__all__ = ["Case", "fingerprint", "known_labels", "label_calls", "label_statically", "sabotage"]


def label_statically(
    calls: Sequence[Call], question: str | None, rules: Rules, tool: str, global_options: Sequence[str] = ()
) -> tuple[Call, ...]:
    """Label calls and run nothing, plug-ins included. What only a probe could settle is `suspected`."""
    return detectors.label(calls, question, Subject(tool, rules, global_options))


def fingerprint(config: Config) -> str:
    """A name for all that decides a label: the rules, the plug-ins and our own code.

    Traps and judgements are no part of it, since stored attempts take those up by themselves.
    """
    rules, tool = config.labels, config.tool
    own = [plugins.source(config, name) for name in rules.plugins]
    written = rules.model_dump(exclude={"calls", "trap"})
    return digest(written, config.investigator.rejected, tool.read_only, tool.global_options, own, _code())


@functools.cache
def _code() -> str:
    return code_digest(Path(__file__).parent.rglob("*.py"))
