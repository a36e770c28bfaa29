"""Judging a changed call by its outcome: a trap's test, a question's check or its true answer.

Each test and check runs on the base, so that no branch can answer for itself.
"""

import re
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

from tooltrial.evaluator import answers, grade, labels, traps
from tooltrial.evaluator.bench import Bench
from tooltrial.experiments.candidate.replays import SECONDS, Builds
from tooltrial.model.call import Call
from tooltrial.model.label import CLEAN, class_of
from tooltrial.model.question import Question
from tooltrial.model.trap import Trap, TrapResult
from tooltrial.router.replay.contract import CallOutcome
from tooltrial.router.replay.sides import compared, like

P = ParamSpec("P")


def _kept(
    judge: Callable[Concatenate[Builds, P], CallOutcome],
) -> Callable[Concatenate[Builds, P], CallOutcome]:
    @wraps(judge)
    def kept(builds: Builds, /, *args: P.args, **named: P.kwargs) -> CallOutcome:
        return builds.of_both.once(CallOutcome, (judge.__name__, args), lambda: judge(builds, *args, **named))

    return kept


def trap_result(builds: Builds, trap: Trap) -> TrapResult:
    """Where a fix prints what the base did, its before and after are those of the files."""
    found = builds.of_both.once(TrapResult, trap, lambda: traps.result(trap, builds.tried, builds.base))
    if found.outcome == "fixed" and found.was == found.now:
        for both in map(builds.sides.compare, builds.calls_of(f"{trap.setup}\n{trap.call}")[-1:]):
            return found.model_copy(update={"was": both.was, "now": both.now})
    return found


@_kept
def of_trap(builds: Builds, trap: Trap, command: str) -> CallOutcome:
    """For its call or its witness. The base may have fixed the one since, or broken the other."""
    if not traps.trial(trap, command, builds.base, builds.base).passed:
        return _by_trap(trap_result(builds, trap)) if command == trap.call else CallOutcome()
    if traps.trial(trap, command, builds.tried, builds.base).passed:
        return CallOutcome("right")
    return CallOutcome("broken", f"It no longer passes the test of the trap {trap.id}.")


@_kept
def of_start(builds: Builds, start: str, question: Question) -> CallOutcome:
    def is_right(bench: Bench) -> bool:
        with bench.open(bench.start) as recorder:
            ran = grade.examine(start, recorder, bench.start)
            left = recorder.snapshots.get(recorder.snapshot(recorder.space.folder) or "")
        if question.check:
            return grade.check(question.check, builds.base, left).grade == "right"
        return _answers(builds, ran.stdout, question)

    if builds.lab.config.backend:  # a start that writes would spoil the data for the other side
        return CallOutcome()
    found = _by_grades(is_right(builds.base), is_right(builds.tried), question)
    last = builds.calls_of(start)[-1]
    return (
        guided
        if found.name != "fixed" and (guided := of_call(builds, last, question)).name == "guided"
        else found
    )


@_kept
def of_call(builds: Builds, call: Call, question: Question) -> CallOutcome:
    """For a call that an agent made, or might make, for a question."""
    base, tried = (bench.borrowing(builds.base) for bench in (builds.base, builds.tried))
    old, new = (bench.run(call.argv, call, seconds=SECONDS) for bench in (base, tried))
    if not (old and new):
        return CallOutcome()
    found = _by_trap(traps.of_call(call.label.trap, new, tried, base)) if call.label.trap else CallOutcome()
    both = builds.sides.compare(call)
    acts = both.old.files or both.new.files or (new.exit_code and not old.exit_code)
    if found.name == "unknown" and question.check and acts:
        folders = base.snapshot(old.after), tried.snapshot(new.after)
        was, now = (grade.check(question.check, base, folder).grade == "right" for folder in folders)
        found = _by_grades(was, now, question)
        if not now and both.new_messages:
            way = {"call": "", "witness": "true", "test": question.check}
            trap = Trap(id=question.id, label="A", why="", question=question.question, **way)
            step = traps.of_call(trap, new, tried, base).step
            # A call that did the task may be refused only as the job of another command.
            if step and (not was or builds.command(tuple(step.split())) != builds.command(call.argv)):
                found = CallOutcome("guided", f"It now says to run `{step}`, which does the task.")
    elif found.name == "unknown" and not question.check and "state" not in both.parts:
        was, now = (_answers(builds, made.stdout, question) for made in (old, new))
        found = _by_grades(was, now, question) if was != now else found
    if call.label.name == CLEAN:
        return found
    label = labels.label_calls([new], question.question, tried, base)[0].label
    if call.label.trap and label.name == CLEAN:  # no rule knows that flaw, so its test has the word
        name = {"fixed": CLEAN, "guided": "B"}.get(found.name, call.label.name)
        return found._replace(label=name)
    if found.name == "unknown" and _gives_the_witness(builds, call):
        found = CallOutcome("fixed", "It now gives the result of its witness.")
    elif found.name == "unknown" and label.name == "B" and class_of(call.label.name) in ("A", "C"):
        found = CallOutcome("guided", label.evidence)
    return found._replace(label=label.name, falsehood=label.falsehood)


def true_answer(builds: Builds, question: Question) -> tuple[str, ...]:
    """Its parts. There are none if the question is graded in another way."""
    lines = builds.of_base.once(tuple[str, ...], question, lambda: grade.referenced(question, builds.base))
    true = grade.truth(question, lines) or ()
    return (true,) if isinstance(true, str) else true


def _answers(builds: Builds, stdout: str, question: Question) -> bool:
    """Whether an output is the true answer, or holds it. A short one may be there by chance."""
    true, said = true_answer(builds, question), stdout.strip()
    if question.pattern and not true:
        return answers.compare_pattern(said, question.pattern, question) == "right"
    if not (true and said):
        return False
    if answers.compare(said, true if true[1:] else true[0], question) == "right":
        return True
    return (
        not true[1:] and len(true[0]) > 2 and bool(re.search(rf"(?<![\w.]){re.escape(true[0])}(?!\w)", said))
    )


def _by_grades(was: bool, now: bool, question: Question) -> CallOutcome:
    did = "passes the check of" if question.check else "gives the answer to"
    if was != now:
        return CallOutcome(
            "fixed" if now else "broken", f"It {'now' if now else 'no longer'} {did} {question.id}."
        )
    return CallOutcome("right" if now else "unknown")


def _by_trap(result: TrapResult) -> CallOutcome:
    if result.outcome == "open":
        return CallOutcome()
    how = f"says to run `{result.step}`, which passes" if result.step else "passes"
    return CallOutcome(result.outcome, f"It now {how} the test of the trap {result.trap}.")


def _gives_the_witness(builds: Builds, call: Call) -> bool:
    if not (witness := call.label.witness) or not witness.exact:
        return False
    sides, again = builds.sides, like(call, witness.argv)
    both = sides.compare(call)
    if set(both.parts) <= {"stderr"} or not (
        rights := [*sides.on_base(again), *filter(None, [sides.base(again)])]
    ):
        return False
    return set(compared(rights, [both.new])[0].parts) <= {"stderr"}
