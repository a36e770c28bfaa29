"""The sabotage check: the evaluator must label known calls rightly before anything is spent."""

import shlex
from collections.abc import Iterator

from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.labels import detectors, fixtures, known
from tooltrial.model.call import Call
from tooltrial.model.config import Config


def sabotage(config: Config, bench: Bench) -> list[str]:
    """What the evaluator missed. Work may start if that is nothing."""
    return [*(miss for tool in fixtures.TOOLS for miss in _misses(tool)), *_of_the_study(config, bench)]


def _misses(tool: fixtures.Fixture) -> Iterator[str]:
    for right, attempts in tool.expected.items():
        for attempt in attempts:
            calls: list[Call] = []
            for text in attempt.split(" ; "):
                like = Call(argv=(), before=calls[-1].after) if calls else None
                calls.append(tool.call(tuple(shlex.split(text)), like))
            got = detectors.label(calls, fixtures.QUESTION, tool.subject)[-1].label.name
            if got != right:
                yield f"The built-in fixture `{attempt}` is {right}, but was labelled {got}."


def _of_the_study(config: Config, bench: Bench) -> Iterator[str]:
    if config.labels.calls is None:
        return
    lines = known.read(config.folder / config.labels.calls, config)
    for (number, each), call in zip(lines.items(), known.labelled(list(lines.values()), bench), strict=True):
        where = f"{config.labels.calls}, line {number}: `{shlex.join(each.argv)}`"
        if call is None:
            yield f"{where} cannot be run, since it is not declared read-only."
        elif not each.accepts(call.label.name):
            right = " or ".join(each.accept)
            yield f"{where} is {right}, but was labelled {call.label.name}. {call.label.evidence}".strip()
