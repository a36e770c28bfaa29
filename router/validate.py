"""The last step: the merged candidates against the base on the whole bank, afresh on both sides."""

import math
from collections.abc import Sequence

from tooltrial.model.experiment import Pair, Readiness, Slot, Tally, Validation
from tooltrial.model.question import Question
from tooltrial.router import signs
from tooltrial.router.evidence import effect, sign_test
from tooltrial.router.plan import ALPHA
from tooltrial.router.rounds import AttemptMaker, attempt, filled, seed_of
from tooltrial.router.signs import Result

PAIRS = 60
"""Enough to tell 50% wrong answers from 20%."""
MARGIN = 0.12
"""A fall in the share of right answers that blocks a merge even where chance could explain it."""


def schedule(validation: Validation, questions: Sequence[Question], repeats: int | None = None) -> Validation:
    """A stored validation with all its pairs. By default the bank is repeated until there are PAIRS."""
    repeats = repeats or math.ceil(PAIRS / len(questions))

    def slot(index: int, question: Question, side: str, commit: str) -> Slot:
        key = f"validation-{validation.id}/{index}/{side}"
        seed = seed_of("validation", validation.seed, validation.base, index, side)
        return Slot(key=key, commit=commit, question=question.id, seed=seed)

    pairs = tuple(
        Pair(
            index=index,
            control=slot(index, question, "control", validation.base),
            candidate=slot(index, question, "candidate", validation.commit),
        )
        for index, question in enumerate([*questions] * repeats)
    )
    return validation.model_copy(
        update={"pairs": pairs, "sealed": tuple(q.id for q in questions if q.sealed)}
    )


def run(validation: Validation, maker: AttemptMaker) -> Validation:
    """Make the attempts that are missing, as far as the budget goes. The caller stores the result."""
    pairs = validation.pairs
    while (done := len(signs.finished(pairs))) < len(pairs) and (count := maker.affordable() // 2):
        end = done + count
        pairs = (*filled(pairs[:end], attempt(pairs[:end], maker)), *pairs[end:])
    return validation.model_copy(update={"pairs": pairs})


def judge(validation: Validation) -> Readiness:
    """Ready unless answers got worse, or too few were checked to tell."""
    results = signs.finished(validation.pairs)
    whole = _tally(results)
    open_ = _tally([result for result in results if result[0].question not in validation.sealed])
    sealed = _tally([result for result in results if result[0].question in validation.sealed])
    graded = whole.pairs - whole.ungraded
    ready = False
    if not results or len(results) < len(validation.pairs):
        reason = f"The run stopped after {len(results)} of {len(validation.pairs)} pairs."
    elif whole.ungraded > graded:
        reason = (
            f"Answers were ungraded in {whole.ungraded} of {whole.pairs} pairs. Give questions an `expect`."
        )
    elif whole.p <= ALPHA or whole.answers.size < -MARGIN:
        reason = f"Answers got worse: {_figures(whole)}."
    elif sealed.p <= ALPHA:
        reason = f"Answers got worse on the sealed questions: {_figures(sealed)}."
    elif not whole.right_after:
        reason = "No answer was right on either side, so nothing was checked."
    else:
        ready = True
        reason = f"Answers held: {_figures(whole)}."
        reason += f" {whole.ungraded} ungraded pairs were left out." if whole.ungraded else ""
    return Readiness(ready=ready, reason=reason, open=open_, sealed=sealed)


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
