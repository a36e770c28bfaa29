"""Judging stored attempts again with today's evaluator. No agent runs, and the old labels stay."""

from concurrent.futures import ThreadPoolExecutor

from tooltrial.experiments import results, turns
from tooltrial.experiments.lab import Lab
from tooltrial.model.results import Entry, Move, Progress, Regraded


def regrade(lab: Lab, report: turns.Report) -> Regraded:
    store = lab.store
    with turns.turn(lab, report):
        stale = [entry for entry in store.attempts.entries() if lab.is_stale(entry)]
        run = store.runs.begin("regrade", {}) if stale else 0
        if run:
            store.runs.update(run, "finished")  # if it is interrupted, running it again goes on

        def judge(entry: Entry) -> list[Move]:
            (old,) = store.attempts.load([entry.id])
            record = lab.regrade(entry.id)
            store.attempts.add(record, entry.key, run, entry.purpose)
            new = record.attempt
            moves = [Move(what="grade", id=old.id, before=old.grade, after=new.grade)]
            for index, (before, after) in enumerate(zip(old.calls, new.calls, strict=True)):
                moves.append(
                    Move(
                        what="label", id=old.id, call=index, before=before.label.name, after=after.label.name
                    )
                )
            return moves if old.evaluator else []

        moves = []
        with ThreadPoolExecutor(lab.config.run.concurrency) as pool:
            for done, found in enumerate(pool.map(judge, stale), 1):
                moves += found
                report(Progress(title="Regrade", done=done, total=len(stale)))
        for record in store.experiments.all():
            id_ = record.experiment.id
            if (old := store.experiments.verdict(id_)) and old.verdict != "invalid":
                before, after = (
                    f"{v.verdict}, benefit {v.benefit}" for v in (old, results.conclude(lab, record))
                )
                moves.append(Move(what="verdict", id=id_, before=before, after=after))
    moved = tuple(move for move in moves if move.before != move.after)
    return Regraded(evaluator=lab.evaluator, attempts=len(stale), moves=moved)
