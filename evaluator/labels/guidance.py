"""Whether a message is guidance: it spells out a step, which we take, and which leads to the witness."""

import difflib
import re
from collections.abc import Sequence

from tooltrial.evaluator.labels import arguments, figures, limits, output, state
from tooltrial.evaluator.labels.arguments import NONSENSE, Argv
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.data import mentions
from tooltrial.evaluator.labels.steps import NextStep, steps
from tooltrial.model.call import Call
from tooltrial.model.label import Label, Witness

_NOTICES = 2
"""Lines among the rows that may be a notice."""


def for_error(case: Case, lines: Sequence[str]) -> Label | None:
    """Class B, if an error holds a step that works and that the tool does not give for any mistake."""
    start = len(case.argv) - len(case.command)
    control = (*case.argv[: start + 1], f"--{NONSENSE}")
    own = arguments.words(" ".join(case.command[1:]))
    untried, broken = [], False
    for step in steps(case, lines):
        bears = step.form in ("choice", "guess") or (step.argv and arguments.words(step.text) & own)
        if not bears and _is_stock(case, step, control):
            continue
        if step.argv and case.result("hint", step.argv):
            return case.guided(step.line, step.argv)
        if step.form == "guess":
            continue
        if step.argv is None or step.form == "switch" or case.probe("hint", step.argv) is None:
            untried.append(step)  # a lone option may only lack its value
        else:
            broken |= step.form != "choice"
    return case.guided(untried[0].line, suspected=case.unsettled) if untried and not broken else None


def for_empty(case: Case) -> Label | None:
    """Class B, if a step asks for much the same as an empty call, and has rows."""
    offered = (step for step in steps(case, case.said(case.call)) if step.argv and _helps(case, step.argv))
    return next((case.guided(step.line, step.argv or ()) for step in offered), None)


def judge(case: Case, silent: Label) -> Label:
    """Class B in place of a silent failure that is not silent."""
    if (witness := silent.witness) is None:
        return _unproven(case, silent) or silent
    if (seen := case.probe("witness", witness.argv)) is None:
        return silent
    lines = _message(case, witness, case.call, seen)
    stock = set(_message(case, witness, seen, case.call))
    new = [line for line in lines if line not in stock]
    counts = witness.exact and witness.claim in ("missing", "extra")
    if counts and (false := figures.falsehood(case, lines, new, seen)):
        return silent.model_copy(update={"falsehood": false, "evidence": f"{silent.evidence} {false}"})
    for step in steps(case, new):
        argv = witness.argv if counts and _names_the_limit(case, step, witness) else step.argv
        if argv and _leads(case, argv, witness, seen):
            return case.guided(step.line, argv).model_copy(update={"witness": witness})
    for line in new:
        if any(mentions(line.casefold(), fact.casefold()) for fact in witness.facts):
            return case.guided(line, witness.argv * witness.exact).model_copy(update={"witness": witness})
    return case.amended(silent, witness.argv)


def _unproven(case: Case, silent: Label) -> Label | None:
    """With no witness to lead to. Where nothing can run, as for a transcript, it is only suspected."""
    lines = case.said(case.call)
    if case.subject.run:
        return for_empty(case) if silent.name == "c-no-effect" else None
    rows = case.output.rows if case.output and silent.name == "c-truncated" else None
    more = [line for line in lines if rows and any(figure > rows for figure in figures.figures(line))]
    offered = [step.line for step in steps(case, lines) if step.form != "guess"]
    return next((case.guided(line, suspected=True) for line in (*more, *offered)), None)


def _message(case: Case, witness: Witness, call: Call, other: Call) -> list[str]:
    """What a call says: on stderr, beside its rows, and in the few lines that the other's rows lack."""
    if witness.claim == "state":
        return [*output.prose(call.stderr), *output.prose(call.stdout)]
    ours, theirs = case.read(call), set(case.read(other).lines)
    extra = [line for line in ours.lines if line not in theirs and not output.NUMBER.fullmatch(line)]
    among_rows = witness.claim == "missing" and ours.data is None and call is case.call
    return [*case.said(call), *(extra if among_rows and len(extra) <= _NOTICES else ())]


def _names_the_limit(case: Case, step: NextStep, witness: Witness) -> bool:
    """Whether a step is the option that the witness raises. Any high value will do for it."""
    ours, theirs = (arguments.value_of(argv, [step.text]) for argv in (case.argv, witness.argv))
    return step.form == "switch" and theirs != ours and (theirs or "").isdecimal()


def _leads(case: Case, argv: Argv, witness: Witness, seen: Call) -> bool:
    """Whether a step gives the witness's result. An empty call may have more than one right reading."""
    if (made := case.result("hint", argv)) is None:
        return False
    if not witness.exact or (case.empty and witness.claim == "missing"):
        return _helps(case, argv)
    if witness.claim == "state":
        change = state.change(case, made)
        return change is not None and change.is_like(state.change(case, seen))
    ours, theirs = case.read(made), case.read(seen)
    if ours.is_count or theirs.is_count or (ours.data is None) != (theirs.data is None):
        return ours.rows == theirs.rows and (ours.lines == theirs.lines or _keeps_the_values(case, argv))
    return set(ours.lines) == set(theirs.lines)


def _helps(case: Case, argv: Argv) -> bool:
    """Whether a step still asks for what the call did, and does or gives something else, uncut."""
    made = case.result("hint", argv) if _keeps_the_values(case, argv) else None
    if made is None or limits.by_rule(Case(made, case.question, case.subject)):
        return False
    change = state.change(case, made)
    changes = bool(change and not change.is_like(state.change(case, case.call)))
    return changes or (case.read(made).rows > 0 and not case.same(made))


def _keeps_the_values(case: Case, argv: Argv) -> bool:
    """Whether a step has each of the call's values, or one much like it."""
    text = " ".join(argv).casefold()
    offered = re.findall(r"\w[\w.-]*", text)
    values = [term.value for term in case.filters] or case.values.values()
    return all(
        value in text or difflib.get_close_matches(value, offered, 1, 0.6)
        for value in map(str.casefold, values)
    )


def _is_stock(case: Case, step: NextStep, control: Argv) -> bool:
    """Whether the tool gives the same advice for an unrelated mistake."""
    made = case.probe("control", control)
    return made is not None and any(step.text in line for line in case.said(made))
