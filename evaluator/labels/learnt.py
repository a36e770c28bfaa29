"""Applying the rules that a model wrote. It takes no model: each says how to make a witness, which we run."""

import re

from tooltrial.evaluator.labels import complaints, output, state
from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.case import Case
from tooltrial.model.call import Call
from tooltrial.model.label import Difference, Label
from tooltrial.model.learnt import Claim, Learnt, as_argv, as_line

_DIFFERENCES: dict[Claim, Difference] = {
    "missing": "more-rows",
    "extra": "fewer-rows",
    "other": "other-output",
    "state": "other-state",
    "same": "same-output",
    "fails": "other-output",
}


def learnt(case: Case) -> Label | None:
    for rule in case.rules.learnt:
        if (argv := witness_of(rule, case)) is None:
            continue
        if shows := proof(rule, case, argv):
            evidence = f"{rule.why.strip()} {shows} (Rule `{rule.id}`, a model's judgement.)"
            exact = rule.claim not in ("same", "fails")
            differs = "other-output" if rule.compare and exact else _DIFFERENCES[rule.claim]
            return case.label(
                rule.label, evidence, argv, source="model", differs=differs, exact=exact, facts=rule.facts
            )
        if not case.unsettled:
            case.checks.append(f"Rule `{rule.id}`: {case.shown(argv)} shows nothing amiss.")
    return None


def witness_of(rule: Learnt, case: Case) -> Argv | None:
    """None if the rule does not apply to the call."""
    if not re.search(rule.asked or "", case.question, re.I):
        return None
    line, changes = re.subn(rule.match, rule.witness, as_line(case.argv), count=1)
    try:
        return argv if changes and (argv := as_argv(line)) != case.argv else None
    except ValueError:
        return None


def proof(rule: Learnt, case: Case, argv: Argv) -> str | None:
    """A sentence on how the witness differs, if it does so as the rule claims."""
    if (made := case.probe("rule", argv)) is None:
        return None
    shown, refused = case.shown(argv), bool(made.exit_code or complaints.plain_error(made))
    if refused or rule.claim == "fails":
        return f"{shown} is refused." if refused and rule.claim == "fails" else None
    ours, theirs = state.change(case, case.call), state.change(case, made)
    same_state = ours is None or ours.is_like(theirs)
    if rule.claim == "state":
        return None if same_state or theirs is None else f"{shown} leaves other data."
    if case.output is None or made.cut:
        return None
    if rule.claim == "same":
        return f"{shown} does the same." if same_state and case.same(made) else None
    given, true = _parts(rule, case, case.call), _parts(rule, case, made)
    odd = {"missing": true - given, "extra": given - true, "other": true ^ given}[rule.claim]
    if rule.claim != "other" and case.output.is_count and not rule.compare:
        odd = odd if (case.read(made).rows > case.output.rows) == (rule.claim == "missing") else set()
    if not odd or not _is_steady(rule, case, given):
        return None
    if true - given and rule.claim != "extra":
        return f"{shown} gives {min(true - given)[:120]!r}, which the call does not."
    return f"{shown} does not give {min(odd)[:120]!r}."


def _parts(rule: Learnt, case: Case, call: Call) -> set[str]:
    if rule.compare:
        return {found[0] for found in re.finditer(rule.compare, output.plain(call.stdout), re.M)}
    result = case.read(call)
    return {str(result.rows)} if result.is_count else set(result.lines)


def _is_steady(rule: Learnt, case: Case, given: set[str]) -> bool:
    """An output that holds the time differs from any other, and so shows nothing."""
    again = case.probe("again", case.argv)
    return again is not None and _parts(rule, case, again) == given
