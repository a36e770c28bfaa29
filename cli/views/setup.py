"""How a new study, its drafts and its checkup look at a terminal."""

from tooltrial.cli.text import money, table, text, word
from tooltrial.cli.views.base import View, view
from tooltrial.model.setup import Accepted, Checkup, Drafted, Refreshed, Started


@view.register
def started(result: Started) -> View:
    rows = {
        "Build": result.build or "none",
        "Run": result.run,
        "Skill": result.skill or "none yet",
        "Agent": result.agent,
        "Label rules": ", ".join(f"{count} {kind}" for kind, count in result.probes.items()) or "none",
    }
    yield table((), rows.items(), f"A study of {result.tool} in {result.folder}")
    if result.proposed_service:
        yield text("\nIt asks for a service. Once you accept, its reads are recorded and its writes refused:")
        yield text("\n".join(f"  {line}" for line in result.proposed_service), "yellow")
    elif result.proposed_read_only:
        yield text("\nBy their help, these commands only read. None runs until you have accepted it:")
        yield text(f"  {', '.join(result.proposed_read_only)}", "yellow")
    if result.drafted:
        yield from drafted(result.drafted)
    yield text(f"\nNext: {result.next}", "bold")


@view.register
def drafted(result: Drafted) -> View:
    rows = [
        (
            q.id,
            q.question,
            q.reference or q.check,
            each.answer or ("a task" if q.check else "none"),
            text("\n".join(each.doubts), "yellow"),
        )
        for each in result.questions
        for q in [each.question]
    ]
    if rows:
        yield table(
            ("Id", "Question", "Reference or check", "Answer", "Doubts"),
            rows,
            f"Drafts ({money(result.cost)})",
        )
        yield text(f"Check each answer, edit {result.file} if need be, and run `tooltrial accept questions`.")
    yield from (text(warning, "yellow") for warning in result.warnings)


@view.register
def accepted(result: Accepted) -> View:
    yield text(f"Added to {result.file}: {', '.join(result.accepted) or 'nothing'}.")
    if result.waiting:
        yield text(f"Still waiting, to be accepted by name: {', '.join(result.waiting)}.", "yellow")


@view.register
def refreshed(result: Refreshed) -> View:
    moved = f"The old recording is in {result.old}. Run `tooltrial baseline` on the new data."
    yield text(moved if result.old else "The study has no recording of a service.")


@view.register
def checkup(result: Checkup) -> View:
    yield table(("Check", "Status", "Finding"), [(c.id, word(c.status), c.finding) for c in result.checks])
    if result.attempts_spent:
        yield text(f"One attempt: {money(result.cost)}.")
