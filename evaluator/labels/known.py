"""Calls whose right labels are known, from a file of JSON lines."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.labels.plugins import known_labels
from tooltrial.evaluator.labels.probing import label_calls
from tooltrial.model.call import Call
from tooltrial.model.classified import ANY_FAILURE, Known
from tooltrial.model.config import Config
from tooltrial.model.errors import TooltrialError
from tooltrial.model.label import UNCHECKED
from tooltrial.system.files import read_text, validate


def read(path: Path, config: Config) -> dict[int, Known]:
    """By line number."""
    lines = enumerate(read_text(path).split("\n"), 1)
    return {number: _parsed(line, f"{path}, line {number}", config) for number, line in lines if line.strip()}


def labelled(calls: Sequence[Known], bench: Bench) -> list[tuple[Call, ...]]:
    """Each call, run and labelled, after those that come before it. Nothing for one that may not run."""
    with ThreadPoolExecutor(bench.config.run.concurrency) as pool:
        return list(pool.map(lambda known: _labelled(known, bench), calls))


def _parsed(line: str, where: str, config: Config) -> Known:
    try:
        known = validate(Known, json.loads(line), lambda at: f"{where}, `{'.'.join(map(str, at))}`")
    except json.JSONDecodeError as error:
        raise TooltrialError(f"{where} is not JSON: {error.msg}. Write one object on each line.") from None
    labels = (*known_labels(config), UNCHECKED, ANY_FAILURE)
    if unknown := [name for name in known.accept if name not in labels]:
        raise TooltrialError(f"{where}: there is no label {unknown[0]!r}. Choose from: {', '.join(labels)}.")
    return known


def _labelled(known: Known, bench: Bench) -> tuple[Call, ...]:
    calls: list[Call] = []
    for argv in (*known.after, known.argv):
        like = Call(argv=(), before=calls[-1].after) if calls else None
        if (made := bench.run(argv, like, seconds=bench.config.agent.command_seconds)) is None:
            return ()
        calls.append(made.model_copy(update={"started": sum(call.seconds for call in calls)}))
    return label_calls(calls, known.question, bench)
