"""Arms B and C: GEPA searches over the skill or the repository, and its best goes to an experiment.

To GEPA a candidate is one text, a commit's name, since it can add no component and a change may add files.
It keeps no state on disk: a resumed run replays the search, from stored proposals and attempts.
"""

import random
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from tooltrial.arms import traces
from tooltrial.arms.base import ArmError, Scope, Survey, Workshop
from tooltrial.model.arm import Frontier, Lever, Point
from tooltrial.model.experiment import WRONG_ANSWER
from tooltrial.model.label import CLEAN
from tooltrial.model.proposal import Brief, Proposal, Trace

MINIBATCH, VALIDATION = 3, 10
"""The most questions in each."""
KEY = "commit"


class _GepaArm:
    lever: Lever | None
    goal: str

    def scope(self, survey: Survey) -> Scope:
        return Scope(candidates=1, trials=survey.settings.iterations * _step(*split(survey)))

    def run(self, survey: Survey, workshop: Workshop) -> None:
        search = Search(survey, workshop, Brief(goal=self.goal, traces=(), lever=self.lever))
        frontier = search.run()
        workshop.note(frontier)
        base, best = frontier.points[0], frontier.points[frontier.best]
        among = f"Of {frontier.proposals} proposals that GEPA evaluated"
        if sizes := [len(workshop.skill(p)) for p in search.proposals.values() if self.lever == "skill"]:
            workshop.note(
                f"The skill had {base.skill_size} characters, and has {best.skill_size} in the best "
                f"candidate. The longest proposal had {max(sizes)}."
            )
        if best is base:
            workshop.note(f"{among}, none beat the base on validation ({base.mean:.2f}). The base was best.")
        else:
            workshop.note(
                f"{among}, the best scored {best.mean:.2f} on validation, the base {base.mean:.2f}."
            )
            workshop.screen(search.proposals[best.commit])


class Skill(_GepaArm):
    strategy = "GEPA over the skill; screened on a validation split, then an experiment"
    lever = "skill"
    goal = (
        "Improve the skill, or write one if there is none, so that agents avoid these failures. An agent "
        "that may load it sees only its `description` first: make that fit the right requests, and no others."
    )


class Code(_GepaArm):
    strategy = "GEPA over the editable repository; a validation split, then an experiment"
    lever = None
    goal = "Change the tool so that agents avoid these failures. Create a file if the fix needs a new home."


def split(survey: Survey) -> tuple[list[str], list[str]]:
    """Questions to learn from, and others to validate on. Each kind of failure is dealt to both in turn."""
    kinds: dict[str, set[str]] = {}
    for trace in survey.traces:
        if not trace.hindered:
            failures = trace.summary.labels.keys() - {CLEAN} or {WRONG_ANSWER}
            kinds.setdefault(trace.summary.question, set()).update(failures if traces.failed(trace) else ())
    order = random.Random(survey.seed).sample(sorted(kinds), len(kinds))
    order.sort(key=lambda question: [target not in kinds[question] for target in survey.targets])
    validation = order[1::2]
    if len(validation) > VALIDATION:
        validation = [validation[at * len(validation) // VALIDATION] for at in range(VALIDATION)]
    return sorted(q for q in order if q not in validation and kinds[q]), sorted(validation)


def _step(train: Sequence[str], validation: Sequence[str]) -> int:
    """The most attempts in one iteration: parent and child on a minibatch, and the child on validation."""
    return 2 * min(MINIBATCH, len(train)) + len(validation)


def _by_question(made: Sequence[Trace], questions: Sequence[str]) -> list[list[Trace]]:
    return [[t for t in made if t.summary.question == q and not t.hindered] for q in questions]


class Search:
    """GEPA's adapter, with its stop condition and its logger."""

    def __init__(self, survey: Survey, workshop: Workshop, brief: Brief) -> None:
        self.survey, self.workshop, self.brief = survey, workshop, brief
        self.train, self.validation = split(survey)
        self.proposals: dict[str, Proposal] = {}
        self.failure: Exception | None = None
        self.reserve = 0

    def run(self) -> Frontier:
        from gepa.api import optimize  # slow to import, and `arm list` needs none of it

        if not (self.train and self.validation):
            raise ArmError("GEPA needs a question that fails, and another to validate on. Add questions.")
        self.reserve = self.workshop.estimate(next(iter(self.survey.targets))).attempts
        least = _step(self.train, self.validation) + self.reserve
        if (left := self.workshop.affordable()) < least:
            raise ArmError(
                f"The budget allows {left} attempts, too few to learn from: one step of GEPA and an "
                f"experiment take {least}. Raise --budget or --max-attempts, or the limits under [arms]."
            )
        adapter: Any = self
        result: Any = optimize(
            seed_candidate={KEY: self.workshop.base},
            trainset=self.train,
            valset=self.validation,
            adapter=adapter,
            reflection_minibatch_size=min(MINIBATCH, len(self.train)),
            skip_perfect_score=False,
            stop_callbacks=[self.stop],
            logger=adapter,
            seed=self.survey.seed,
        )
        if self.failure:
            raise self.failure
        if not self.proposals:
            raise ArmError("No proposal passed the free checks, so nothing was compared with the base.")
        return self._frontier(result)

    def stop(self, gepa_state: Any) -> bool:
        if self.failure or gepa_state.i + 1 >= self.survey.settings.iterations:
            return True
        return self.workshop.affordable() < _step(self.train, self.validation) + self.reserve

    def log(self, message: str) -> None:
        """GEPA would print every step."""

    def evaluate(self, batch: list[str], candidate: Mapping[str, str], capture_traces: bool = False) -> Any:
        from gepa.core.adapter import EvaluationBatch

        base = _by_question(self.survey.traces, batch)  # the baseline has paid for these
        proposal = self.proposals.get(candidate[KEY])
        found = _by_question(self.workshop.trial(proposal, batch), batch) if proposal else base
        # Where class E leaves nothing to score, a candidate has the base's score: no gain, and no zero.
        scores = [fmean(t.score for t in own or other) for own, other in zip(found, base, strict=True)]
        return EvaluationBatch(outputs=[None] * len(batch), scores=scores, trajectories=found)

    def make_reflective_dataset(self, candidate: Any, batch: Any, components: Any) -> Any:
        return {KEY: [{"trace": trace} for found in batch.trajectories for trace in found]}

    def propose_new_texts(
        self, candidate: Mapping[str, str], dataset: Any, components: Any
    ) -> dict[str, str]:
        failing = tuple(row["trace"] for row in dataset[KEY] if traces.failed(row["trace"]))
        brief = self.brief.model_copy(
            update={"traces": failing, "parent": self.proposals.get(candidate[KEY])}
        )
        try:
            proposal = self.workshop.propose(brief) if failing else None
        except Exception as error:  # GEPA would swallow it, and return the base as the best
            self.failure, proposal = error, None
        if proposal is None:
            return {}
        self.proposals[proposal.commit] = proposal
        return {KEY: proposal.commit}

    def _frontier(self, result: Any) -> Frontier:
        rows = [[scores[at] for at in range(len(self.validation))] for scores in result.val_subscores]
        points = []
        for index, (candidate, row) in enumerate(zip(result.candidates, rows, strict=True)):
            proposal = self.proposals.get(candidate[KEY])
            beaten = any(o != row and all(a >= b for a, b in zip(o, row, strict=True)) for o in rows)
            point = Point(
                index=index,
                parent=result.parents[index][0],
                commit=candidate[KEY],
                hypothesis=proposal.hypothesis if proposal else "",
                scores=dict(zip(self.validation, row, strict=True)),
                mean=fmean(row),
                pareto=not beaten,
                skill_size=len(self.workshop.skill(proposal)) if self.brief.lever == "skill" else None,
            )
            points.append(point)
        return Frontier(
            train=tuple(self.train),
            validation=tuple(self.validation),
            points=tuple(points),
            best=max(points, key=lambda point: point.mean).index,
            proposals=len(self.proposals),
        )
