"""Judging stored attempts again with today's evaluator. No agent runs, and the old labels stay."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from tooltrial.experiments.candidate import results
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running import ledger, lock
from tooltrial.model.results import Entry, Move, Progress, Regraded


def regrade(lab: Lab, report: lock.Report) -> Regraded:
    with lock.alone(lab, report):
        if not any(map(lab.is_stale, lab.store.attempts.entries())):
            return judge_stale(lab, 0, report)
        with ledger.run(lab, "regrade") as account:  # if it is interrupted, running it again goes on
            return judge_stale(lab, account.run, report)


def judge_stale(lab: Lab, run: int, report: lock.Report) -> Regraded:
    """For a caller that has the study's turn. An attempt whose commit is gone stays as it was judged."""
    store = lab.store
    stale = [entry for entry in store.attempts.entries() if lab.is_stale(entry)]
    has = functools.cache(lab.repository.has)
    gone, moves = 0, list[Move]()
    with ThreadPoolExecutor(lab.config.run.concurrency) as pool:
        for done, found in enumerate(pool.map(lambda entry: _judge(lab, entry, run, has), stale), 1):
            gone, moves = gone + (found is None), moves + (found or [])
            report(Progress(title="Regrade", done=done, total=len(stale)))
    for record in store.experiments.all():
        id_ = record.experiment.id
        old = store.experiments.verdict(id_)
        if old and old.verdict != "invalid" and has(record.experiment.candidate.commit):
            before, after = (
                f"{v.verdict}, benefit {v.benefit}" for v in (old, results.conclude(lab, record))
            )
            moves.append(Move(what="verdict", id=id_, before=before, after=after))
    lost = f"{gone} attempts keep their old labels, since their commits are no longer in the repository."
    return Regraded(
        evaluator=lab.evaluator,
        attempts=len(stale) - gone,
        moves=tuple(move for move in moves if move.before != move.after),
        warnings=(lost,) if gone else (),
    )


def _judge(lab: Lab, entry: Entry, run: int, has: Callable[[str], bool]) -> list[Move] | None:
    (old,) = lab.store.attempts.load([entry.id])
    if not has(old.commit):
        return None
    record = lab.regrade(entry.id)
    lab.store.attempts.add(record, entry.key, run, entry.purpose)
    new = record.attempt
    moves = [Move(what="grade", id=old.id, before=old.grade, after=new.grade)]
    for index, (before, after) in enumerate(zip(old.calls, new.calls, strict=True)):
        moves.append(
            Move(what="label", id=old.id, call=index, before=before.label.name, after=after.label.name)
        )
    return moves if old.evaluator else []
