"""Storing experiments, their pairs and their verdicts."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, Engine, select
from sqlalchemy.dialects.sqlite import insert

from tooltrial.model.experiment import Experiment, Pair, Verdict
from tooltrial.model.results import Entry, ExperimentRecord
from tooltrial.storage.attempts import Attempts
from tooltrial.storage.tables import experiments, pairs, verdicts


class Experiments:
    def __init__(self, engine: Engine, attempts: Attempts) -> None:
        self._engine, self._attempts = engine, attempts

    def save(self, record: ExperimentRecord) -> ExperimentRecord:
        """Store a new experiment and give it its id, or store the extended design of an old one."""
        data = record.model_dump(mode="json", exclude={"experiment": {"id", "pairs"}})
        with self._engine.begin() as db:
            if id_ := record.experiment.id:
                db.execute(experiments.update().where(experiments.c.id == id_).values(record=data))
                return record
            row = {"run_id": record.run_id, "identity": record.identity, "record": data}
            id_ = db.execute(insert(experiments).returning(experiments.c.id), row).scalar_one()
            _add_pairs(db, id_, record.experiment.pairs)
        return record.model_copy(update={"experiment": record.experiment.model_copy(update={"id": id_})})

    def schedule(self, batch: Sequence[Experiment]) -> None:
        """Store the pairs that are new, all or none. Their results are those of their attempts."""
        with self._engine.begin() as db:
            for experiment in batch:
                _add_pairs(db, experiment.id, [pair for pair in experiment.pairs if pair.before is None])

    def all(self) -> list[ExperimentRecord]:
        return self._records()

    def get(self, id_: int) -> ExperimentRecord | None:
        return next(iter(self._records(experiments.c.id == id_)), None)

    def like(self, identity: str) -> list[ExperimentRecord]:
        return self._records(experiments.c.identity == identity)

    def entries(self, scheduled: Sequence[Pair]) -> dict[str, Entry]:
        """The attempts that some pairs have so far, by key."""
        return self._attempts.by_key(
            slot.key for pair in scheduled for slot in (pair.control, pair.candidate)
        )

    def filled(self, scheduled: Sequence[Pair]) -> tuple[Pair, ...]:
        """The pairs, each with its attempts as they are judged now, if it has both."""
        entries = self.entries(scheduled).items()
        made = {key: entry.summary for key, entry in entries if entry.evaluator and not entry.summary.pending}
        return tuple(
            pair.model_copy(update={"before": made[pair.control.key], "after": made[pair.candidate.key]})
            if pair.control.key in made and pair.candidate.key in made
            else pair
            for pair in scheduled
        )

    def conclude(self, experiment: int, verdict: Verdict, evaluator: str) -> None:
        """Store a verdict, if it is a new one. Earlier ones stay."""
        if verdict != self.verdict(experiment):
            row = verdict.model_dump(include={"verdict", "benefit"}) | {
                "record": verdict.model_dump(mode="json")
            }
            with self._engine.begin() as db:
                db.execute(insert(verdicts), row | {"experiment_id": experiment, "evaluator": evaluator})

    def verdict(self, experiment: int) -> Verdict | None:
        query = select(verdicts.c.record).where(verdicts.c.experiment_id == experiment)
        with self._engine.connect() as db:
            data = db.scalar(query.order_by(verdicts.c.id.desc()).limit(1))
        return None if data is None else Verdict(**data)

    def by_agent(self, commit: str, target: str) -> dict[str, str]:
        """Each agent's last verdict and benefit on a commit, in words."""
        record = experiments.c.record
        query = (
            select(record["setting", "agent"].as_string(), verdicts.c.verdict, verdicts.c.benefit)
            .join(verdicts)
            .where(record["experiment", "candidate", "commit"].as_string() == commit)
            .where(record["experiment", "candidate", "target"].as_string() == target)
            .order_by(verdicts.c.id)
        )
        with self._engine.connect() as db:
            return {agent: f"{verdict}, benefit {benefit}" for agent, verdict, benefit in db.execute(query)}

    def _records(self, *where: ColumnElement[bool]) -> list[ExperimentRecord]:
        records = []
        with self._engine.connect() as db:
            for row in db.execute(select(experiments).where(*where).order_by(experiments.c.id)).all():
                query = (
                    select(pairs.c.record).where(pairs.c.experiment_id == row.id).order_by(pairs.c.position)
                )
                scheduled = self.filled([Pair(**data) for data in db.scalars(query)])
                experiment = row.record["experiment"] | {"id": row.id, "pairs": scheduled}
                records.append(ExperimentRecord(**row.record | {"experiment": experiment}))
        return records


def _add_pairs(db: Connection, experiment: int, scheduled: Sequence[Pair]) -> None:
    for pair in scheduled:
        keys = {"control_key": pair.control.key, "candidate_key": pair.candidate.key}
        record = pair.model_dump(mode="json", exclude={"before", "after"})
        row = {"experiment_id": experiment, "position": pair.index, "record": record}
        db.execute(insert(pairs).on_conflict_do_nothing(), row | keys)
