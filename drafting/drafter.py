"""Having a model draft questions. It looks with a shell; we run what it hands in, and have it reviewed."""

import json
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, model_validator

from tooltrial.agents import ask
from tooltrial.agents.prompt import clip
from tooltrial.drafting import prompts, questions
from tooltrial.evaluator import consulting, references
from tooltrial.experiments.lab import Lab
from tooltrial.model.call import Call
from tooltrial.model.config import Tool
from tooltrial.model.errors import OverBudget, Stopped
from tooltrial.model.imported import Imported
from tooltrial.model.question import Question
from tooltrial.model.setup import DraftedQuestion
from tooltrial.model.trap import Trap

CONVERSATIONS = 4
"""One to draft, one to review, one to repair, and one to review the repairs."""
ENOUGH = 2 / 3
"""With this share of sound drafts, the others are not worth two more conversations."""
SEALED = 4
"""One question in so many is sealed."""
Known = str | Call | Trap
"""A way in which the tool is known to mislead: in words, as a labelled call, or as a trap."""
T = TypeVar("T", bound=BaseModel)


class _Proposal(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    id: str
    question: str
    reference: str = ""
    answer: str | bool | list[str] = ""
    solution: str = ""
    check: str = ""
    start: str = ""
    trap: str = ""
    doubt: str = ""

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return (
            {key: value for key, value in data.items() if value is not None}
            if isinstance(data, dict)
            else data
        )


class _Proposals(BaseModel):
    questions: list[_Proposal]


class _Doubt(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str
    why: str
    command: str


class _Review(BaseModel):
    doubts: list[_Doubt]


@dataclass
class _Draft:
    proposal: _Proposal
    lines: tuple[str, ...] = ()
    """What its reference printed."""
    doubts: list[str] = field(default_factory=list)
    reviewed: bool = False

    @property
    def question(self) -> Question:
        each = self.proposal
        solved = each.check and f"One way to do it: {each.solution}"
        doubts = (questions.DOUBT + doubt for doubt in self.doubts)
        return Question(
            id="draft",
            question=each.question,
            reference=None if each.check else each.reference or None,
            check=each.check or None,
            starts=tuple(filter(None, [each.start or each.solution or each.reference])),
            notes=" ".join(filter(None, ["Drafted by a model.", each.trap, solved, *doubts])),
        )

    @property
    def shown(self) -> str:
        printed = {"answer": ", ".join(self.lines)} if self.lines else {}
        return json.dumps(self.proposal.model_dump(exclude_defaults=True) | printed, ensure_ascii=False)


class _Spent(Exception):
    """The cap on requests leaves no room for another conversation."""


class Drafter:
    def __init__(self, lab: Lab, most_requests: int | None) -> None:
        self.lab, self.requests_left = lab, most_requests
        self.warnings: list[str] = []
        self.drafts: dict[str, _Draft] = {}
        config = lab.config
        with lab.bench(lab.base) as bench:
            self.help, access = consulting.help_text(bench), consulting.access(bench)
        self.about = prompts.ABOUT.format(
            tool="`, `".join(config.tool.on_path), access=access, help=self.help
        )

    def draft(
        self, count: int, sealed: int, transcripts: Sequence[Imported], traps: Sequence[Known], seed: int
    ) -> list[DraftedQuestion]:
        """What has been paid for is kept, also when a limit or the provider ends the work early."""
        sample = random.Random(seed).sample(list(transcripts), min(len(transcripts), 2 * count))
        try:
            repair = ""
            for _ in range(CONVERSATIONS // 2):
                faults = self._propose(self._brief(count, sample, traps) + repair, count, bool(traps))
                self._review()
                if not (repair := self._repair(faults, count)):
                    break
            self.warnings += faults
        except (_Spent, OverBudget):
            self.warnings.append("The budget or the cap on requests ended the drafting.")
        except Stopped as error:
            if not self.drafts:
                raise
            self.warnings.append(str(error))
        _, ids = questions.known(self.lab)
        named = {questions.free_id(name, ids): draft for name, draft in self.drafts.items()}
        if unreviewed := [id_ for id_, draft in named.items() if not (draft.reviewed or draft.doubts)]:
            self.warnings.append(f"These were not reviewed for ambiguity: {', '.join(unreviewed)}.")
        known = {trap.id for trap in self.lab.traps}
        trap_of = {id_: each.proposal.trap for id_, each in named.items() if each.proposal.trap in known}
        spare = self._spare([id_ for id_, draft in named.items() if not draft.doubts], trap_of)[::-1][:sealed]
        return [
            DraftedQuestion(
                question=draft.question.model_copy(
                    update={"id": id_, "trap": trap_of.get(id_), "sealed": id_ in spare}
                ),
                answer=", ".join(draft.lines) or None,
                doubts=tuple(draft.doubts),
            )
            for id_, draft in named.items()
        ]

    def _spare(self, ids: Sequence[str], trap_of: Mapping[str, str]) -> list[str]:
        """Those that may be sealed. Each trap keeps one question in the open."""
        unasked = {trap.id for trap in questions.unasked(self.lab)}
        first = {trap_of[id_]: id_ for id_ in reversed(ids) if trap_of.get(id_) in unasked}
        return [id_ for id_ in ids if id_ not in first.values()]

    def _brief(self, count: int, transcripts: Sequence[Imported], traps: Sequence[Known]) -> str:
        """No sealed question is in it."""
        config, unasked = self.lab.config, questions.unasked(self.lab)
        known = "\n".join(dict.fromkeys(f"- {_described(trap, config.tool, unasked)}" for trap in traps))
        return self.about + prompts.DRAFT.format(
            count=count,
            steps=self._steps,
            asked="\n".join(q.question for q in (*self.lab.bank, *questions.waiting(config)) if not q.sealed),
            transcripts="\n\n".join(_told(each, config.tool) for each in transcripts),
            traps=prompts.TRAPS.format(traps=clip(known, 20_000)) if traps else "",
            aim=prompts.AIM_HARDER if traps else prompts.AIM,
            tasks="" if config.kind == "read-only" or config.refuses_writes else prompts.TASKS,
        )

    def _propose(self, prompt: str, count: int, harder: bool) -> list[str]:
        """Take in the model's drafts, and try each. Returns what was wrong with the reply as a whole."""
        try:
            proposals = self._ask(prompt, _Proposals).questions
        except ask.UnusableReply as error:
            return [str(error)]
        asked, _ = questions.known(self.lab)
        for each in proposals:
            others = {draft.proposal.question for id_, draft in self.drafts.items() if id_ != each.id}
            old = self.drafts.get(each.id)
            has_place = bool(old.doubts) if old else len(self.drafts) < count
            if has_place and each.question not in {*asked, *others, ""}:
                self.drafts[each.id] = self._tried(each, harder)
        return []

    def _tried(self, proposal: _Proposal, harder: bool) -> _Draft:
        draft = _Draft(proposal)
        question = draft.question
        if not (proposal.solution if proposal.check else proposal.reference):
            draft.doubts.append("It needs a `reference`, or a `solution` with a `check`.")
        elif proposal.check:
            with self.lab.bench(self.lab.base) as bench:
                draft.doubts += references.try_task(proposal.solution, question, bench)
        else:
            with self.lab.bench(self.lab.base) as bench:
                draft.lines, draft.doubts = references.try_draft(question, _claimed(proposal), bench)
        options = re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", proposal.question)
        if named := [each for each in options if re.search(rf"(?<![\w-]){each}(?![\w-])", self.help)]:
            draft.doubts.append(f"The question names the tool's own option {named[0]}.")
        if harder and not draft.doubts and not (proposal.start and self._other_result(draft, proposal.start)):
            draft.doubts.append("Its `start` gives the right result or none, so no trap is shown.")
        draft.doubts += [proposal.doubt] * bool(proposal.doubt)
        return draft

    def _other_result(self, draft: _Draft, command: str) -> str | None:
        with self.lab.bench(self.lab.base) as bench:
            return references.other_result(command, draft.question, draft.lines, bench)

    def _review(self) -> None:
        """A second conversation looks for other readings. One counts only if its command shows it."""
        new = {id_: draft for id_, draft in self.drafts.items() if not (draft.reviewed or draft.doubts)}
        if not new:
            return
        shown = "\n".join(draft.shown for draft in new.values())
        try:
            review = self._ask(self.about + prompts.REVIEW.format(drafts=shown, steps=self._steps), _Review)
        except ask.UnusableReply:
            return
        for draft in new.values():
            draft.reviewed = True
        for doubt in review.doubts:
            if doubt.id in new and (other := self._other_result(new[doubt.id], doubt.command)):
                new[doubt.id].doubts.append(f"It may be ambiguous. {doubt.why} `{doubt.command}` {other}.")

    def _repair(self, faults: list[str], count: int) -> str:
        """What to add to the brief so that the faults get fixed. Empty if too few are worth it."""
        doubted = {id_: draft for id_, draft in self.drafts.items() if draft.doubts}
        faults = [*faults, *(f"{id_}: {doubt}" for id_, draft in doubted.items() for doubt in draft.doubts)]
        if not faults or len(self.drafts) - len(doubted) >= ENOUGH * count:
            return ""
        return prompts.REPAIR.format(
            drafts="\n".join(draft.shown for draft in doubted.values()),
            faults="\n".join(clip(fault, 1500) for fault in faults),
            sound="\n".join(
                f"{id_}: {d.proposal.question}" for id_, d in self.drafts.items() if not d.doubts
            ),
            count=count,
        )

    @property
    def _steps(self) -> int:
        return ask.STEPS if self.requests_left is None else min(ask.STEPS, self.requests_left - 1)

    def _ask(self, prompt: str, kind: type[T]) -> T:
        """One conversation, with a shell on a fresh copy of the data."""
        if self._steps < 0:
            raise _Spent
        with self.lab.bench(self.lab.base) as bench:
            answer = consulting.consult(bench, "drafter", prompt, steps=self._steps)
        if self.requests_left is not None:
            self.requests_left -= answer.requests
        return answer.parsed(kind)


def _claimed(proposal: _Proposal) -> str:
    answer = proposal.answer
    return ", ".join(answer) if isinstance(answer, list) else str(answer)


def _described(trap: Known, tool: Tool, unasked: Sequence[Trap]) -> str:
    if isinstance(trap, str):
        return trap
    if isinstance(trap, Trap):
        example = f"For {trap.question!r}, `{trap.call}` is wrong, and `{trap.witness}` is right."
        return f"{trap.id}{'' if trap in unasked else ' (asked)'}: {trap.why} {example}"
    seen = f"`{tool.line(trap.argv)}` is {trap.label.name}: {trap.label.evidence}"
    witness = trap.label.witness
    return f"{seen} `{tool.line(witness.argv)}` shows it: {witness.shows}" if witness else seen


def _told(transcript: Imported, tool: Tool) -> str:
    calls = [f"$ {tool.line(call.argv)}  # {call.label.shown}" for call in transcript.calls[:10]]
    return clip("\n".join([transcript.question or "", *calls]), 2000)
