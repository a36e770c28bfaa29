"""The sabotage check: the evaluator must label known calls rightly before anything is spent."""

import shlex
from collections.abc import Iterator

from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.labels import detectors, fixtures, known
from tooltrial.model.call import Call
from tooltrial.model.config import Config


def sabotage(config: Config, bench: Bench) -> list[str]:
    """What the evaluator missed. Work may start if that is nothing."""
    return [*_built_in(), *_of_the_study(config, bench)]


def _built_in() -> Iterator[str]:
    for right, attempts in fixtures.EXPECTED.items():
        for attempt in attempts:
            calls: list[Call] = []
            for text in attempt.split(" ; "):
                like = Call(argv=(), before=calls[-1].after) if calls else None
                calls.append(fixtures.reply(tuple(shlex.split(text)), like))
            got = detectors.label(calls, fixtures.QUESTION, fixtures.SUBJECT)[-1].label.name
            if got != right:
                yield f"The built-in fixture `{attempt}` is {right}, but was labelled {got}."


def _of_the_study(config: Config, bench: Bench) -> Iterator[str]:
    if config.labels.calls is None:
        return
    lines = known.read(config.folder / config.labels.calls, config)
    for (number, each), calls in zip(lines.items(), known.labelled(list(lines.values()), bench), strict=True):
        where = f"{config.labels.calls}, line {number}: `{shlex.join(each.argv)}`"
        if not calls:
            yield f"{where} cannot be run, since it is not declared read-only."
        elif not each.accepts(label := calls[-1].label):
            right = " or ".join(each.accept)
            yield f"{where} is {right}, but was labelled {label.shown}. {label.evidence}".strip()
