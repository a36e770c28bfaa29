"""Holding a reference or a check to the standard that the agent is held to. A fault in it is a wrong key."""

from collections.abc import Sequence

from tooltrial.evaluator import answers, grade, labels
from tooltrial.evaluator.bench import Bench
from tooltrial.model.call import Call
from tooltrial.model.question import Question
from tooltrial.system import places
from tooltrial.system.processes import Finished

_HARMLESS = ("clean", "D")
_LONGEST = 50


def try_out(command: str, question: str, bench: Bench, *, trusted: bool) -> tuple[str | None, list[str]]:
    """A reference's answer, and the reasons to doubt it. One that is not trusted sees what an agent sees."""
    lines, doubts = _try_reference(command, question, bench, trusted)
    return ", ".join(lines[:_LONGEST]) or None, doubts


def try_draft(question: Question, claimed: str, bench: Bench) -> tuple[tuple[str, ...], list[str]]:
    """What a model's reference prints, and the reasons to doubt it. `claimed` is the model's own answer."""
    lines, doubts = _try_reference(question.reference or "", question.question, bench, trusted=False)
    if lines and claimed and _compare(claimed, question, lines) == "wrong":
        doubts.append(f"Its reference prints {', '.join(lines)[:200]!r}, but the model expected {claimed!r}.")
    if any(map(answers.is_other_date, lines)):
        doubts.append("Agents write a date as YYYY-MM-DD. Print it so, and name no form in the question.")
    return lines[:_LONGEST], doubts


def try_task(solution: str, question: Question, bench: Bench) -> list[str]:
    """The reasons to doubt a model's check: it must fail at first, and pass after the solution."""
    check = question.check or ""
    if _passes(check, bench, bench.start):
        return ["Its check passes before anything is done."]
    ran, calls, checked = _do(solution, check, bench)
    doubts = _silent_failures(calls, question.question, bench)
    if not calls:
        doubts.append("Its solution never calls the tool.")
    if not checked.ok:
        doubts.append(
            f"Its check fails after its solution (check: {checked.complaint}; solution: {ran.complaint})."
        )
    elif bench.config.kind == "fixture" and _passes(check, bench, b""):
        doubts.append("Its check also passes when all of the data is gone.")
    return doubts


def tells_apart(check: str, right: str, wrong: str, bench: Bench) -> bool:
    """Whether a check fails at first and after the wrong command, and passes after the right one."""
    if _passes(check, bench, bench.start):
        return False
    return _do(right, check, bench)[2].ok and not _do(wrong, check, bench)[2].ok


def other_result(command: str, question: Question, lines: tuple[str, ...], bench: Bench) -> str | None:
    """How a command's result differs from the right one, as a phrase. None if it does not, or it fails."""
    ran, _, checked = _do(command, question.check or "true", bench)
    if not ran.ok and (ran.stderr.strip() or question.check):  # `grep -c` exits 1 beside a count of 0
        return None
    if question.check:
        return None if checked.ok else "leaves data that fails the check"
    printed = "\n".join(_lines(ran)) or "none"
    return None if _compare(printed, question, lines) == "right" else f"gives {printed[:200]!r}"


def _try_reference(
    command: str, question: str, bench: Bench, trusted: bool
) -> tuple[tuple[str, ...], list[str]]:
    with bench.open(bench.start, examiner=trusted) as recorder:
        ran = grade.examine(places.fill(command, bench.config, shell=True), recorder, bench.start)
        calls = recorder.calls(command)
        bench.keep(recorder)
    lines, doubts = _lines(ran), _silent_failures(calls, question, bench)
    if not ran.ok or not lines:
        return (), [f"It gave no answer ({ran.complaint}).", *doubts]
    if len(lines) > _LONGEST:
        doubts.append(f"It printed {len(lines)} lines, each of which the answer would have to hold.")
    if not trusted and not calls:
        doubts.append("It never calls the tool, so its answer may be made up.")
    return lines, doubts


def _do(command: str, check: str, bench: Bench) -> tuple[Finished, tuple[Call, ...], Finished]:
    """Run a command as an agent's, and then a check on the folder that it left, as grading would."""
    with bench.open(bench.start) as recorder:
        ran = grade.examine(command, recorder, bench.start)
        calls, left = recorder.calls(command), recorder.snapshot(recorder.space.folder)
        bench.keep(recorder)
    with bench.open(bench.snapshot(left) or b"") as recorder:
        return ran, calls, grade.examine(check, recorder, bench.start)


def _passes(check: str, bench: Bench, folder: bytes) -> bool:
    with bench.open(folder) as recorder:
        return grade.examine(check, recorder, bench.start).ok


def _silent_failures(calls: Sequence[Call], question: str, bench: Bench) -> list[str]:
    doubts = []
    for call in labels.label_calls(calls, question, bench):
        line = bench.config.tool.line(call.argv)
        if call.refused:
            doubts.append(f"`{line}` is not declared read-only.")
        elif call.label.name not in _HARMLESS:
            doubts.append(f"`{line}` is {call.label.name}. {call.label.evidence}".strip())
    return doubts


def _compare(answer: str, question: Question, lines: tuple[str, ...]) -> str:
    return answers.compare(answer, grade.truth(question, lines) or (), question)


def _lines(ran: Finished) -> tuple[str, ...]:
    return tuple(line.strip() for line in ran.stdout.splitlines() if line.strip())
