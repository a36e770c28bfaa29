"""Applying the `learnt` rules. Each says how to turn a call into its witness."""

import re

from tooltrial.evaluator.labels import proof
from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.case import Case
from tooltrial.model.label import Label, Witness
from tooltrial.model.learnt import Learnt, as_argv, as_line


def learnt(case: Case) -> Label | None:
    for rule in case.rules.learnt:
        if (argv := _witness(rule, case)) is None:
            continue
        exact = rule.claim not in ("same", "fails")
        witness = Witness(argv=argv, source="model", claim=rule.claim, exact=exact, facts=rule.facts)
        why = f"{rule.why.strip()} ({rule.id})"
        if label := proof.proven(case, rule.label, why, witness, compare=rule.compare):
            return label
        if not case.unsettled:
            case.checks.append(f"Rule `{rule.id}`: {case.shown(argv)} shows nothing amiss.")
    return None


def _witness(rule: Learnt, case: Case) -> Argv | None:
    """None if the rule does not apply to the call."""
    if not re.search(rule.asked or "", case.question, re.I):
        return None
    line, changes = re.subn(rule.match, rule.witness, as_line(case.argv), count=1)
    try:
        return argv if changes and (argv := as_argv(line)) != case.argv else None
    except ValueError:
        return None
