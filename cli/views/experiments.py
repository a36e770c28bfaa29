"""How baselines and experiments look at a terminal."""

from collections.abc import Sequence

from rich.console import RenderableType
from rich.text import Text

from tooltrial.cli.text import duration, money, table, text, word
from tooltrial.cli.views import checks
from tooltrial.cli.views.base import View, notes, view
from tooltrial.cli.views.labels import investigated
from tooltrial.model.arm import SCRIPTED
from tooltrial.model.attempt import Summary
from tooltrial.model.experiment import Effect
from tooltrial.model.label import CLEAN, UNCHECKED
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
from tooltrial.reports import text as words

MOST_CHANGES = 12
"""Changed calls that a verdict lists."""


def _agent(setting: Setting) -> str:
    return " ".join(filter(None, (setting.kind, setting.model)))


def _effect(effect: Effect) -> str:
    return f"{words.interval(effect)}: the share of pairs won less the share lost, with its bounds"


@view.register
def baseline(result: Baseline) -> View:
    counts = words.shown_labels(result.labels, result.unchecked)
    failures = {label: count for label, count in counts.items() if label not in (CLEAN, UNCHECKED)}
    most = max(failures.values(), default=1)
    bars = {label: text("█" * -(-12 * count // most), "cyan") for label, count in failures.items()}
    rows = [(label, count, bars.get(label), words.MEANINGS.get(label)) for label, count in counts.items()]
    title = f"Baseline: {result.attempts} attempts on {result.commit[:8]}, {_agent(result.setting)} agent"
    yield table(("Label", "Count", "", "Meaning"), rows, title)
    answers = ", ".join(f"{count} {name}" for name, count in result.answers.items() if count)
    yield text(f"Answers: {answers or 'none'}.")
    yield from map(text, words.baseline_notes(result))
    if (recovery := result.recovery) and recovery.graded:
        extra = f"{recovery.extra_calls:.1f} more calls and {recovery.extra_tokens:,.0f} more tokens"
        yield text(
            f"Recovery: {recovery.recovered} of {recovery.graded} attempts that met a failure, after {extra}."
        )
    if result.score is not None:
        yield text(f"Score: {result.score:.0f} of 100.")
    yield from investigated(result.investigation)
    if result.link:
        yield text(f"This run made {result.attempts_spent} attempts: {money(result.cost)}.")
    yield from notes(result.setting, result.warnings)


@view.register
def comparison(result: Comparison) -> View:
    yield from _verdict(result)
    yield from _changes(result, MOST_CHANGES)
    yield from _cautions(result)


def _verdict(result: Comparison) -> View:
    rows: list[tuple[str, object]] = [
        ("Verdict", Text.assemble(word(result.verdict), "  ", text(result.reason))),
        ("Benefit", Text.assemble(word(result.benefit), "  ", text(result.benefit_reason))),
    ]
    if result.pairs:
        rows.append(("  answers", f"The share that is right changes by {words.points(result.answers)}."))
        rows += [(f"  {each.unit}", words.saving(each)) for each in result.savings[1:]]
        rows += [
            ("Target", f"{result.before} to {result.after} in {result.pairs} fresh {result.method}"),
            ("  effect", _effect(result.effect)),
        ]
    if result.carried_to:
        rows.append(("Base", words.carried(result)))
    if result.plan:
        rows.append(("Route", result.plan))
    if replay := result.replay:
        rows += checks.summary(replay)
    if more := result.more:
        price = f"About {more.pairs} more pair{'s' * (more.pairs != 1)} ({money(more.cost)}), if it works."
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
    now = f" This run made {result.attempts_spent}." * (result.attempts_spent != result.attempts)
    rows.append(("Spent", words.attempts_of(result) + now))
    yield table((), rows, f"Experiment {result.id}: {result.branch} for {result.target}")


def _changes(result: Comparison, most: int | None = None) -> View:
    if result.replay:
        yield from checks.changes(result.replay, result.program, most, f"`tooltrial show {result.id}`")


def _cautions(result: Comparison) -> View:
    yield from notes(result.setting, result.warnings)
    if result.scripted:
        yield text(SCRIPTED, "dim")


def experiments(results: Sequence[Comparison]) -> RenderableType:
    """One row for each experiment."""
    several = len({result.setting.agent for result in results}) > 1
    rows = [
        (r.id, r.branch, r.target, word(r.verdict), word(r.benefit), r.pairs)
        + (f"{r.before} to {r.after}" if r.pairs else "",)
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
        failures = ", ".join(f"{count} {label}" for label, count in attempt.labels.items() if label != CLEAN)
        return f"attempt-{attempt.id}: {words.grade(attempt)}; {failures or 'no failure'}"

    yield from (*_verdict(result), *_changes(result), *_cautions(result))
    if result.paper:
        yield text(f"The paper's count: {words.paper_figure(result)}", "dim")
    outcomes = [(words.OUTCOMES[s], f"{e:.2f}") for s, e in zip(result.signs, result.evidence, strict=True)]
    outcomes += [("for the benefit", "")] * (len(result.benefit_evidence) - result.pairs)
    outcomes += [("not counted", "")] * len(result.schedule)
    rows = [
        (pair.index + 1, pair.control.question, side(pair.before), side(pair.after), *outcome)
        for pair, outcome in zip(result.schedule, outcomes, strict=False)
    ]
    if rows:
        yield table(("Pair", "Question", "Control", "Candidate", "Outcome", "Evidence"), rows)
    for line in result.diff.splitlines():
        yield text(line, {"+": "green", "-": "red"}.get(line[:1], ""))


@view.register
def dry_run(result: DryRun) -> View:
    rows = [(part.what, part.plan, ", ".join(part.questions)) for part in result.parts]
    spent = "nothing was spent" if result.spent == 0 else f"only the review was paid, {money(result.spent)}"
    yield table(("What", "Plan", "Questions"), rows, f"Dry run: {spent}")
    for part in result.parts:
        if part.replay:
            yield table((), checks.summary(part.replay), part.what)
            yield from checks.changes(part.replay, "", checks.MOST, "`--format json`")
    if result.most_attempts:
        time = duration(result.seconds)
        yield text(f"Expect {result.attempts} attempts ({time}), and at most {result.most_attempts}.")
    if (cost := result.cost_range) is None:
        yield text("The cost is unknown. To see it, give the model a `price`.")
    else:
        yield text(f"Cost: {cost}" + (f", going by {cost.basis}." if cost.basis else "."))


@view.register
def validated(result: Validated) -> View:
    rows: list[tuple[str, object]] = [
        ("Ready to merge", text(result.branch, "bold green") if result.ready else text("no", "bold red")),
        ("Reason", result.reason),
        ("Merged", ", ".join(result.merged)),
        *((f"  {t.trap}", f"{t.outcome}, by its test") for fix in result.fixes for t in fix.traps),
        *(("Left out", f"{branch}. {why}") for branch, why in result.left_out.items()),
    ]
    yield table((), rows, "Validation")
    if readiness := result.readiness:
        tallies = [
            (
                name,
                t.pairs,
                f"{t.right_before} to {t.right_after}",
                words.points(t.answers),
                f"{t.failures_before} to {t.failures_after}",
            )
            for name, t in (("open", readiness.open), ("sealed", readiness.sealed))
            if t.pairs
        ]
        yield table(("Questions", "Pairs", "Right answers", "Their change", "Failures"), tallies)
        yield text(f"Failures are {words.FAILURES}.", "dim")
        yield Text.assemble("Benefit  ", word(readiness.benefit))
        yield from (text(f"A right answer took {words.saving(each)}") for each in readiness.savings)
        yield from map(text, words.readiness_notes(readiness))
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
    for compared in result.versus:
        yield from view(compared)
    spend = result.spend
    cost = (
        f"${spend.known_cost:,.2f} and {spend.unpriced} replies of unknown price"
        if spend.unpriced
        else money(spend.cost)
    )
    yield text(f"Spent in all: {spend.attempts} attempts, {cost}.")
    if spend.unanswered:
        yield text(f"Of the requests, {spend.unanswered} had no reply, and count like the one before.", "dim")
    if result.stale:
        yield text(f"Another evaluator judged {result.stale} attempts. Run `tooltrial regrade`.", "yellow")
    if result.interrupted:
        yield text(
            f"A run of `{result.interrupted.command}` was interrupted. Run `tooltrial resume`.", "yellow"
        )


@view.register
def regraded(result: Regraded) -> View:
    if result.moves:
        rows = [
            (
                m.what,
                m.id if m.what == "verdict" else f"attempt-{m.id}",
                None if m.call is None else m.call + 1,
                m.before,
                m.after,
            )
            for m in result.moves
        ]
        yield table(("What", "ID", "Call", "Before", "After"), rows)
    why = (
        f"{words.count(len(result.moves), 'thing')} moved"
        if result.attempts
        else "their labels hold as they are"
    )
    yield text(f"Regraded {words.count(result.attempts, 'attempt')}: {why}.")
    yield from (text(warning, "yellow") for warning in result.warnings)
