"""How an attempt, and a list of attempts, look at a terminal."""

import itertools

from rich.padding import Padding
from rich.text import Text

from tooltrial.cli.text import duration, money, table, text, word
from tooltrial.cli.views.base import SIMULATED, View, view
from tooltrial.model.call import Call
from tooltrial.model.listing import AttemptDetail, AttemptList
from tooltrial.reports import text as words
from tooltrial.reports import traces


@view.register
def attempts(result: AttemptList) -> View:
    rows = [
        (
            f"attempt-{row.id}",
            row.question,
            row.side,
            word(row.grade),
            ", ".join(f"{number} {label}" for label, number in row.labels.items()),
            money(row.cost),
        )
        for row in result.attempts
    ]
    if not rows:
        yield text("No attempt matches.")
        return
    yield table(("ID", "Question", "Side", "Grade", "Calls", "Cost"), rows)
    rest = f" Add --limit {result.total} for all." * (result.shown < result.total)
    yield text(f"{result.shown:,} of {result.total:,}.{rest} To read one: `tooltrial show {rows[0][0]}`")


@view.register
def attempt(result: AttemptDetail) -> View:
    transcript = result.transcript
    yield text(f"Attempt {result.id}: {result.question} on {result.commit[:8]}", "bold")
    yield from map(text, filter(None, [result.asked]))
    numbers = itertools.count(1)
    for turn in traces.whole(result, result.program):
        thought = "This call was made for the agent." if turn.given else turn.step.thought
        yield text(f"\n{thought}".rstrip(), "italic")
        yield text(f"$ {turn.step.command}", "bold")
        yield text(turn.step.output.rstrip() or "(no output)")
        if turn.step.exit_code:
            yield text(f"(exit code {turn.step.exit_code})", "dim")
        for call in turn.calls:
            judged = _judged(next(numbers), call, turn.step.command, result.program)
            yield Padding(judged, (0, 0, 0, 2), expand=False)
    rows = {
        "Last message": transcript.final,
        "Answer": Text.assemble(text(result.answer or "none"), "  ", word(words.grade(result.summary))),
        "Grading": result.grade_evidence,
        "Ending": words.ending(transcript),
        "Spent": f"{transcript.usage.total:,} tokens, {money(transcript.cost)}, {duration(result.seconds)}",
    }
    yield text("")
    yield table((), [(name, said) for name, said in rows.items() if said])
    if result.calls:
        yield text(f"To correct a label: `tooltrial label attempt-{result.id} NUMBER LABEL`", "dim")
    if transcript.model == "simulated":
        yield text(SIMULATED, "dim")


def _judged(number: int, call: Call, typed: str, program: str) -> Text:
    label, line = call.label, words.line(program, call.argv)
    about = " ".join(filter(None, (f"`{line}`" * (line != typed), label.evidence)))
    lines = [Text.assemble(f"[{number}] ", text(label.shown, "bold cyan"), "  ", text(about))]
    if label.witness:
        lines.append(text(f"Witness {words.witness(label, program)}"))
    notes = (*words.call_notes(call), *label.checks, *(words.probe(each, program) for each in label.probes))
    return Text("\n").join([*lines, *(text(note, "dim") for note in notes)])
