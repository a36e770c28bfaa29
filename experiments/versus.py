"""Comparing two ways to offer the tool, on the base, in pairs."""

from collections.abc import Sequence
from functools import reduce

from tooltrial.candidates.build import build
from tooltrial.evaluator.bench import Bench
from tooltrial.experiments.checkup import preflight
from tooltrial.experiments.lab import Lab
from tooltrial.model.base import digest
from tooltrial.model.config import CONFIG, NO_SKILL
from tooltrial.model.errors import TooltrialError
from tooltrial.model.experiment import Pair, Slot
from tooltrial.model.question import Question
from tooltrial.model.results import Versus
from tooltrial.router import benefit, signs
from tooltrial.router.evidence import effect
from tooltrial.router.loop import seed_of

PURPOSE = "versus"
ALPHA = 0.05


def check(lab: Lab, way: str) -> None:
    if way not in lab.config.ways:
        raise TooltrialError(
            f"There is no way {way!r}. Choose from: {', '.join(lab.config.ways)}; or describe it under "
            f"[versus.{way}] in {CONFIG}."
        )
    if way == NO_SKILL and lab.setting(lab.base).skill == "none":
        raise TooltrialError(f"{lab.config.tool.base} has no {lab.config.tool.skill}. Commit a skill first.")
    if lab.config.offering(way).tool == lab.config.tool:
        raise TooltrialError(f"[versus.{way}] changes nothing. Give the keys of [tool] that differ.")
    if not _questions(lab):
        raise TooltrialError("No question is graded, so neither way could win. Give each an `expect`.")
    with lab.bench(lab.base) as own:
        built = build(config := lab.config.offering(way), lab.export(lab.base))
        if complaint := preflight.fails_to_start(Bench(config, built, own.start, backend=own.backend)):
            raise TooltrialError(f"The way {way} does not start: {complaint}\nFix it in {CONFIG}.")


def slots(lab: Lab, way: str, repeats: int, seed: int) -> list[Slot]:
    """Pair by pair. The ways take turns to go first, so that neither has the warmer cache."""
    both = ((pair.control, pair.candidate) for pair in _pairs(lab, way, repeats, seed))
    return [slot for n, pair in enumerate(both) for slot in pair[:: -1 if n % 2 else 1]]


def result(lab: Lab, way: str) -> Versus:
    """From all of the stored pairs that still describe the base, the agent, the bank and the data."""
    made = {entry.key: entry for entry in lab.store.attempts.entries(PURPOSE) if entry.evaluator}
    repeats = max((int(key.split("/")[2]) + 1 for key in made), default=0)
    found = ((made.get(p.control.key), made.get(p.candidate.key)) for p in _pairs(lab, way, repeats, 0))
    entries = [(own, other) for own, other in found if own and other]
    results = [(own.summary, other.summary) for own, other in entries]
    own, other = [pair[0] for pair in results], [pair[1] for pair in results]
    name = "skill" if way == NO_SKILL else "mcp" if lab.config.tool.mcp else "cli"
    ways = ("base" if name == way else name, way)
    shown = (_better(list(zip(other, own, strict=True))), _better(results))
    return Versus(
        ways=ways,
        pairs=len(results),
        right=(sum(map(signs.right, own)), sum(map(signs.right, other))),
        bypassed=(sum(not each.calls for each in own), sum(not each.calls for each in other)),
        answers=effect([signs.by_answer(*pair) for pair in results], ALPHA),
        savings=benefit.savings(results, ALPHA),
        better=next((name for name, wins in zip(ways, shown, strict=True) if wins), None),
        setting=lab.setting(lab.base, [entry for pair in entries for entry in pair]),
    )


def _better(results: Sequence[signs.Result]) -> bool:
    """Whether the second of each pair does better. Either way may win, so each has half of the risk."""
    gains = (benefit.gain(*pair) for pair in results)
    return reduce(benefit.BenefitTest.after, gains, benefit.BenefitTest(on_answers=0.5)).shown(ALPHA / 2)


def _pairs(lab: Lab, way: str, repeats: int, seed: int) -> list[Pair]:
    other = lab.config.ways[way].model_dump(exclude_none=True)
    pairs: list[Pair] = []
    for repeat in range(repeats):
        for question in _questions(lab):
            key = f"{PURPOSE}/{digest(lab.fingerprint(lab.base, question), other)}/{repeat:04}"
            own = Slot(
                key=f"{key}/own",
                commit=lab.base,
                question=question.id,
                seed=seed_of(PURPOSE, seed, question.id, repeat),
            )
            candidate = own.model_copy(update={"key": f"{key}/other", "way": way})
            pairs.append(Pair(index=len(pairs), control=own, candidate=candidate))
    return pairs


def _questions(lab: Lab) -> list[Question]:
    """Those that both ways can get right or wrong."""
    return [question for question in lab.bank if question.graded and question.skill is None]
