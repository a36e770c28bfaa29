"""The last step: the merged candidates against the base, afresh on both sides.

A turn is one pair for each question that is asked. A question in doubt gets more pairs than the others.
"""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import starmap

from tooltrial.model.attempt import Summary
from tooltrial.model.experiment import Benefit, Pair, Readiness, Regression, Slot, Tally, Validation
from tooltrial.model.question import Question
from tooltrial.model.replay import Replay
from tooltrial.router import benefit, loop, signs
from tooltrial.router.benefit import BenefitTest
from tooltrial.router.evidence import effect, sign_test
from tooltrial.router.plan import ALPHA
from tooltrial.router.signs import Result

PAIRS = 60
"""Over the whole bank. Enough to tell 50% wrong answers from 20%."""
FEWEST, MOST_TURNS = 20, 6
"""If few questions are asked, turns are added to reach this many pairs, up to this many turns."""
PROVEN = 8
"""The pairs that will do for fixes that their traps' tests have proven, if none is lost. Twice that if so."""
MARGIN = 0.12
"""A fall in the bank's share of right answers that blocks a merge even where chance could explain it."""
BROKEN = 6
"""The right answers that one question must lose, if the merge seldom gets it right, to block the merge."""


def unreached(baseline: Sequence[Summary], replay: Replay) -> set[str]:
    """The questions whose baseline attempts would all have seen the same with the merge."""
    if any(not change.attempt and change.kind == "other" for change in replay.changes):
        return set()  # it changes a call that no attempt made, and any attempt might
    reached = {a.question for a in baseline if a.id in replay.reach or not (a.complete and a.calls)}
    return {attempt.question for attempt in baseline} - reached


def plan(
    validation: Validation,
    questions: Sequence[Question],
    skipped: Collection[str] = (),
    repeats: int | None = None,
) -> Validation:
    """Fix what is asked, and how often. With `repeats`, it does not stop early."""
    unasked = tuple(q.id for q in questions if q.id in skipped and not q.sealed)
    if len(unasked) == len(questions):
        unasked = ()
    asked = len(questions) - len(unasked)
    usual = 2 * math.ceil(PROVEN / asked) if validation.proven else turns(len(questions), asked)
    fields = {
        "bank": tuple(question.id for question in questions),
        "sealed": tuple(question.id for question in questions if question.sealed),
        "unreached": unasked,
        "repeats": repeats or usual,
        "stops_early": not repeats,
    }
    return validation.model_copy(update=fields)


def turns(bank: int, asked: int) -> int:
    """The most turns, for a bank of this size. No question gets fewer than if all of them were asked."""
    return max(math.ceil(PAIRS / bank), min(math.ceil(FEWEST / asked), MOST_TURNS))


def pair(validation: Validation, index: int) -> Pair:
    def slot(side: str, commit: str) -> Slot:
        return Slot(
            key=f"validation-{validation.id}/{index}/{side}",
            commit=commit,
            question=validation.bank[index % len(validation.bank)],
            seed=loop.seed_of("validation", validation.seed, validation.base, index, side),
        )

    control, candidate = slot("control", validation.base), slot("candidate", validation.commit)
    return Pair(index=index, control=control, candidate=candidate)


def missing(validation: Validation) -> list[int]:
    """The indexes of the pairs that are needed, as far as the finished ones show, and not finished."""
    size, finished = len(validation.bank), _finished(validation)
    planned, needed = _planned_turns(validation, finished), list[int]()
    for place, question in enumerate(validation.bank):
        if question in validation.unreached:
            continue
        indexes = list(range(place, planned * size, size))
        while all(index in finished for index in indexes):
            record = _regression(validation, [finished[index] for index in indexes])
            if not record or _broken(record):
                break
            indexes.append(indexes[-1] + size)
        needed += indexes
    return sorted(index for index in needed if index not in finished)


def _planned_turns(validation: Validation, finished: dict[int, Result]) -> int:
    """It stops at half the turns if no pair is lost, at two thirds with one, and at five sixths with two."""
    size, most = len(validation.bank), validation.repeats
    lost = [index for index, result in finished.items() if signs.by_answer(*result) < 0]
    for turn in range(1 if validation.proven else 2, most if validation.stops_early else 0):
        if sum(index < turn * size for index in lost) * most <= 6 * turn - 3 * most:
            return turn
    return most


def run(validation: Validation, maker: loop.AttemptMaker) -> Validation:
    """Make the pairs that are missing, as far as the budget goes."""
    begun = {each.index: each for each in validation.pairs}
    made: dict[str, Summary] = {}

    def so_far() -> Validation:
        begun.update({index: loop.filled(each, made) for index, each in begun.items()})
        return validation.model_copy(update={"pairs": tuple(p for _, p in sorted(begun.items()) if p.after)})

    def more() -> list[Pair]:
        indexes = [index for index in missing(so_far()) if index not in begun]
        indexes = indexes and indexes[: maker.affordable() // 2]
        begun.update({index: pair(validation, index) for index in indexes})
        return [begun[index] for index in indexes]

    loop.make_pairs((), more, maker, made)
    return so_far()


def judge(validation: Validation) -> Readiness:
    """Ready unless answers got worse, or too few were checked to tell. Every finished pair counts."""
    results = list(_finished(validation).values())
    whole = _tally(results)
    open_ = _tally([result for result in results if result[0].question not in validation.sealed])
    sealed = _tally([result for result in results if result[0].question in validation.sealed])
    by_question: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        by_question[result[0].question].append(result)
    suspects = [found for each in by_question.values() if (found := _regression(validation, each))]
    regressed = tuple(found for found in suspects if _broken(found))
    doubted = tuple(found for found in suspects if not _broken(found))
    savings, gained = benefit.savings(results, ALPHA), _benefit(results)
    objection = _objection(validation, whole, sealed, regressed, doubted)
    return Readiness(
        ready=not objection,
        reason=objection or _held(validation, whole),
        open=open_,
        sealed=sealed,
        regressed=regressed,
        doubted=doubted,
        unreached=validation.unreached,
        benefit=gained,
        benefit_reason=benefit.in_words(results, savings),
        savings=savings,
    )


def harmed(validation: Validation) -> list[str]:
    """The questions on which the merge is to blame for a validation that ended and is not ready."""
    found = judge(validation)
    if found.ready or found.regressed or missing(validation):
        return [each.question for each in found.regressed]
    net = Counter[str]()
    for result in _finished(validation).values():
        net[result[0].question] += signs.by_answer(*result)
    return [question for question, gained in net.items() if gained < 0]


def _benefit(results: Sequence[Result]) -> Benefit:
    """A merge has no baseline to go by, so the bet on answers is fixed."""
    test = functools.reduce(BenefitTest.after, starmap(benefit.gain, results), BenefitTest(on_answers=0.3))
    return "harmed" if test.harm() >= 1 / ALPHA else "shown" if test.shown(ALPHA) else "unproven"


def _objection(
    validation: Validation,
    whole: Tally,
    sealed: Tally,
    regressed: Sequence[Regression],
    doubted: Sequence[Regression],
) -> str | None:
    if regressed:
        return f"The merge breaks {_named(regressed)}."
    left = len(missing(validation))
    if left or not whole.pairs:
        doubt = f" It may break {_named(doubted)}." if doubted else ""
        return f"The run stopped after {whole.pairs} of {whole.pairs + left} pairs.{doubt}"
    if doubted:
        return f"The merge may break {_named(doubted)}. Run it again with more --repeats."
    if 2 * whole.ungraded > whole.pairs:
        return (
            f"Answers were ungraded in {whole.ungraded} of {whole.pairs} pairs. Give questions an `expect`."
        )
    # With fewer questions asked, this margin blocks a harmless merge as seldom as MARGIN does with all.
    margin = MARGIN / math.sqrt(1 - len(validation.unreached) / len(validation.bank))
    if whole.p <= ALPHA or whole.answers.size < -margin:
        return f"Answers got worse: {_figures(whole)}."
    if sealed.p <= ALPHA:
        return f"Answers got worse on the sealed questions: {_figures(sealed)}."
    return None if whole.right_after else "No answer was right on either side, so nothing was checked."


def _held(validation: Validation, whole: Tally) -> str:
    better = whole.right_after > whole.right_before
    sentences = [f"{'More answers were right' if better else 'Answers held'}: {_figures(whole)}."]
    if whole.ungraded:
        sentences.append(f"{whole.ungraded} ungraded pairs were left out.")
    if validation.unreached:
        sentences.append(
            f"Not asked: {len(validation.unreached)} of {len(validation.bank)} questions, which are not "
            "known to meet what the merge changes."
        )
    return " ".join(sentences)


def _finished(validation: Validation) -> dict[int, Result]:
    return {each.index: (each.before, each.after) for each in validation.pairs if each.before and each.after}


def _regression(validation: Validation, results: Sequence[Result]) -> Regression | None:
    """One question's record, if the merge is right in at most a fifth of its pairs, and loses half."""
    graded = [result for result in results if not any(map(signs.ungraded, result))]
    before, after = (sum(signs.right(result[side]) for result in graded) for side in (0, 1))
    if not graded or 5 * after > len(graded) or 2 * (before - after) < len(graded):
        return None
    question = graded[0][0].question
    return Regression(
        question=question,
        sealed=question in validation.sealed,
        pairs=len(graded),
        right_before=before,
        right_after=after,
    )


def _broken(record: Regression) -> bool:
    return record.right_before - record.right_after >= BROKEN


def _named(records: Sequence[Regression]) -> str:
    return ", and ".join(
        f"{'sealed ' * each.sealed}question {each.question} ({each.right_before} of {each.pairs} right on "
        f"the base, {each.right_after} with the changes)"
        for each in records
    )


def _tally(results: Sequence[Result]) -> Tally:
    graded = [result for result in results if not any(map(signs.ungraded, result))]
    scores = [signs.by_answer(*result) for result in graded]
    return Tally(
        pairs=len(results),
        ungraded=len(results) - len(graded),
        right_before=sum(signs.right(before) for before, _ in graded),
        right_after=sum(signs.right(after) for _, after in graded),
        failures_before=sum(signs.other_failures(before) for before, _ in results),
        failures_after=sum(signs.other_failures(after) for _, after in results),
        answers=effect(scores, ALPHA),
        p=sign_test(scores),
    )


def _figures(tally: Tally) -> str:
    graded = tally.pairs - tally.ungraded
    return f"{tally.right_before} of {graded} right on the base, {tally.right_after} with the changes"
