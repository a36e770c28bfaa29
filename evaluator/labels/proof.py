"""The prover. Whatever blames a call hands it a witness and a claim, and it runs the witness."""

import re
from collections import Counter

from tooltrial.evaluator.labels import complaints, output, state
from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.case import Case
from tooltrial.model.call import Call
from tooltrial.model.label import Label, Witness


def proven(
    case: Case, name: str, why: str, witness: Witness, kind: str = "rule", compare: str | None = None
) -> Label | None:
    """The label, if the witness stands to the call as it claims. `compare` finds the parts that count."""
    made = case.probe(kind, witness.argv) if witness.argv != case.argv else None
    if made is None or not (shows := _shows(case, made, witness.claim, compare)):
        return None
    found = witness.model_copy(update={"argv": made.argv, "shows": f"{case.shown(made.argv)} {shows}."})
    return case.amended(Label(name=name, evidence=f"{why} {found.shows}".strip(), witness=found), made.argv)


def as_observed(case: Case, label: Label, argv: Argv) -> Label:
    """For a plug-in, whose witness comes with no claim. If none holds, its label is only suspected."""
    for claim in ("state", "other", "same", "fails"):
        witness = Witness(argv=argv, source="rule", claim=claim, exact=claim in ("state", "other"))
        if found := proven(case, label.name, label.evidence, witness):
            return found.model_copy(update={"evidence": label.evidence})
    return label.model_copy(update={"witness": None, "suspected": True})


def _shows(case: Case, made: Call, claim: str, compare: str | None) -> str | None:
    refused = bool(made.exit_code or complaints.plain_error(made))
    if refused or claim == "fails":
        return "is refused" if refused and claim == "fails" else None
    if claim in ("state", "same"):
        ours, theirs = state.change(case, case.call), state.change(case, made)
        alike = ours is None or ours.is_like(theirs)
        if claim == "same":
            return "does the same" if alike and case.same(made) else None
        return None if alike or theirs is None else "leaves other data"
    if (result := case.output) is None or (made.cut and claim != "missing"):
        return None
    rows = case.read(made).rows
    given, true = _parts(case, case.call, compare), _parts(case, made, compare)
    odd = {"missing": true - given, "extra": given - true, "other": (true - given) + (given - true)}[claim]
    if claim != "other" and result.is_count and not compare and (rows > result.rows) != (claim == "missing"):
        return None
    if not odd or not _is_steady(case, given, compare):
        return None
    if rows != result.rows and not compare:
        return "gives more" if made.cut else f"gives {rows:,}"
    return f"{'gives' if min(odd) in true - given else 'does not give'} {min(odd)[:120]!r}"


def _parts(case: Case, call: Call, compare: str | None) -> Counter[str]:
    if compare:
        return Counter({found[0] for found in re.finditer(compare, output.plain(call.stdout), re.M)})
    result = case.output if call is case.call and case.output else case.read(call)
    return Counter([str(result.rows)] if result.is_count else result.lines)


def _is_steady(case: Case, given: Counter[str], compare: str | None) -> bool:
    """An output that holds the time differs from any other, and so shows nothing."""
    if case.empty:
        return True
    again = case.probe("again", case.argv)
    return again is not None and _parts(case, again, compare) == given
