"""What became of a failing call on a candidate. The base's witness decides."""

from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.labels import guidance, probing, state
from tooltrial.evaluator.labels.case import Case
from tooltrial.model.call import Call
from tooltrial.model.label import CLEAN, Label, Recheck, Witness, class_of


def recheck(old: Call, new: Call, question: str | None, base: Bench, tried: Bench) -> Recheck:
    """`old` is a call on the base and `new` the same call on the candidate, each with its label."""
    before, after = (
        Case(old, question, probing.subject(base)),
        Case(new, question, probing.subject(tried, base)),
    )
    witness = old.label.witness
    seen = before.probe("witness", witness.argv) if witness else None
    if seen and seen.after and (left := base.snapshot(seen.after)) is not None:
        tried.hold(seen.after, left)
    if not (witness and seen):
        return _by_labels(before, after)
    if not after.failed and _gives_the_result(before, after, witness, seen):
        return Recheck(outcome="fixed", evidence=_fixed(after, witness))
    silent = Label(name=old.label.name, evidence=old.label.evidence, witness=witness)
    read = guidance.judge(after, silent, seen)
    if read.falsehood:
        return Recheck(outcome="misleads", evidence=read.falsehood, falsehood=read.falsehood)
    if after.failed and "B" in (read.name, new.label.name) and not state.change(after, new):
        said = read.evidence if read.name == "B" else new.label.evidence
        return Recheck(outcome="fixed", evidence=f"It now refuses, with a way forward. {said}")
    if read.hint and not after.failed and _does_the_same(before, after):
        return Recheck(outcome="guided", evidence=read.evidence)
    return Recheck(outcome="misleads", evidence=new.label.evidence if after.failed else old.label.evidence)


def _fixed(after: Case, witness: Witness) -> str:
    if witness.exact:
        return f"It now gives the result of {after.shown(witness.argv)}."
    return "Its result has changed, and the probes that found the failure no longer do."


def _gives_the_result(before: Case, after: Case, witness: Witness, seen: Call) -> bool:
    prints_it = after.call.stdout == seen.stdout != before.call.stdout
    if witness.exact and prints_it and not witness.differs.endswith("state"):  # however its rows are read
        return True
    if _does_the_same(before, after):
        return witness.exact and _now_counts_the_right_thing(before, after, seen)
    if not witness.exact:
        label = after.call.label
        return (
            label.name == CLEAN and label.checked and bool(state.change(after, after.call) or not after.empty)
        )
    if witness.differs.endswith("state"):
        change = state.change(after, after.call)
        return change is not None and change.is_like(state.change(before, seen))
    return guidance.same_result(after, after.call, seen)


def _now_counts_the_right_thing(before: Case, after: Case, seen: Call) -> bool:
    """A count may have been right by luck. Then what stands beside it must now be what the witness has."""
    old, new, true = before.read(before.call), after.read(after.call), before.read(seen)
    gained = set(new.values) - set(old.values)
    return new.is_count and new.rows == true.rows and bool(gained) and gained <= set(true.values)


def _does_the_same(before: Case, after: Case) -> bool:
    """Whether the rows and the change are as they were, but for a notice among the rows."""
    old, new = before.read(before.call), after.read(after.call)
    if old.is_count and new.is_count:
        rows = old.rows == new.rows
    else:
        notices = set(new.lines) - set(old.lines)
        rows = set(old.lines) <= set(new.lines) and (not notices or after.call.label.name == "B")
    change = state.change(after, after.call)
    return rows and (change is None or change.is_like(state.change(before, before.call)))


def _by_labels(before: Case, after: Case) -> Recheck:
    """With no witness, as for an error, only today's probes on the candidate can tell."""
    label = after.call.label
    if label.name == "B":
        return Recheck(
            outcome="fixed" if after.failed and not before.failed else "guided", evidence=label.evidence
        )
    worked = bool(state.change(after, after.call) or not after.empty or label.checked)
    changed = before.failed or not _does_the_same(before, after)
    silenced = (
        class_of(before.call.label.name) != "C"
        and not after.call.stdout.strip()
        and not state.change(after, after.call)
    )
    if label.name == CLEAN and not after.failed and worked and changed and not silenced:
        return Recheck(outcome="fixed", evidence="It now works, and no probe finds fault with it.")
    return Recheck(outcome="misleads", evidence=label.evidence or before.call.label.evidence)
