"""How baselines, attempts and experiments look at a terminal."""

import shlex
from collections.abc import Sequence

from rich.console import RenderableType
from rich.text import Text

from tooltrial.cli.text import duration, money, table, text, word
from tooltrial.cli.views.base import SIMULATED, View, notes, view
from tooltrial.model.arm import SCRIPTED
from tooltrial.model.attempt import Attempt, Summary
from tooltrial.model.classified import Classified
from tooltrial.model.experiment import Effect
from tooltrial.model.label import Probe
from tooltrial.model.results import (
    Baseline,
    Comparison,
    Comparisons,
    Detail,
    DryRun,
    Regraded,
    Setting,
    Status,
    Validated,
)


def _agent(setting: Setting) -> str:
    return " ".join(filter(None, (setting.kind, setting.model)))


def _effect(effect: Effect) -> str:
    return f"{effect.size:+.2f} ({effect.level:.0%} interval {effect.low:+.2f} to {effect.high:+.2f})"


@view.register
def baseline(result: Baseline) -> View:
    failures = {label: count for label, count in result.labels.items() if label != "clean"}
    most = max(failures.values(), default=1)
    rows = [(label, count, text("█" * -(-30 * count // most), "cyan")) for label, count in failures.items()]
    title = f"Baseline: {result.attempts} attempts on {result.commit[:8]}, {_agent(result.setting)} agent"
    yield table(("Label", "Count", ""), [*rows, ("clean", result.labels.get("clean", 0), "")], title)
    answers = ", ".join(f"{count} {name}" for name, count in result.answers.items() if count)
    yield text(f"Answers: {answers or 'none'}.")
    if (recovery := result.recovery) and recovery.graded:
        extra = f"{recovery.extra_calls:.1f} more calls and {recovery.extra_tokens:,.0f} more tokens"
        yield text(
            f"Recovery: {recovery.recovered} of {recovery.graded} attempts that met a failure, after {extra}."
        )
    if result.score is not None:
        yield text(f"Score: {result.score:.0f} of 100.")
    if result.link:
        yield text(f"This run made {result.attempts_spent} attempts: {money(result.cost)}.")
    yield from notes(result.setting, result.warnings)


@view.register
def comparison(result: Comparison) -> View:
    rows: list[tuple[str, object]] = [
        ("Verdict", Text.assemble(word(result.verdict), "  ", text(result.reason))),
        ("Benefit", word(result.benefit)),
    ]
    if result.pairs:
        rows += [
            ("  answers", _effect(result.answers)),
            ("  effort", _effect(result.effort)),
            ("Target", f"{result.before} to {result.after} in {result.pairs} fresh {result.method}"),
            ("  effect", _effect(result.effect)),
        ]
    if paper := result.paper:
        figure = f"{paper.before} to {paper.after:.1f} over {paper.attempts} failing baseline attempts"
        rows.append(("Paper's figure", f"{figure} (it falls by chance alone)"))
    if result.plan:
        rows.append(("Route", result.plan))
    if replay := result.replay:
        moves = f"{len(replay.changes)} changed, {len(replay.moves)} of them in label"
        rows.append(("Replay", f"{replay.compared} of {replay.calls} calls compared: {moves}"))
    if more := result.more:
        price = f"About {more.pairs} more pairs ({money(more.cost)}), if it works."
        cap, needed = result.cap or 0, result.pairs + more.pairs
        within = result.stop == "unfinished" and needed <= cap
        flag = "" if within else f" with --max-pairs {max(needed, cap + 1)}"
        rows.append(("To settle it", f"{price} Run compare again{flag}."))
    if original := result.original:
        agreement = "they agree" if result.agrees else "they disagree"
        rows.append(
            (
                f"Experiment {result.replicates}",
                f"{original.verdict}, benefit {original.benefit}: {agreement}",
            )
        )
    rows += [(f"With {agent}", outcome) for agent, outcome in result.other_agents.items()]
    skill = {"prompt": "skill put in the prompt", "offered": "skill offered", "none": "no skill"}
    rows.append(("Agent", f"{_agent(result.setting)}, {skill[result.setting.skill]}"))
    rows.append(
        ("Spent", f"{result.attempts_spent} attempts now, {result.attempts} in all: {money(result.cost)}")
    )
    yield table((), rows, f"Experiment {result.id}: {result.branch} for {result.target}")
    yield from notes(result.setting, result.warnings)
    if result.scripted:
        yield text(SCRIPTED, "dim")


def experiments(results: Sequence[Comparison]) -> RenderableType:
    """One row for each experiment."""
    several = len({result.setting.agent for result in results}) > 1
    rows = [
        (r.id, r.branch, r.target, word(r.verdict), word(r.benefit), r.pairs, f"{r.before} to {r.after}")
        + (r.setting.agent,) * several
        for r in results
    ]
    return table(
        ("ID", "Branch", "Target", "Verdict", "Benefit", "Pairs", "Count", *["Agent"] * several), rows
    )


@view.register
def comparisons(result: Comparisons) -> View:
    for each in result.experiments:
        yield from (*comparison(each), text(""))
    yield experiments(result.experiments)


@view.register
def detail(result: Detail) -> View:
    def side(attempt: Summary | None) -> str:
        if attempt is None:
            return "not made yet"
        failures = ", ".join(
            f"{count} {label}" for label, count in attempt.labels.items() if label != "clean"
        )
        grade = attempt.grade if attempt.complete else "incomplete"
        return f"attempt-{attempt.id}: {grade}; {failures or 'clean'}"

    yield from comparison(result)
    outcomes = [
        (("tie", "won", "lost")[s], f"{e:.2f}") for s, e in zip(result.signs, result.evidence, strict=True)
    ]
    outcomes += [("not counted", "")] * len(result.schedule)
    rows = [
        (pair.index + 1, pair.control.question, side(pair.before), side(pair.after), *outcome)
        for pair, outcome in zip(result.schedule, outcomes, strict=False)
    ]
    if rows:
        yield table(("Pair", "Question", "Control", "Candidate", "Outcome", "Evidence"), rows)
    for line in result.diff.splitlines():
        yield text(line, {"+": "green", "-": "red"}.get(line[:1], ""))


def _probes(probes: Sequence[Probe]) -> str:
    return "".join(f"\n  {probe.kind}: {shlex.join(probe.argv)} -> {probe.result}" for probe in probes)


@view.register
def attempt(result: Attempt) -> View:
    transcript = result.transcript
    rows = [
        ("Answer", Text.assemble(text(result.answer or "none"), "  ", word(result.grade))),
        ("Grading", result.grade_evidence),
        ("Ending", f"{transcript.ending} {transcript.detail}"),
        ("Spent", f"{transcript.usage.total:,} tokens, {money(transcript.cost)}, {duration(result.seconds)}"),
    ]
    yield table((), rows, f"Attempt {result.id}: {result.question} on {result.commit[:8]}")
    calls = [
        (shlex.join(c.argv), c.exit_code, c.label.name, c.label.evidence + _probes(c.label.probes))
        for c in result.calls
    ]
    yield table(("Call", "Exit", "Label", "Evidence"), calls)
    if transcript.model == "simulated":
        yield text(SIMULATED, "dim")


@view.register
def classified(result: Classified) -> View:
    yield Text.assemble(word(result.label), "  ", text(result.evidence + _probes(result.probes)))


@view.register
def dry_run(result: DryRun) -> View:
    rows = [(part.what, part.plan, ", ".join(part.questions)) for part in result.parts]
    yield table(("What", "Plan", "Questions"), rows, "Dry run: nothing was spent")
    figures = f"{money(result.cost)}, {duration(result.seconds)}"
    yield text(f"Expect {result.attempts} attempts ({figures}), and at most {result.most_attempts}.")


@view.register
def validated(result: Validated) -> View:
    rows: list[tuple[str, object]] = [
        ("Ready to merge", text(result.branch, "bold green") if result.ready else text("no", "bold red")),
        ("Reason", result.reason),
        ("Merged", ", ".join(result.merged)),
        *(
            ("Left out", f"{branch} conflicts in {', '.join(paths)}")
            for branch, paths in result.conflicts.items()
        ),
    ]
    yield table((), rows, "Validation")
    if result.readiness:
        parts = {"open": result.readiness.open, "sealed": result.readiness.sealed}
        tallies = [
            (
                name,
                t.pairs,
                f"{t.right_before} to {t.right_after}",
                f"{t.failures_before} to {t.failures_after}",
            )
            for name, t in parts.items()
        ]
        yield table(("Questions", "Pairs", "Right answers", "A, C and D failures"), tallies)
    yield from notes(result.setting)


@view.register
def status(result: Status) -> View:
    if result.baseline:
        yield from baseline(result.baseline)
    else:
        yield text(f"{result.tool} has no baseline for its base, agent and data. Run `tooltrial baseline`.")
    if result.experiments:
        yield experiments(result.experiments)
    if result.validation:
        yield from validated(result.validation)
    spend = result.spend
    cost = (
        f"${spend.known_cost:,.2f} and {spend.unpriced} items of unknown price"
        if spend.unpriced
        else money(spend.cost)
    )
    yield text(f"Spent in all: {spend.attempts} attempts, {cost}.")
    if result.stale:
        yield text(f"Another evaluator judged {result.stale} attempts. Run `tooltrial regrade`.", "yellow")
    if result.interrupted:
        yield text(f"A {result.interrupted.command} run was interrupted. Run `tooltrial resume`.", "yellow")


@view.register
def regraded(result: Regraded) -> View:
    if result.moves:
        rows = [
            (m.what, m.id if m.what == "verdict" else f"attempt-{m.id}", m.call, m.before, m.after)
            for m in result.moves
        ]
        yield table(("What", "ID", "Call", "Before", "After"), rows)
    why = f"{len(result.moves)} things moved" if result.attempts else "all were judged by this evaluator"
    yield text(f"Regraded {result.attempts} attempts: {why}.")
