"""Filling the bank: the traps' questions first, then a model's, or those of transcripts."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tooltrial.agents import ask
from tooltrial.drafting import drafter, questions
from tooltrial.experiments.checkup import preflight
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running import ledger
from tooltrial.experiments.running.lock import Report
from tooltrial.model.config import CONFIG
from tooltrial.model.errors import TooltrialError
from tooltrial.model.results import Limits, Progress
from tooltrial.model.setup import Drafted


def draft(
    lab: Lab,
    count: int,
    harder: Sequence[drafter.Known],
    transcripts: Iterable[str | Path],
    given: Limits,
    report: Report,
) -> Drafted:
    from tooltrial.transcripts import import_transcripts  # its parser is slow to import

    config, earlier = lab.config, questions.waiting(lab.config)
    aims = [*([harder] if isinstance(harder, str) else harder), *lab.traps * bool(questions.unasked(lab))]
    drafts = list(questions.from_traps(lab))
    questions.save(config, [*earlier, *(draft.question for draft in drafts)])
    left = max(count - len(drafts), sealed := count // drafter.SEALED)
    seen = import_transcripts(transcripts, config.tool.name, config.labels, programs=config.tool.programs)
    cost: float | None = 0
    warnings: list[str] = []
    why = "Run `tooltrial draft` again for more, with a model."
    if ask.assistant(config) and left:
        check(lab)
        report(Progress(title="Drafting questions"))
        writer = drafter.Drafter(lab, given.max_attempts)
        with ledger.run(lab, "draft", given) as account:
            drafts += writer.draft(left, sealed, seen, aims, given.seed)
        cost, warnings = account.spend().cost, writer.warnings
        why = "Run `tooltrial draft` again for more."
    elif seen:
        drafts += list(questions.from_transcripts(lab, seen))[:left]
        why = "The transcripts hold no more new prompts that led to a call of the tool."
    elif not drafts:
        raise TooltrialError(
            f"Drafting needs a model or transcripts. Add [model] or an agent to {CONFIG}, or name files."
        )
    questions.save(config, [*earlier, *(draft.question for draft in drafts)])
    if len(drafts) < count:
        warnings.append(f"There are {len(drafts)} drafts of {count}. {why}")
    return Drafted(
        file=str(questions.waiting_file(config)),
        questions=tuple(drafts),
        cost=cost,
        warnings=tuple(warnings),
    )


def check(lab: Lab) -> None:
    preflight.check_sandbox(lab.config)
    preflight.check_commands(lab.config)
