"""Drafted questions, which wait in a file until the user accepts them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tooltrial.drafting import files
from tooltrial.evaluator import references
from tooltrial.experiments.lab import Lab
from tooltrial.model.config import Config
from tooltrial.model.errors import TooltrialError
from tooltrial.model.imported import Imported
from tooltrial.model.question import Question
from tooltrial.model.setup import Accepted, DraftedQuestion
from tooltrial.model.trap import Trap
from tooltrial.system.bank import extended, load_bank, parse_bank
from tooltrial.system.files import read_text

DOUBT = "Doubt: "
"""Opens each doubt in a draft's notes. The user who deletes it has settled the doubt."""


def waiting_file(config: Config) -> Path:
    """In the state folder, which neither git nor an agent sees."""
    return config.state / "drafts.yaml"


def waiting(config: Config) -> tuple[Question, ...]:
    return load_bank(path) if (path := waiting_file(config)).exists() else ()


def from_transcripts(lab: Lab, transcripts: Sequence[Imported]) -> Iterator[DraftedQuestion]:
    """Each prompt that led to a call of the tool. Its answer was the agent's, so it grades nothing."""
    asked, ids = known(lab)
    for each in transcripts:
        if each.calls and (text := (each.question or "").strip()) and text not in asked:
            asked.add(text)
            question = Question(
                id=free_id("-".join(text.split()[:5]), ids),
                question=text,
                starts=(lab.config.tool.line(each.calls[0].argv),),
                notes=f"From {Path(each.source).name}. It is ungraded until you add `expect` or `reference`.",
            )
            yield DraftedQuestion(question=question)


def unasked(lab: Lab) -> list[Trap]:
    """The traps that no question holds."""
    asked = {question.trap for question in (*lab.questions.values(), *waiting(lab.config))}
    return [trap for trap in lab.traps if trap.id not in asked]


def from_traps(lab: Lab) -> Iterator[DraftedQuestion]:
    """Each trap whose test can grade an agent as it is: by the data that is left, whatever was printed."""
    asked, ids = known(lab)
    with lab.bench(lab.base) as bench:
        for trap in (trap for trap in unasked(lab) if not trap.setup and trap.question not in asked):
            question = Question(
                id="draft",
                question=trap.question,
                check=trap.test,
                trap=trap.id,
                starts=(trap.call,),
                notes=f"{trap.why} One way to do it: {trap.witness}",
            )
            if references.tells_apart(trap.test, trap.witness, trap.call, bench):
                asked.add(trap.question)
                yield DraftedQuestion(question=question.model_copy(update={"id": free_id(trap.id, ids)}))


def save(config: Config, questions: Sequence[Question]) -> None:
    files.replace(waiting_file(config), extended("", waiting_file(config), questions))


def accept(lab: Lab, ids: Sequence[str]) -> Accepted:
    """Move drafts to the bank. With no ids, all but those in doubt."""
    drafts = {question.id: question for question in waiting(lab.config)}
    if not drafts:
        raise TooltrialError("No question is waiting. Draft some with `tooltrial draft`.")
    if unknown := [id_ for id_ in ids if id_ not in drafts]:
        raise TooltrialError(
            f"There is no drafted question {unknown[0]!r}. Choose from: {', '.join(drafts)}."
        )
    chosen = [q for q in drafts.values() if (q.id in ids if ids else DOUBT not in (q.notes or ""))]
    bank = lab.config.folder / lab.config.questions
    text = extended(read_text(bank), bank, chosen)
    try:
        parse_bank(text, bank)
    except TooltrialError as error:
        raise TooltrialError(
            f"The drafts cannot be added: {error} Or copy them from {waiting_file(lab.config)} by hand."
        ) from None
    files.replace(bank, text)
    save(lab.config, left := [question for question in drafts.values() if question not in chosen])
    return Accepted(file=str(bank), accepted=tuple(q.id for q in chosen), waiting=tuple(q.id for q in left))


def known(lab: Lab) -> tuple[set[str], set[str]]:
    """The texts and the ids of the questions that there are."""
    questions = (*lab.questions.values(), *waiting(lab.config))
    return {question.question for question in questions}, {question.id for question in questions}


def free_id(name: str, ids: set[str]) -> str:
    """An id that is not taken, and then is."""
    stem = "-".join(re.findall(r"\w+", name.lower()))[:40] or "question"
    ids.add(id_ := next(n for n in (stem, *(f"{stem}-{i + 2}" for i in range(len(ids)))) if n not in ids))
    return id_
