"""What is left for `improve` to do, as the study's files and results tell, and what each step may spend."""

from collections.abc import Iterator

from tooltrial.agents import ask
from tooltrial.drafting import bug_report, drafter, questions, rules
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.proposing import arm_results, fixing, survey
from tooltrial.experiments.running import estimates
from tooltrial.model.arm import Handled
from tooltrial.model.improved import Order
from tooltrial.model.results import Choices, Limits, Outlay, RunRecord

COMMAND = "improve"
BUDGET, QUESTIONS = 10.0, 10
SHARES = {"fixture": 0.1, "learn": 0.25, "reproduce": 0.25, "draft": 0.15, "doctor": 0.05, "baseline": 0.35}
"""The most of the whole that each early step may take. What they leave goes to the arms and `validate`."""
KEPT = 0.2
"""Of the whole, for `validate`, which also gets what the arms leave."""
PROPOSAL = 1.0
"""USD that a proposal is expected to cost."""


def unfinished(lab: Lab) -> RunRecord | None:
    """The last `improve`, if it has not ended and was for this agent."""
    last = next((run for run in reversed(lab.store.runs.all()) if run.command == COMMAND), None)
    return last if last and last.status != "finished" and last.arguments["agent"] == lab.agent_name else None


def continued(lab: Lab, order: Order, given: Limits) -> tuple[Order, Limits]:
    """Each choice as it is given, or else as the unfinished `improve` has it, or else its default."""
    earlier, run = unfinished(lab), lab.config.run
    before = earlier.limits if earlier else Limits(max_attempts=run.max_attempts)
    budget = given.budget or before.budget or min(run.budget or BUDGET, BUDGET)
    chosen = earlier.arguments["arguments"] if earlier else {}
    order = Order(**chosen | order.model_dump(exclude_defaults=True))
    return order, Limits(
        seed=order.seed, budget=budget, max_attempts=given.max_attempts or before.max_attempts
    )


def steps(lab: Lab, order: Order) -> list[str]:
    config, has_model = lab.config, ask.assistant(lab.config) is not None
    learnt = rules.waiting(config) or (lab.traps and any(r.command == "learn" for r in lab.store.runs.all()))
    learns = has_model and not (order.report or learnt or config.investigator.enabled is False)
    reproduces = order.report and not bug_report.traps(lab, order.report)
    by_traps = (lab.traps or learns or reproduces) and not config.tool.installed and order.arms == ("E",)
    measured = {entry.question for entry in lab.baseline_entries()}
    tool = config.tool
    has_no_data = config.kind == "read-only" and not (tool.read_only or tool.pass_env or config.service)
    left = {
        "fixture": has_model and has_no_data,
        "learn": learns,
        "reproduce": reproduces,
        "draft": has_model and (learns or reproduces or to_draft(lab, order)),
        "doctor": not (measured or lab.store.notes.of(Handled)),
        "baseline": not by_traps and not (lab.bank and measured >= {question.id for question in lab.bank}),
    }
    return [*(step for step in left if left[step]), "arms", "validate"]


def to_draft(lab: Lab, order: Order) -> int:
    """A question for each new trap that has none, and a third as many again, which are sealed."""
    begun = {each.trap for each in lab.store.notes.values(Handled)}
    new = sum(trap.id not in begun for trap in questions.unasked(lab))
    if not new:
        return 0 if lab.bank or questions.waiting(lab.config) else order.questions or QUESTIONS
    return order.questions or max(new + new // (drafter.SEALED - 1), drafter.SEALED)


def for_arms(lab: Lab, left: Limits, whole: float) -> Limits:
    """All that is left, less what a validation is expected to take."""
    assert left.budget
    attempts = left.max_attempts and left.max_attempts - min(2 * len(lab.questions), left.max_attempts // 2)
    return left.model_copy(
        update={"budget": left.budget - min(KEPT * whole, left.budget / 2), "max_attempts": attempts}
    )


def candidates(lab: Lab, left: Limits, arms: int) -> int | None:
    """How many candidates each arm can take to a verdict. Few and finished beats many and unfinished."""
    for target in list(survey.survey(lab, lab.config.arms, left.seed).targets)[:1]:
        for each in range(lab.config.arms.candidates or 3, 0, -1):
            price, count = survey.estimate(lab, target, each * arms, Choices()).expected, each * arms
            usd, attempts = count * (price.cost + PROPOSAL) if price.cost else 0, count * price.attempts
            if each == 1 or (usd <= (left.budget or usd) and attempts <= (left.max_attempts or attempts)):
                return each
    return None


def described(lab: Lab, order: Order, budget: float) -> Iterator[Outlay]:
    """Until traps are known, their number is taken to be that of the questions."""
    left = steps(lab, order)
    traps = QUESTIONS if "learn" in left else len(fixing.waiting(lab)) or int("reproduce" in left)
    asked = 2 * (len(lab.questions) or QUESTIONS)
    talk = estimates.conversation_cost(lab, "drafter")
    costs = {
        "doctor": estimates.attempt_cost(lab),
        "baseline": estimates.attempts_cost(lab, asked // 2, asked // 2),
        "arms": arm_results.proposing_cost(lab, traps, len(set(order.arms) - {"E"})),
        "validate": estimates.attempts_cost(lab, asked, 2 * asked),
    }
    words = {"arms": f"what is left, less ${KEPT * budget:,.2f}", "validate": "the rest"}
    for step in left:
        most, cost = SHARES.get(step, 1) * budget, costs.get(step, talk)
        plan = words.get(step) or f"at most ${most:,.2f}"
        yield Outlay(what=step, plan=plan, cost=cost and cost.within(most))
