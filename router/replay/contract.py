"""The contract: the kind of each change, and the changes that a candidate may not make."""

from dataclasses import dataclass, replace

from tooltrial.model.call import Call
from tooltrial.model.label import CLEAN, Recheck, class_of
from tooltrial.model.replay import Change, ChangeKind
from tooltrial.router.replay import causes, helps
from tooltrial.router.replay.excerpts import excerpt
from tooltrial.router.replay.sides import BothSides, Sides, behaviour
from tooltrial.router.signs import is_target

DECLARE = "If that is intended, declare it with --with-stdout-change."
_RECHECKED, _CHARGED = ("A", "B", "C"), ("A", "C", "E")


@dataclass(frozen=True)
class Replayed:
    """A call on both sides, as each labels it."""

    old: Call
    new: Call
    question: str
    """Its text."""
    parts: tuple[str, ...]
    recheck: Recheck | None = None
    """Of a call that failed or misled on the base."""
    kind: ChangeKind = "other"

    @property
    def helped(self) -> bool:
        return self.recheck is not None and self.recheck.outcome != "misleads"

    @property
    def changed_messages(self) -> set[str]:
        """The lines of stderr that only one side prints."""
        return set(self.new.stderr.splitlines()) ^ set(self.old.stderr.splitlines())

    def change(self, sides: Sides, attempt: int = 0, question: str = "", call: int = 0) -> Change:
        old, new, files = self.old, self.new, "state" in self.parts
        states = (sides.base.state(old), sides.candidate.state(new)) if files else ({}, {})
        return Change(
            attempt=attempt,
            question=question,
            call=call,
            argv=old.argv,
            parts=self.parts,
            before=old.label.name,
            after=new.label.name,
            kind=self.kind,
            was=excerpt(self.parts, old, new, *states),
            now=excerpt(self.parts, new, old, *reversed(states)),
        )


def examine(call: Call, question: str, outcome: BothSides, sides: Sides) -> Replayed:
    """Label a call on both sides, and give it every kind but `same-cause`."""
    assert outcome.base and outcome.candidate
    new = sides.candidate.labelled(outcome.candidate, question, call)
    old = sides.base.labelled(outcome.base, question, call)
    # A recorded label may rest on the calls before it, which a call that is labelled alone cannot show.
    if old.label.name == CLEAN and class_of(call.label.name) == "C" and behaviour(call) == behaviour(old):
        recheck = sides.recheck(old := old.model_copy(update={"label": call.label}), new, question)
        if recheck.outcome == "misleads" and new.label.name == CLEAN:
            new = new.model_copy(update={"label": call.label})
    elif class_of(old.label.name) in _RECHECKED and not helps.describes(call.argv):
        recheck = sides.recheck(old, new, question)
    else:
        recheck = None
    case = Replayed(old, new, question, outcome.parts, recheck)
    return replace(case, kind=_kind(case))


def _kind(case: Replayed) -> ChangeKind:
    if helps.describes(case.old.argv):
        return "help"
    outcome, only_message = case.recheck and case.recheck.outcome, case.parts == ("stderr",)
    if outcome == "fixed" and not _writes_unasked(case):
        return "fixed"
    if outcome == "guided" and "state" not in case.parts and case.old.label.name != "B":
        return "guided"
    return "message" if only_message else "other"


def _writes_unasked(case: Replayed) -> bool:
    """The right rows are no excuse for a query that now changes the files."""
    old, witness = case.old, case.old.label.witness
    is_query = (
        witness is not None and not witness.differs.endswith("state") and old.label.name != "c-no-effect"
    )
    return "state" in case.parts and is_query and old.exit_code == 0 and old.before == old.after


def with_shared_causes(cases: list[Replayed], sides: Sides) -> list[Replayed]:
    """A call that the candidate turns into a failure is never excused by a fix elsewhere."""
    found = causes.of(case.old for case in cases if case.kind == "fixed")

    def sort(case: Replayed) -> Replayed:
        worse = class_of(case.new.label.name) in _CHARGED and case.new.label.name != case.old.label.name
        if case.kind == "other" and not worse and causes.shared(case.old, found, sides):
            return replace(case, kind="same-cause")
        return case

    return list(sides.each(sort, cases))


def breach(case: Replayed, sides: Sides) -> str | None:
    """Scripts rely on a call that worked. One that ended in an error may change anything but the files."""
    label = case.old.label.name
    worked = label == CLEAN or (case.old.exit_code == 0 and label not in ("A", "E"))
    relied_on = ("stdout", "exit code", "state") if worked else ("state",)
    broken = ["files" if part == "state" else part for part in case.parts if part in relied_on]
    if case.kind != "other" or case.old.exit_code is None or not broken:
        return None
    what = "a call without fixing it" if case.recheck else "a call that worked"
    return f"It changes the {' and '.join(broken)} of {what}: `{sides.line(case.old.argv)}`. {DECLARE}"


def false_fix(case: Replayed, target: str, sides: Sides) -> str | None:
    """The ways to end the target's label that leave the agent no better off. No flag allows them."""
    old, new, line = case.old, case.new, sides.line(case.old.argv)
    before, after = old.label.name, new.label.name
    if not is_target(before, target) or is_target(after, target):
        return None
    if class_of(after) in _CHARGED:
        return f"It turns {before} into {after}, which is no fix: `{line}`."
    if _silenced(case):
        return f"It makes a failure silent, which is no fix: `{line}` exits 0 with no result."
    if class_of(before) == "C" and case.recheck and not (case.helped or case.recheck.falsehood):
        return hiding(before, line)
    return None


def hiding(label: str, line: str) -> str:
    return (
        f"It hides {label} from the probes, which is no fix: `{line}` still misleads, "
        "but the calls that showed it no longer do."
    )


def _silenced(case: Replayed) -> bool:
    """No rule blames a call that exits 0 and does nothing, unless it is declared to be a query or a write."""
    old, new = case.old, case.new
    idle = new.exit_code == 0 and not new.stdout.strip() and "state" not in case.parts
    says_nothing_new = new.stderr.splitlines()[-1:] in ([], old.stderr.splitlines()[-1:])
    return bool(old.exit_code and old.stderr) and idle and says_nothing_new and new.label.name == CLEAN
