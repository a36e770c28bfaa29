"""The lab: a study opened for one command. It imports no Prefect, so commands that only read can use it."""

import functools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tooltrial.agents import ask
from tooltrial.agents import base as agents
from tooltrial.candidates.build import build
from tooltrial.candidates.exam import Exam
from tooltrial.candidates.repository import Repository
from tooltrial.evaluator import attempt, forks, hooks
from tooltrial.evaluator.bench import Bench, fixture
from tooltrial.evaluator.judgements import Judgements
from tooltrial.evaluator.labels import sequence
from tooltrial.model.attempt import Record, Summary
from tooltrial.model.base import digest
from tooltrial.model.call import Call
from tooltrial.model.candidate import Candidate, Export
from tooltrial.model.carried import CarriedAttempts, CarriedVerdict
from tooltrial.model.config import DEFAULT_AGENT, Config
from tooltrial.model.errors import TooltrialError
from tooltrial.model.experiment import Slot
from tooltrial.model.investigation import Investigation, Judgement
from tooltrial.model.learnt import Learnt
from tooltrial.model.question import Question
from tooltrial.model.results import Baseline, Entry, ExperimentRecord, Setting
from tooltrial.model.trap import Trap
from tooltrial.storage.store import Store
from tooltrial.system import places, snapshots
from tooltrial.system.bank import read_bank
from tooltrial.system.config import load_config


class Lab:
    """The config, the bank and the base commit, as they were when it was opened, with one of the agents."""

    def __init__(self, folder: Path, agent: str | None = None, base: str | None = None) -> None:
        """`agent` is a name in the config, or NAME@MODEL for that agent with another model."""
        self.agent_name = agent or DEFAULT_AGENT
        self.config = config = _with_agent(load_config(folder), self.agent_name)
        self.agent = places.agent(config, self.agent_name)
        bank = read_bank(config.folder / config.questions)
        self.questions = {question.id: question for question in bank.questions}
        self.bank_warnings = bank.warnings
        self.repository = Repository(config.folder / config.tool.repo)
        self.base = self.repository.resolve(base or config.tool.base)
        self.exam = Exam(config, list(self.questions.values()))
        self.store = Store(config.state)
        notes = self.store.notes
        found = (trap for each in notes.values(Investigation) for trap in each.traps)
        self.adopt([*notes.values(Trap), *found], notes.values(Learnt))
        self.export = functools.lru_cache(maxsize=16)(self._export)
        self.content = functools.cache(self._content)

    def adopt(self, traps: Iterable[Trap], learnt: Iterable[Learnt] = ()) -> None:
        """Add findings to the config's own, and take out those that the user has rejected."""
        config, kept = self.config, {}
        for kind, found in (("trap", traps), ("learnt", learnt)):
            by_id: dict[str, Trap | Learnt] = {}
            for each in (*getattr(config.labels, kind), *found):
                by_id.setdefault(each.id, each)
            kept[kind] = tuple(each for id_, each in by_id.items() if id_ not in config.investigator.rejected)
        self.config = config.model_copy(update={"labels": config.labels.model_copy(update=kept)})

    @property
    def traps(self) -> tuple[Trap, ...]:
        """Those that were written, learnt or found, less those that the user has rejected or overruled."""
        return tuple(trap for trap in self.config.labels.trap if trap not in self.judgements.overruled)

    @functools.cached_property
    def judgements(self) -> Judgements:
        return Judgements(self.store.notes.values(Judgement), self.config.investigator.rejected)

    @functools.cached_property
    def investigates(self) -> bool:
        """Whether a model judges this agent's calls. Once begun it goes on, so all are judged alike."""
        begun = self.config.investigator.enabled is None and self.judgements.by_a_model
        wanted = self.agent.kind != "simulated" and (self.config.investigates or begun)
        return wanted and ask.assistant(self.config) is not None

    @property
    def judges(self) -> bool:
        """Whether anything but the rules may give a label."""
        return bool(self.investigates or self.judgements or self.traps)

    def judged(self, calls: Sequence[Call], question: str) -> tuple[Call, ...]:
        """An attempt's labelled calls, with the stored judgements."""
        applied = [self.judgements.applied(call, question) for call in calls]
        return sequence.follow(applied, self.config.tool.global_options)

    @property
    def bank(self) -> list[Question]:
        """The questions that are not sealed."""
        return [question for question in self.questions.values() if not question.sealed]

    @functools.cached_property
    def fixture(self) -> bytes:
        return fixture(self.config)

    @functools.cached_property
    def data_version(self) -> str:
        return hooks.data_version(self.config)

    @functools.cached_property
    def evaluator(self) -> str:
        return attempt.fingerprint(self.config)

    @functools.cached_property
    def conditions(self) -> str:
        """A digest of all that shapes an attempt, other than its commit and question."""
        tool, agent = self.config.tool, self.config.every_agent[self.agent_name]  # with no path filled in
        return digest(
            self.agent_name,
            agent.model_dump(exclude={"key_env", "price", "retries", "endpoint"}, exclude_defaults=True),
            agents.version(self.agent),
            attempt.PROMPT,
            (tool.name, tool.build, tool.run, tool.env, tool.skill, *tool.programs, *["mcp"] * tool.mcp),
            tool.read_only if self.config.kind == "read-only" else self.config.backend,
            self.fixture_name,
            self.data_version,
        )

    def fingerprint(self, commit: str, question: Question) -> str:
        starts = question.starts if self.agent.kind == "simulated" else ()
        asked = (question.id, question.question, starts, *["unnamed"] * (question.skill is not None))
        return digest(self.content(commit), self.conditions, *asked)

    def identity(self, base: str, candidate: Candidate) -> str:
        """An experiment's. One of equal identity is continued, never repeated."""
        return digest(self.content(base), self.content(candidate.commit), candidate.target, self.conditions)

    def same_conditions(self, record: ExperimentRecord) -> bool:
        """Whether an experiment was made with today's agent, model and data. A replication never is."""
        return record.identity == self.identity(record.experiment.base, record.experiment.candidate)

    def setting(self, commit: str, made: Collection[Entry] = ()) -> Setting:
        """That of some attempts that were made, or else of those to come."""
        has_skill = self.repository.read(commit, self.config.tool.skill) is not None
        return Setting(
            agent=self.agent_name,
            kind=self.agent.kind,
            model=self.agent.model,
            simulated=self.agent.kind == "simulated",
            skill=self.agent.skill if has_skill else "none",
            sandboxed=all(entry.sandboxed for entry in made) if made else places.sandboxed(self.config),
            data_version=self.data_version,
        )

    @contextmanager
    def bench(self, commit: str) -> Iterator[Bench]:
        """The bench of a commit, with a backend of its own if the study has them."""
        built = build(self.config, self.export(commit))
        with hooks.backend(self.config) as backend:
            bench = Bench(self.config, built, self.fixture, self._snapshot, backend, self.data_version)
            bench.judgements = self.judgements
            yield bench

    def request(self, slot: Slot) -> attempt.AttemptRequest:
        question, fork, folders = self.question(slot.question), None, {}
        if slot.situation:
            (recorded,) = self.store.attempts.load([slot.situation.attempt])
            fork = forks.fork(self.config, recorded, slot.situation.call)
            assert fork, "the router is offered only situations that can be restored"
            folders[fork.folder] = self.store.attempts.snapshot(fork.folder) or b""
        return attempt.AttemptRequest(
            config=self.config,
            question=question,
            export=self.export(slot.commit),
            base=self.export(self.base),
            agent=self.agent_name,
            way=slot.way,
            seed=slot.seed,
            fixture=self.fixture,
            data_version=self.data_version,
            fingerprint=self.fingerprint(slot.commit, question),
            fork=fork,
            snapshots=folders,
            pending=self.judges,
        )

    def regrade(self, id_: int) -> Record:
        """A stored attempt, as today's evaluator judges it."""
        (old,) = self.store.attempts.load([id_])
        slot = Slot(key="", commit=old.commit, question=old.question, way=old.way, seed=old.seed)
        new = attempt.regrade(self.request(slot), old, self.store.attempts.snapshot).attempt
        calls = self.judged(new.calls, self.question(new.question).question)
        return Record(attempt=new.model_copy(update={"calls": calls}))

    def question(self, id_: str) -> Question:
        if id_ not in self.questions:
            known = ", ".join(question.id for question in self.bank[:30])
            raise TooltrialError(f"{self.config.questions} has no question {id_!r}. Its ids: {known}.")
        return self.questions[id_]

    def baseline_entries(self, among: Iterable[Entry] | None = None) -> list[Entry]:
        """The baseline attempts that still describe the base, the agent, the bank and the data."""
        current, carried = self._base_fingerprints, set(self.carried_attempts().values())
        entries = self.store.attempts.entries("baseline") if among is None else among
        judged = (entry for entry in entries if entry.purpose == "baseline" and entry.evaluator)
        found = [entry for entry in judged if entry.fingerprint in current or entry.key in carried]
        # Not by when they finished, or on which base.
        return sorted(found, key=lambda entry: (entry.question, entry.key.rpartition("/")[2]))

    def baseline(self) -> list[Summary]:
        """The baseline that an experiment starts from. What is left of an earlier one is not enough."""
        entries, carried = self.baseline_entries(), self.carried_attempts()
        lost = sum(old is None for old in carried.values())
        if not entries or (lost and len(entries) + lost == len(carried)):
            flag = "" if self.agent_name == DEFAULT_AGENT else f" --agent {self.agent_name}"
            only = f" It will make again only the {lost} attempts that the new commits affect."
            raise TooltrialError(
                f"There is no baseline for {self.config.tool.base} ({self.base[:8]}) with this agent, "
                f"bank and data. Run `tooltrial baseline{flag}` first.{only if entries else ''}"
            )
        return self.current(entries)

    def carried_attempts(self) -> dict[str, str | None]:
        """By key in today's baseline, that of the earlier attempt that stands in. None if it cannot."""
        return {
            key: old
            for note in self.store.notes.values(CarriedAttempts)
            for key, old in note.stand_ins.items()
            if key.split("/")[1] in self._base_fingerprints
        }

    def carried_verdicts(self) -> list[CarriedVerdict]:
        """One for each confirmation on an earlier base that has been replayed on today's."""
        notes = self.store.notes.values(CarriedVerdict)
        return [note for note in notes if note.base == self.content(self.base)]

    def is_carried(self, record: ExperimentRecord) -> bool:
        return any(record.experiment.id in note.standing for note in self.carried_verdicts())

    def stands(self, record: ExperimentRecord) -> bool:
        """Whether an experiment speaks of today's base."""
        return record.base_content == self.content(self.base) or self.is_carried(record)

    def is_stale(self, entry: Entry) -> bool:
        """Whether another evaluator or true answer judged an attempt. One whose question is gone stands."""
        key = self._answer_keys.get(entry.question)
        return key is not None and (entry.evaluator, entry.answer_key) != (self.evaluator, key)

    def current(self, entries: Sequence[Entry]) -> list[Summary]:
        """The summaries of attempts that may be compared with new ones."""
        if stale := sum(map(self.is_stale, entries)):
            raise TooltrialError(
                f"The evaluator or the true answers have changed since {stale} stored attempts were judged. "
                "Run `tooltrial regrade`, which needs no agent."
            )
        return [entry.summary for entry in entries]

    def describe(self, entries: Sequence[Entry], planned: int) -> Baseline:
        labels, answers = Counter[str](), Counter[str]()
        for summary in (entry.summary for entry in entries):
            labels.update(summary.labels)
            answers[summary.grade if summary.complete else "incomplete"] += 1
        loads = [entry.summary for entry in entries if entry.summary.skill_loaded is not None]
        return Baseline(
            commit=self.base,
            setting=self.setting(self.base, entries),
            attempts=answers.total(),
            planned=planned,
            carried=sum(entry.fingerprint not in self._base_fingerprints for entry in entries),
            labels=dict(sorted(labels.items(), key=lambda item: (-item[1], item[0]))),
            unchecked=sum(entry.summary.unchecked for entry in entries),
            skill_loads=_loads([each for each in loads if each.needs_tool]),
            stray_skill_loads=_loads([each for each in loads if not each.needs_tool]),
            answers={name: answers[name] for name in ("right", "wrong", "ungraded", "incomplete")},
        )

    @functools.cached_property
    def _base_fingerprints(self) -> set[str]:
        return {self.fingerprint(self.base, question) for question in self.bank}

    @functools.cached_property
    def _answer_keys(self) -> dict[str, str]:
        return {id_: question.key for id_, question in self.questions.items()}

    @functools.cached_property
    def fixture_name(self) -> str:
        return snapshots.name(self.fixture)

    def _snapshot(self, name: str) -> bytes | None:
        return self.fixture if name == self.fixture_name else self.store.attempts.snapshot(name)

    def _export(self, commit: str) -> Export:
        return self.repository.export(commit, (*self.exam.in_repository, *self.config.tool.exclude))

    def _content(self, commit: str) -> str:
        return self.repository.content(commit, (*self.exam.in_repository, *self.config.tool.exclude))


def _loads(offered: Sequence[Summary]) -> tuple[int, int] | None:
    return (sum(bool(each.skill_loaded) for each in offered), len(offered)) if offered else None


def _with_agent(config: Config, wanted: str) -> Config:
    name, _, model = wanted.partition("@")
    if name not in config.every_agent:
        known = ", ".join(config.every_agent)
        raise TooltrialError(
            f"The study has no agent {name!r}. Choose from: {known}; or add [agents.{name}]."
        )
    if not model:
        return config
    other = config.every_agent[name].model_copy(update={"model": model, "price": None})
    return config.model_copy(update={"agents": config.agents | {wanted: other}})
