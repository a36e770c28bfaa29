"""Judging stored attempts again, by today's evaluator or a correction. No agent runs, and old labels stay."""

import functools
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

from tooltrial.evaluator.labels import known_labels
from tooltrial.experiments.candidate import results
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running import ledger, lock
from tooltrial.model.attempt import Attempt, Record
from tooltrial.model.errors import TooltrialError
from tooltrial.model.investigation import CallKey, Judgement
from tooltrial.model.label import Label
from tooltrial.model.results import Entry, Move, Progress, Regraded


def regrade(lab: Lab, report: lock.Report) -> Regraded:
    """An attempt whose commit is gone stays as it was judged. If interrupted, run it again."""
    with lock.alone(lab, report):
        stale = [entry for entry in lab.store.attempts.entries() if lab.is_stale(entry)]
        has = functools.cache(lab.repository.has)
        gone, moves = 0, list[Move]()
        if stale:
            with (
                ledger.run(lab, "regrade") as account,
                ThreadPoolExecutor(lab.config.run.concurrency) as pool,
            ):
                for done, found in enumerate(pool.map(lambda e: _judge(lab, e, account.run, has), stale), 1):
                    gone, moves = gone + (found is None), moves + (found or [])
                    report(Progress(title="Regrade", done=done, total=len(stale)))
        moves += rejudged(lab)
    lost = f"{gone} attempts keep their old labels, since their commits are no longer in the repository."
    return Regraded(
        evaluator=lab.evaluator, attempts=len(stale) - gone, moves=tuple(moves), warnings=(lost,) * bool(gone)
    )


def correct(lab: Lab, id_: int, number: int, name: str, why: str, report: lock.Report) -> Regraded:
    """Give a call a person's label. It holds for that call in every attempt, stored or to come."""
    if name not in (names := [each for each in known_labels(lab.config) if each != "F"]):
        raise TooltrialError(f"A call cannot be given the label {name!r}. Choose from: {', '.join(names)}.")
    if not (found := lab.store.attempts.load([id_])):
        raise TooltrialError(f"There is no attempt {id_}. `tooltrial show attempts` lists them.")
    if not 0 < number <= len(calls := found[0].calls):
        raise TooltrialError(
            f"Attempt {id_} has no call {number}, of {len(calls)}. `tooltrial show attempt-{id_}` lists them."
        )
    key = CallKey.of(calls[number - 1], lab.question(found[0].question).question)
    label = Label(
        name=name, evidence=f"A person gave this label. {why}".strip(), checked=True, judge="person"
    )
    with lock.alone(lab, report), ledger.run(lab, "label") as account:
        lab.store.notes.add(account.run, judgement := Judgement(key=key, label=label))
        lab.judgements.add(judgement)
        moves = relabel(lab, account.run, entries := lab.store.attempts.entries())
        moved = {move.id for move in moves}
        moves += rejudged(lab, moved)
    validated = any(entry.id in moved and entry.purpose == "validation" for entry in entries)
    again = "The last validation may rest on it. Run `tooltrial validate`, which uses its attempts again."
    return Regraded(
        evaluator=lab.evaluator, attempts=len(moved), moves=tuple(moves), warnings=(again,) * validated
    )


def relabel(
    lab: Lab, run: int, entries: Sequence[Entry], pending: Callable[[Attempt], Collection[int]] | None = None
) -> list[Move]:
    """Give attempts the stored judgements. `pending` says anew which of their calls wait for one."""
    moves = []
    for entry in (entry for entry in entries if entry.evaluator and entry.question in lab.questions):
        (old,) = lab.store.attempts.load([entry.id])
        calls = lab.judged(old.calls, lab.question(old.question).question)
        waiting = pending(old) if pending else [n for n, call in enumerate(calls) if call.label.pending]
        marked = (call.relabelled(pending=n in waiting) for n, call in enumerate(calls))
        if (new := old.model_copy(update={"calls": tuple(marked)})) != old:
            lab.store.attempts.add(Record(attempt=new), entry.key, run, entry.purpose)
            moves += _moves(old, new)
    return moves


def rejudged(lab: Lab, attempts: Collection[int] | None = None) -> list[Move]:
    """Judge again each verdict that rests on one of some attempts, or else every one."""
    store, moves = lab.store.experiments, []
    for record in store.all():
        experiment = record.experiment
        old = store.verdict(experiment.id)
        rests = attempts is None or any(e.id in attempts for e in store.entries(experiment.pairs).values())
        if old and old.verdict != "invalid" and rests and lab.repository.has(experiment.candidate.commit):
            before, after = (
                f"{v.verdict}, benefit {v.benefit}" for v in (old, results.conclude(lab, record))
            )
            moves.append(Move(what="verdict", id=experiment.id, before=before, after=after))
    return [move for move in moves if move.before != move.after]


def _judge(lab: Lab, entry: Entry, run: int, has: Callable[[str], bool]) -> list[Move] | None:
    (old,) = lab.store.attempts.load([entry.id])
    if not has(old.commit):
        return None
    record = lab.regrade(entry.id)
    lab.store.attempts.add(record, entry.key, run, entry.purpose)
    return _moves(old, record.attempt) if old.evaluator else []


def _moves(old: Attempt, new: Attempt) -> list[Move]:
    moves = [Move(what="grade", id=old.id, before=old.grade, after=new.grade)]
    for index, (one, other) in enumerate(zip(old.calls, new.calls, strict=True)):
        moves.append(Move(what="label", id=old.id, call=index, before=one.label.name, after=other.label.name))
    return [move for move in moves if move.before != move.after]
