"""The sabotage gate: the evaluator must label known calls rightly before anything is spent."""

import json
import shlex
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from pydantic import Field

from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.labels import detectors, fixtures
from tooltrial.evaluator.labels.plugins import known_labels
from tooltrial.evaluator.labels.probing import label_calls
from tooltrial.model.base import Frozen
from tooltrial.model.call import Call
from tooltrial.model.config import Config
from tooltrial.model.errors import TooltrialError
from tooltrial.system.files import read_text, validate


class Known(Frozen):
    """A line of the study's labelled calls."""

    argv: tuple[str, ...]
    accept: tuple[str, ...] = Field(min_length=1)
    question: str | None = None
    after: tuple[tuple[str, ...], ...] = ()
    """The calls that come first in its attempt."""
    why: str = ""


def sabotage(config: Config, bench: Bench) -> list[str]:
    """What the evaluator missed. The gate is open if that is nothing."""
    known = dict(_known(config))
    with ThreadPoolExecutor(config.run.concurrency) as pool:
        misses = list(pool.map(lambda each: _miss(each, bench), known.values()))
    return [*_built_in(), *(f"{where}: {miss}" for where, miss in zip(known, misses, strict=True) if miss)]


def _built_in() -> Iterator[str]:
    for right, attempts in fixtures.EXPECTED.items():
        for attempt in attempts:
            calls = [fixtures.reply(tuple(shlex.split(text))) for text in attempt.split(";")]
            got = detectors.label(calls, fixtures.QUESTION, fixtures.SUBJECT)[-1].label.name
            if got != right:
                yield f"The built-in fixture `{attempt}` is {right}, but was labelled {got}."


def _known(config: Config) -> Iterator[tuple[str, Known]]:
    if config.labels.calls is None:
        return
    path = config.folder / config.labels.calls
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            yield f"{config.labels.calls}, line {number}", _parsed(line, f"{path}, line {number}", config)


def _parsed(line: str, where: str, config: Config) -> Known:
    try:
        known = validate(Known, json.loads(line), lambda at: f"{where}, `{'.'.join(map(str, at))}`")
    except json.JSONDecodeError as error:
        raise TooltrialError(f"{where} is not JSON: {error.msg}. Write one object on each line.") from None
    labels = known_labels(config)
    if unknown := [name for name in known.accept if name not in labels]:
        raise TooltrialError(f"{where}: there is no label {unknown[0]!r}. Choose from: {', '.join(labels)}.")
    return known


def _miss(known: Known, bench: Bench) -> str | None:
    calls: list[Call] = []
    for argv in (*known.after, known.argv):
        made = bench.run(argv, Call(argv=(), before=calls[-1].after) if calls else None)
        if made is None:
            return f"`{shlex.join(argv)}` cannot be run, since it is not declared read-only."
        calls.append(made.model_copy(update={"started": sum(call.seconds for call in calls)}))
    label = label_calls(calls, known.question, bench)[-1].label
    if label.name in known.accept:
        return None
    right = " or ".join(known.accept)
    return f"`{shlex.join(known.argv)}` is {right}, but was labelled {label.name}. {label.evidence}".strip()
