"""Putting a study's calls before the investigator, each distinct one once, and storing its judgements."""

import functools
import math
import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress

from tooltrial.agents import ask
from tooltrial.evaluator import shim, traps
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.investigator import Investigator, Shown
from tooltrial.evaluator.judgements import is_open
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.labelling import regrade
from tooltrial.model.attempt import Attempt
from tooltrial.model.call import Call, asks_for_help
from tooltrial.model.errors import OverBudget
from tooltrial.model.investigation import CallKey, Investigation, Judgement
from tooltrial.model.label import Label
from tooltrial.model.results import Entry
from tooltrial.model.trap import Trap

BATCH = 40
"""The most calls in one conversation."""


def explore(lab: Lab, about: str = "") -> Investigation:
    """Have the model look for traps, or for those in a user's report `about` one. Nothing is stored."""
    with lab.bench(lab.base) as base:
        investigator = Investigator(base, lab.traps)
        try:
            investigator.explore([each.question for each in lab.bank[:30]], about)
        except ask.UnusableReply as error:
            return investigator.result(str(error))
        return investigator.result()


def settle(lab: Lab, run: int, entries: Sequence[Entry]) -> None:
    """Give attempts the labels that hold. One with a call that the model could not see stays pending."""
    attempts = lab.store.attempts.load([entry.id for entry in entries])
    proofs = len(lab.judgements.proofs)
    _judge_stored(lab, run, attempts, lab.investigates)
    regrade.relabel(lab, run, entries, functools.partial(_unjudged, lab))
    if len(lab.judgements.proofs) > proofs:  # the same call may stand in any attempt, on either side
        entries = [entry for entry in lab.store.attempts.entries() if entry.evaluator]
        _judge_stored(lab, run, lab.store.attempts.load([entry.id for entry in entries]), asks=False)
        regrade.rejudged(lab, {move.id for move in regrade.relabel(lab, run, entries)})


def judge(lab: Lab, run: int | None, base: Bench, calls: Sequence[Shown], asks: bool) -> Investigation:
    """Judge calls by the traps' tests, and if it `asks`, the rest by the model. Only a run stores them."""
    investigator, warnings = Investigator(base, lab.traps), []
    distinct = {CallKey.of(each.call, each.question): each for each in calls}

    def keep(key: CallKey, label: Label) -> None:
        lab.judgements.add(judgement := Judgement(key=key, label=label))
        if run:
            lab.store.notes.add(run, judgement)

    try:
        for key, each in distinct.items():
            silent, tests = lab.judgements.is_silent(key), _tests(lab, key, each.call, each.question)
            found = (investigator.retest(trap, each, silent) for trap in tests)
            if label := next(filter(None, found), None):
                keep(key, label)
        # An order that owes nothing to the side, the attempt or a file's lines.
        keys = [key for key in distinct if asks and lab.judgements.of(key) is None]
        keys.sort(key=lambda key: (distinct[key].question, key.situation, key.outcome, key.message))
        size = math.ceil(len(keys) / math.ceil(len(keys) / BATCH)) if keys else 1
        for batch in (keys[start : start + size] for start in range(0, len(keys), size)):
            for key, label in zip(batch, _examined(investigator, [distinct[k] for k in batch]), strict=True):
                keep(key, label)
    except (OverBudget, ask.UnusableReply) as error:
        warnings.append(f"The investigator left some calls unjudged. {error}")
    finally:
        result = investigator.result(*warnings)
        sealed = {question.question for question in lab.questions.values() if question.sealed}
        result = result.model_copy(
            update={"traps": tuple(t for t in result.traps if t.question not in sealed)}
        )
        if run and (result.requests or warnings):
            lab.store.notes.add(run, result)
            lab.adopt(result.traps)
    return result


def shown(calls: Sequence[Call], number: int, question: str, bench: Bench) -> Shown:
    """One of an attempt's calls, as the investigator gets it."""
    writes = (call for call in calls[:number] if call.before != call.after)
    setup = "\n".join(traps.as_typed(call, bench.config.tool) for call in writes)
    return Shown(calls[number], question, setup, bench)


def judgeable(lab: Lab, calls: Sequence[Call]) -> Iterator[int]:
    """The calls whose whole outcome we have, and about which the rules leave something to settle."""
    config, tool = lab.config, lab.config.tool
    for number, call in enumerate(calls):
        if config.backend and not shim.read_only(call.argv, tool.read_only, tool.global_options):
            return  # the backend is gone, with what this call wrote
        label, ended = call.label, call.exit_code is not None and call.exit_code >= 0
        partial = call.refused or call.writes or call.cut or call.closed
        whole = ended and call.before and call.after and not partial
        answers = call.exit_code and label.name not in ("A", "B", "F")  # as `grep` does with exit 1
        guided = label.name in ("B", "F") and label.witness and not is_open(label)
        settled = answers or guided or label.name in ("D", "E")
        if whole and not settled and not asks_for_help(call.argv, suite=bool(tool.programs)):
            yield number


def _judge_stored(lab: Lab, run: int, attempts: Sequence[Attempt], asks: bool) -> None:
    """A bench is made only for a build that has a call to judge."""
    with ExitStack() as stack:
        bench = functools.cache(lambda commit: stack.enter_context(lab.bench(commit)))
        has, calls = functools.cache(lab.repository.has), []
        for attempt in (
            attempt for attempt in attempts if attempt.question in lab.questions and not attempt.way
        ):
            question = lab.questions[attempt.question].question
            for number in judgeable(lab, attempt.calls):
                key = CallKey.of(call := attempt.calls[number], question)
                wanted = (asks and lab.judgements.of(key) is None) or _tests(lab, key, call, question)
                if wanted and has(attempt.commit):
                    calls.append(shown(attempt.calls, number, question, bench(attempt.commit)))
        if calls:
            judge(lab, run, bench(lab.base), calls, asks)


def _unjudged(lab: Lab, attempt: Attempt) -> list[int]:
    question = lab.question(attempt.question).question
    numbers = judgeable(lab, attempt.calls) if lab.investigates and not attempt.way else ()
    return [n for n in numbers if lab.judgements.of(CallKey.of(attempt.calls[n], question)) is None]


def _tests(lab: Lab, key: CallKey, call: Call, question: str) -> list[Trap]:
    """The traps that were proven for this call and question, unless its label is proven already."""
    if (label := lab.judgements.of(key)) and (label.trap or label.judge == "person"):
        return []
    found = lab.judgements.traps(key)
    for trap in (trap for trap in lab.traps if trap.question == question and not trap.setup):
        with suppress(ValueError):
            if lab.config.tool.argv(shlex.split(trap.call)) == call.argv and call.before == lab.fixture_name:
                found.append(trap)
    return list(dict.fromkeys(found))


def _examined(investigator: Investigator, batch: Sequence[Shown]) -> list[Label]:
    """A reply that cannot be read is asked for once more."""
    with suppress(ask.UnusableReply):
        return investigator.examine(batch)
    return investigator.examine(batch)
