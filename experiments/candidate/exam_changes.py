"""The changes that are no call: of references and checks, of the base's tests, and answers in the skill."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from tooltrial.candidates.exam import gives_away
from tooltrial.evaluator import answers, grade, labels
from tooltrial.evaluator.bench import Bench
from tooltrial.experiments.candidate import outcomes
from tooltrial.experiments.candidate.replays import Builds
from tooltrial.model.attempt import Attempt
from tooltrial.model.base import digest
from tooltrial.model.call import Call
from tooltrial.model.errors import TooltrialError
from tooltrial.model.label import class_of
from tooltrial.model.question import Question
from tooltrial.model.replay import Change, OwnTests
from tooltrial.router.replay.results import Result
from tooltrial.system import places


def of_bank(builds: Builds, questions: Sequence[Question], attempts: Sequence[Attempt]) -> Iterator[Change]:
    """References run in the fixture, and checks in each folder that an attempt left."""
    lab = builds.lab
    calls = [
        Call(argv=("reference", q.id, q.reference), before=builds.start.before)
        for q in questions
        if q.reference
    ]
    calls += {
        (attempt.question, attempt.after): Call(argv=("check", attempt.question, check), before=attempt.after)
        for attempt in attempts
        if (check := lab.question(attempt.question).check) and attempt.after and not lab.config.backend
    }.values()
    sides = replace(
        builds.sides, base=partial(_examine, builds.base), candidate=partial(_examine, builds.tried)
    )
    for call, both in zip(calls, builds.each(sides.compare, calls), strict=True):
        what, question = call.argv[0], lab.question(call.argv[1])
        if both.parts and what == "reference" and question.expect is None and not question.pattern:
            _require_sound(builds, question, both.old)
        if parts := tuple(part for part in both.parts if part != "stderr"):
            true = question.expect if what == "reference" else None
            fixed = true is not None and answers.compare(both.new.stdout.strip(), true, question) == "right"
            yield Change(
                id=digest(call.argv, both.difference)[:8],
                source="reference",
                question=question.id,
                subject=f"the {what} of {question.id}",
                parts=parts,
                kind="fixed" if fixed else "other",
                why="It now gives the true answer." if fixed else "It gives another result.",
                was=both.was,
                now=both.now,
            )


def of_tests(tests: OwnTests | None, proven: bool) -> Iterator[Change]:
    """One for each file. A `proven` fix may rewrite a test that it fails, but not remove it."""
    by_file = defaultdict[str, list[str]](list)
    for name in tests.dropped if tests else ():
        by_file[name.rpartition("::")[0].partition("::")[0]].append(name)
    for file, names in by_file.items():
        rewritten = tests is not None and set(names) <= set(tests.rewritten)
        yield Change(
            id=digest(names, rewritten)[:8],
            source="tests",
            subject=f"the base's tests{f' in {file}' * bool(file)}",
            parts=("result",),
            kind="tested" if rewritten and proven else "other",
            why=f"They fail on the branch's code, and it {'rewrites' if rewritten else 'removes'} them.",
            was="\n".join(f"passes: {name}" for name in names),
            now="\n".join(f"fails: {name}" for name in names),
        )
    if tests and tests.deleted:
        yield Change(
            id=digest(tests.deleted)[:8],
            source="tests",
            subject="the base's tests",
            parts=("result",),
            kind="tested" if proven else "other",
            why="It deletes tests that pass, and has fewer than the base.",
            was="\n".join(f"passes: {name}" for name in tests.deleted),
            now="gone",
        )


def of_guides(builds: Builds, by_model: bool) -> Iterator[Change]:
    """An answer in what an agent reads first wins pairs and helps nobody. Only a model's help is read."""
    old, new = (
        "\n".join((bench.build.whole_skill, *(page.text for page in pages.values() if by_model or not side)))
        for side, (bench, pages) in enumerate(zip((builds.base, builds.tried), builds.help, strict=True))
    )
    if not (added := [line for line in new.splitlines() if line.strip() and line not in old]):
        return
    told = [
        line
        for question in builds.lab.questions.values()
        for line in gives_away(added, old, question.question, outcomes.true_answer(builds, question))
    ]
    if told := list(dict.fromkeys(told)):
        yield Change(
            id=digest(told)[:8],
            source="skill",
            subject="the skill or the help",
            parts=("result",),
            why="It holds answers of the bank, which help with no other question.",
            now="\n".join(told),
        )


def _require_sound(builds: Builds, question: Question, result: Result) -> None:
    """A reference that falls into the flaw under repair would grade the right answer wrong."""
    reference, line = question.reference or "", builds.lab.config.tool.line
    for call in labels.label_calls(builds.calls_of(reference), question.question, builds.base):
        if class_of(call.label.name) == "C" and (witness := call.label.witness):
            mended = reference.replace(line(call.argv), line(witness.argv))
            again = _examine(builds.base, Call(argv=("reference", "", mended), before=builds.start.before))
            if mended == reference or (again and again.stdout != result.stdout):
                raise TooltrialError(
                    f"The reference of question {question.id} is itself misled, so right answers would count "
                    f"as wrong: `{line(call.argv)}` is {call.label.name}. In {builds.lab.config.questions}, "
                    f"use `{line(witness.argv)}` or give `expect`. Then run `tooltrial regrade`."
                )


def _examine(bench: Bench, call: Call) -> Result | None:
    """A reference's result is what it prints, and a check's is whether it passes."""
    what, _, command = call.argv
    if (folder := bench.snapshot(call.before)) is None:
        return None
    with bench.open(folder, examiner=True) as recorder:
        ran = grade.examine(places.fill(command, bench.config, shell=True), recorder, bench.start)
    streams = {"stdout": ran.stdout, "stderr": ran.stderr} if what == "reference" else {}
    return Result(exit_code=int(not ran.ok), streams=streams)
