"""How the gate and the replay look at a terminal."""

from rich.padding import Padding
from rich.text import Text

from tooltrial.cli.text import money, table, text, word
from tooltrial.cli.views.base import View, view
from tooltrial.model.checked import Checked
from tooltrial.model.replay import KINDS, Replay
from tooltrial.reports import text as words

MOST = 100
"""Changes that are allowed. All others are always listed."""
LINES = 15


@view.register
def checked(result: Checked) -> View:
    rows: list[tuple[str, object]] = [("Result", word("rejected" if result.faults else "pass"))]
    if replay := result.replay:
        yield from changes(replay, "", MOST, "`--format json`")
        rows += summary(replay)
    else:
        rows.append(("Gate", result.faults or "Its committed files are the base's, so nothing was run."))
    rows += [("Review", money(result.cost))] * (result.cost != 0)
    yield table((), rows, f"Check: {result.ref} ({result.commit[:8]}) against {result.base[:8]}")


def summary(replay: Replay) -> list[tuple[str, object]]:
    rows: list[tuple[str, object]] = [("Replay", words.replayed(replay)), *words.replay_notes(replay)]
    return rows + [("Tests print", replay.tests.output)] if replay.tests and replay.tests.broken else rows


def changes(replay: Replay, program: str, most: int | None, rest: str) -> View:
    """With `most`, each is kept short. `rest` is what shows those past it."""
    every, shown_by = replay.distinct, replay.shown_by
    shown = [change for at, change in enumerate(every) if not most or at < most or not change.allowed]
    for change in shown:
        moved = f", {change.before} to {change.after}" * (change.before != change.after)
        kind = change.kind if change.allowed else "NOT ALLOWED"
        subject = text(
            f"{'$ ' * bool(change.argv)}{change.subject or words.line(program, change.argv)}", "bold"
        )
        about = text(
            f"  {kind}: {', '.join(change.parts)}{moved}  {change.id}", "dim" if change.allowed else "red"
        )
        yield Text.assemble(subject, about)
        if (change.was or change.now) and (change.in_behaviour or not most):
            rows = [("why", change.why or KINDS[change.kind])]
            rows += [(n, _short(getattr(change, n), most)) for n in ("was", "now")]
            if (first := shown_by[change.id]) != change.id:
                rows = [("same as", first)]
            yield Padding(table((), rows), (0, 0, 0, 2), expand=False)
    if len(every) > len(shown):
        yield text(f"And {len(every) - len(shown):,} more: {rest} has them all.")


def _short(said: str, most: int | None) -> str:
    lines = said.split("\n")
    return "\n".join((*lines[:LINES], "  …")) if most and lines[LINES:] else said
