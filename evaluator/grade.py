"""Grading an answer: by `expect`, a pattern, a reference, a check or a rubric."""

from collections.abc import Iterator

from tooltrial.evaluator import answers, judge
from tooltrial.evaluator.answers.values import Truth
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.judge import Mark
from tooltrial.evaluator.recorder import Recorder
from tooltrial.model.attempt import Attempt
from tooltrial.model.config import Config
from tooltrial.model.errors import Stopped
from tooltrial.model.question import Question
from tooltrial.system import places
from tooltrial.system.processes import Finished

SECONDS = 300


def referenced(question: Question, base: Bench) -> tuple[str, ...]:
    """The lines that the reference prints, if the true answer rests on it. Several are a set."""
    if question.expect is not None or question.pattern or not question.reference:
        return ()
    ran = _examine(question.reference, base, base.start)
    lines = tuple(line.strip() for line in ran.stdout.splitlines() if line.strip())
    if not ran.ok or not lines:
        raise Stopped(
            f"The reference of question {question.id} gave no answer ({ran.complaint}). "
            "Fix it in the question bank, then run the command again."
        )
    return lines


def truth(question: Question, lines: tuple[str, ...]) -> Truth | None:
    """The true answer, from the lines that the reference printed or from `expect`."""
    return lines[0] if len(lines) == 1 else (lines or question.expect)


def grade(attempt: Attempt, question: Question, lines: tuple[str, ...], base: Bench) -> Mark:
    """Every way that the question gives must agree. With none, the answer is ungraded, never right."""
    marks: list[Mark] = []
    for mark in _marks(attempt, question, truth(question, lines), base):
        marks.append(mark)
        if mark.grade == "wrong":  # no model is paid to say more
            break
    order = ("wrong", "ungraded", "right")
    worst = min(reversed(marks), key=lambda mark: order.index(mark.grade), default=Mark("ungraded", ""))
    return worst


def _marks(attempt: Attempt, question: Question, true: Truth | None, base: Bench) -> Iterator[Mark]:
    if question.skill is not None and (loaded := attempt.transcript.skill_loaded) is not None:
        yield Mark(
            "right" if loaded == question.skill else "wrong", f"The skill was {'not ' * (not loaded)}loaded."
        )
    if question.check:
        yield check(question.check, base, base.snapshot(attempt.after))
    if true is None and not question.pattern and not question.rubric:
        return
    final = attempt.transcript.final
    line = answers.answer_in(final)
    # A message with no answer line may give the answer all the same. It has to be found right.
    answer = line or " ".join(final.split())
    unanswered = Mark("wrong", "There is no answer line.")
    if not line and not (answer and attempt.transcript.ending == "finished"):
        yield unanswered
    for mark in _answer_marks(answer, final, question, true, base.config):
        yield mark if line or mark.grade == "right" else unanswered


def _answer_marks(
    answer: str, final: str, question: Question, true: Truth | None, config: Config
) -> Iterator[Mark]:
    by_rule = []
    if question.pattern:
        found = answers.compare_pattern(answer, question.pattern, question)
        wanted = f"the question's `pattern`, which is the regular expression `{question.pattern}`"
        by_rule.append(Mark(found, f"A right answer matches {wanted}."))
    if true is not None and (doubt := answers.misread_date(answer, true, question)):
        yield Mark("ungraded", doubt)  # a model could only guess
    elif true is not None:
        by_rule.append(Mark(answers.compare(answer, true, question), f"Expected {true!r}."))
    for mark in sorted(by_rule, key=lambda mark: mark.grade != "wrong"):
        yield judge.unclear(config, question, answer, mark.evidence) if mark.grade == "ungraded" else mark
    if question.rubric:
        yield judge.by_rubric(config, question, final)


def check(command: str, base: Bench, folder: bytes | None) -> Mark:
    if folder is None:
        return Mark("ungraded", "The attempt's folder was too large to check.")
    ran = _examine(command, base, folder)
    if ran.timed_out or ran.exit_code in (126, 127):
        return Mark("ungraded", f"The check could not run, {ran.complaint}")
    return Mark("right" if ran.ok else "wrong", f"The check gave {ran.complaint}")


def _examine(command: str, base: Bench, folder: bytes) -> Finished:
    """Run one of the study's own commands in a folder, with the base on PATH."""
    with base.open(folder, examiner=True) as recorder:
        return examine(places.fill(command, base.config, shell=True), recorder, base.start)


def examine(command: str, recorder: Recorder, start: bytes, seconds: float = SECONDS) -> Finished:
    """Run a shell command, of which any part may fail it. It finds the data as it began in $START."""
    if "START" in command:
        recorder.show_start(start)
    ran = recorder.space.shell(f"set -o pipefail; {command}", seconds=seconds, merge=False)
    stdout, stderr = recorder.portable(ran.stdout), recorder.portable(ran.stderr)
    # A pipeline that ends in `head` has done its work when the writer meets the closed pipe.
    return Finished(0 if ran.exit_code == 141 else ran.exit_code, stdout, stderr, ran.seconds, ran.timed_out)
