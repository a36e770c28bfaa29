"""An attempt: a function from a serialisable request to a record, so that it can run anywhere."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tooltrial.agents.base import converse, shown
from tooltrial.candidates.build import Build, build
from tooltrial.evaluator import answers, grade, hooks, judge, labels
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.code_digest import code_digest
from tooltrial.evaluator.forks import Fork
from tooltrial.evaluator.recorder import Recorder
from tooltrial.model.attempt import Attempt, Record
from tooltrial.model.base import Frozen, digest
from tooltrial.model.call import Call
from tooltrial.model.candidate import Export
from tooltrial.model.config import DEFAULT_AGENT, Agent, Config, Tool
from tooltrial.model.mcp import DESCRIPTIONS
from tooltrial.model.question import Question
from tooltrial.model.spending import AGENT
from tooltrial.model.transcript import Step, Task, Transcript
from tooltrial.system import places

PROMPT = """{question}

Use the `{tool}` command, which is on your PATH. Nobody can reply to you, so finish the task yourself.
End your last message with one line that holds only the answer, as in:
ANSWER: 42
Give a number in digits, a list with commas between its items, and "done" for a task that has no answer."""
"""Part of an attempt's fingerprint. The sentence on the answer's form, which follows it, is not."""


class AttemptRequest(Frozen):
    config: Config
    question: Question
    export: Export
    base: Export
    """References and checks run on the base, whatever is being tried."""
    agent: str = DEFAULT_AGENT
    way: str | None = None
    seed: int = 0
    fixture: bytes = b""
    data_version: str = ""
    fingerprint: str = ""
    fork: Fork | None = None
    snapshots: dict[str, bytes] = {}
    """Holds the fork's folder."""
    pending: bool = False
    """The study's judgements are yet to be applied, where the results are stored."""

    def benches(
        self, stored: Callable[[str], bytes | None], backend: Mapping[str, str]
    ) -> tuple[Bench, Bench]:
        """That of what is tried, and that of the base."""
        tried, base = (
            Bench(config, build(config, export), self.fixture, stored, backend, self.data_version)
            for config, export in ((self.config.offering(self.way), self.export), (self.config, self.base))
        )
        return tried, base


def fingerprint(config: Config) -> str:
    """The evaluator's fingerprint: of everything that labels and grades."""
    return digest(labels.fingerprint(config), _grader())


@functools.cache
def _grader() -> str:
    files = [Path(str(module.__file__)) for module in (grade, judge)]
    return code_digest([*files, *Path(str(answers.__file__)).parent.glob("*.py")])


def attempt(request: AttemptRequest, keep: Callable[[Record], object] = lambda record: None) -> Record:
    """Run the agent, then label and grade.

    `keep` gets the record that is returned; and before that the unjudged one, as soon as it has been paid
    for, if `regrade` could finish it.
    """
    with hooks.backend(request.config) as backend:
        snapshots = dict(request.snapshots)
        tried, base = request.benches(snapshots.get, backend)
        referenced = grade.referenced(request.question, base)
        record = _perform(request, tried, referenced)
        paid = record.attempt
        if not paid.void:
            if _known(paid, tried) == len(paid.calls) and not (
                request.config.backend and request.question.check
            ):
                keep(record)
            snapshots |= record.snapshots
            calls = _labelled(paid.calls, request, tried, base)
            mark = grade.grade(paid, request.question, referenced, base)
            judged = _judged(paid, request, calls=calls, grade=mark.grade, grade_evidence=mark.evidence)
            record = Record(attempt=judged, snapshots=record.snapshots)
        keep(record)  # before the teardown, which may fail
        return record


def regrade(request: AttemptRequest, old: Attempt, stored: Callable[[str], bytes | None]) -> Record:
    """Label and grade a stored attempt again, with no agent.

    A backend is gone with its attempt, so labels from the first write on, and a check's grade, stand.
    """
    question = request.question
    with hooks.backend(request.config) as backend:
        tried, base = request.benches(stored, backend)
        known = _known(old, tried)
        calls = _labelled(old.calls[:known], request, tried, base)
        calls += old.calls[known:]
        same_key = old.answer_key == question.key
        compared = question.expect is not None or question.pattern or old.referenced
        if (same_key and not compared) or (request.config.backend and question.check):
            mark = judge.Mark(old.grade, old.grade_evidence)
        else:
            # A reference on live data might answer otherwise today, so what it printed then holds.
            lines = old.referenced if same_key else grade.referenced(question, base)
            mark = grade.grade(old, question, lines, base)
        judged = _judged(old, request, calls=calls, grade=mark.grade, grade_evidence=mark.evidence)
        return Record(attempt=judged)


def _labelled(calls: Sequence[Call], request: AttemptRequest, tried: Bench, base: Bench) -> tuple[Call, ...]:
    return labels.label_calls(calls, request.question.question, tried, tried if request.way else base)


def _known(attempt: Attempt, bench: Bench) -> int:
    """How many of the first calls can be labelled without the attempt's own backend."""
    writes = (n for n, call in enumerate(attempt.calls) if not bench.read_only(call.argv))
    return next(writes, len(attempt.calls)) if bench.config.backend else len(attempt.calls)


def _judged(attempt: Attempt, request: AttemptRequest, **judgement: object) -> Attempt:
    stamps = {"evaluator": fingerprint(request.config), "answer_key": request.question.key}
    return attempt.model_copy(update=judgement | stamps)


def _perform(request: AttemptRequest, bench: Bench, referenced: tuple[str, ...]) -> Record:
    config, question, fork = bench.config, request.question, request.fork
    agent = places.agent(config, request.agent)
    with bench.open(request.snapshots[fork.folder] if fork else request.fixture) as recorder:
        space = recorder.space
        history = _history(fork, recorder, agent) if fork else ()
        given = len(recorder.calls()) if fork else 0
        task = Task(
            prompt=_prompt(question, referenced, config.tool),
            tool=config.tool.name,
            programs=config.tool.programs,
            seed=request.seed,
            mcp=None if agent.kind == "simulated" else recorder.offer(agent.command_seconds),
            skill=bench.build.skill,
            skill_folder=_skill_folder(bench.build, space.home / ".skill"),
            history=history,
            starts=question.starts if agent.kind == "simulated" else (),
        )
        began = space.elapsed
        transcript = _rewritten(converse(config, AGENT, agent, task, space), recorder.portable)
        seconds = space.elapsed - began
        space.end_processes()
        calls = recorder.calls("\n".join(step.command for step in (*history, *transcript.steps)))
        if recorder.gap and transcript.ending == "finished":  # a missing call may have been a failure
            transcript = transcript.model_copy(update={"ending": "capped", "detail": recorder.gap})
        attempt = Attempt(
            question=question.id,
            commit=request.export.commit,
            agent=request.agent,
            way=request.way,
            needs_tool=question.skill is not False,
            seed=request.seed,
            fingerprint=request.fingerprint,
            transcript=transcript,
            calls=tuple(call.relabelled(pending=request.pending) for call in calls),
            given=given,
            answer=answers.answer_in(transcript.final),
            referenced=referenced,
            after=recorder.snapshot(space.folder),
            seconds=seconds,
            sandboxed=space.sandbox is not None,
        )
        return Record(attempt=attempt, snapshots=recorder.snapshots)


def _prompt(question: Question, referenced: tuple[str, ...], tool: Tool) -> str:
    template, use = PROMPT, "Use the `{tool}` command, which is on your PATH. "
    if question.skill is not None:
        template = PROMPT.replace(use, "")
    elif tool.mcp:
        template = PROMPT.replace(use, "Use the tools of the `{tool}` MCP server. ")
    elif tool.programs:
        template = PROMPT.replace(use, "Use the commands `{tool}`, which are on your PATH. ")
    form = answers.form(grade.truth(question, referenced), question)
    return f"{template.format(question=question.question, tool='`, `'.join(tool.on_path))} {form}".rstrip()


def _skill_folder(built: Build, folder: Path) -> str | None:
    """Copy out the skill's other files, if it has any."""
    files = {folder / name: data for name, data in built.skill_files.items() if name != DESCRIPTIONS}
    for path, data in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(0o755)
    return str(folder) if files else None


def _history(fork: Fork, recorder: Recorder, agent: Agent) -> tuple[Step, ...]:
    """The recorded steps, and then the failing one with the output that this build gives."""
    *earlier, last = _rewritten(Transcript(steps=(*fork.history, fork.step)), recorder.local).steps
    ran = recorder.space.shell(last.command, seconds=agent.command_seconds)
    output = shown(agent, ran.stdout, ran.exit_code, recorder.space)
    return (*earlier, last.model_copy(update={"output": output, "exit_code": ran.exit_code}))


def _rewritten(transcript: Transcript, rewrite: Callable[[str], str]) -> Transcript:
    def walk(data: Any) -> Any:
        if isinstance(data, dict):
            return {key: walk(value) for key, value in data.items()}
        if isinstance(data, tuple):
            return tuple(map(walk, data))
        return rewrite(data) if isinstance(data, str) else data

    return Transcript.model_validate(walk(transcript.model_dump()))
