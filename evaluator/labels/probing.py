"""Probing on a bench, with a cache that attempts share."""

import threading
from collections.abc import Sequence

from cachetools import LRUCache

from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.labels import detectors, plugins
from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.case import Subject
from tooltrial.model.base import digest
from tooltrial.model.call import Call
from tooltrial.system import snapshots

_CACHE: LRUCache[str, Call] = LRUCache(32 << 20, lambda call: 2000 + len(call.stdout) + len(call.stderr))
_LOCK = threading.Lock()


def label_calls(calls: Sequence[Call], question: str | None, bench: Bench) -> tuple[Call, ...]:
    """The calls of one attempt, in order, each with its label."""
    config = bench.config

    def files(name: str | None) -> dict[str, bytes] | None:
        snapshot = bench.snapshot(name)
        return None if snapshot is None else snapshots.files(snapshot)

    tool = config.tool
    subject = Subject(tool.name, config.labels, tool.global_options, lambda *a: _run(bench, *a), files)
    own = [plugins.detector(config, name) for name in config.labels.plugins]
    return detectors.label(calls, question, subject, own)


def _run(bench: Bench, argv: Argv, like: Call) -> Call | None:
    config = bench.config
    shared = not (bench.backend or config.backend)
    key = digest(
        str(bench.build.folder), config.tool, bench.data_version, argv, like.before, like.cwd, like.stdin
    )
    with _LOCK:
        if shared and (known := _CACHE.get(key)):
            return known
    made = bench.run(argv, like, seconds=config.labels.probe_seconds)
    if shared and made and made.exit_code == 0:  # a failure may be the network's, and pass
        with _LOCK:
            _CACHE[key] = made.model_copy(update={"stdin": None})
    return made
