"""One agent run on one question."""

from collections import Counter
from typing import Literal

from tooltrial.model.base import Frozen
from tooltrial.model.call import Call
from tooltrial.model.transcript import Transcript

Grade = Literal["right", "wrong", "ungraded"]
UNEXPLAINED = "unexplained"


class Summary(Frozen):
    """As much of an attempt as a verdict needs."""

    id: int = 0
    question: str
    complete: bool = True
    grade: Grade = "ungraded"
    """An incomplete attempt on a graded question is never right."""
    calls: int = 0
    """Zero means that the agent bypassed the tool."""
    needs_tool: bool = True
    skill_loaded: bool | None = None
    labels: dict[str, int] = {}
    """Calls by label, `clean` included, and `unexplained` once if the attempt is."""
    unchecked: int = 0
    """Those of its `clean` calls that nothing could examine."""
    pending: bool = False
    """A call awaits the investigator, so no verdict counts the attempt yet."""
    steps: int = 0
    """Shell commands, each of which may hold several calls."""
    tokens: int = 0
    cost: float | None = None
    seconds: float = 0


class Attempt(Frozen):
    id: int = 0
    """Given by storage."""
    question: str
    commit: str = ""
    agent: str = ""
    way: str | None = None
    """How the tool was offered, if not in the study's own way."""
    needs_tool: bool = True
    """False if the question is one for which the skill should not load."""
    seed: int = 0
    fingerprint: str = ""
    """Of the commit, agent, model, prompt, question and data version."""
    evaluator: str = ""
    """The fingerprint of what labelled and graded it."""
    answer_key: str = ""
    """The question's `key` when the answer was graded."""
    transcript: Transcript = Transcript()
    calls: tuple[Call, ...] = ()
    given: int = 0
    """For a fork: how many of the first calls were made for the agent, not by it."""
    answer: str | None = None
    referenced: tuple[str, ...] = ()
    """The lines that the question's reference printed beside it."""
    grade: Grade = "ungraded"
    grade_evidence: str = ""
    after: str | None = None
    """The snapshot of the folder as the agent left it."""
    seconds: float = 0
    sandboxed: bool = False

    @property
    def complete(self) -> bool:
        """The agent finished without quitting, and the environment did not get in its way."""
        answered = self.answer is not None or self.grade == "right"
        unhindered = all(call.label.name != "E" for call in self.calls)
        return self.transcript.ending == "finished" and answered and unhindered

    @property
    def void(self) -> bool:
        """The provider or the budget cut it off, or it never got going. It says nothing of the tool."""
        transcript = self.transcript
        idle = not (transcript.steps or transcript.usage.total or self.calls[self.given :])
        return transcript.ending in ("provider", "budget") or (transcript.ending == "crashed" and idle)

    @property
    def summary(self) -> Summary:
        labels = Counter(call.label.name for call in self.calls)
        if self.complete and self.grade == "wrong" and set(labels) <= {"clean"}:
            labels[UNEXPLAINED] = 1
        return Summary(
            id=self.id,
            question=self.question,
            complete=self.complete,
            grade="wrong" if self.grade == "right" and not self.complete else self.grade,
            calls=sum(not call.refused for call in self.calls),
            needs_tool=self.needs_tool,
            skill_loaded=self.transcript.skill_loaded,
            labels=dict(labels),
            unchecked=sum(call.label.shown == "unchecked" and not call.refused for call in self.calls),
            pending=any(call.label.pending for call in self.calls),
            steps=len(self.transcript.steps),
            tokens=self.transcript.usage.total,
            cost=self.transcript.cost,
            seconds=self.seconds,
        )


class Record(Frozen):
    """An attempt with all that must be stored beside it."""

    attempt: Attempt
    snapshots: dict[str, bytes] = {}
