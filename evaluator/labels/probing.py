"""Probing on a bench, with caches that attempts share."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

from cachetools import LRUCache

from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.help import help_call
from tooltrial.evaluator.labels import detectors, plugins
from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.case import Subject
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.model.base import digest
from tooltrial.model.call import Call
from tooltrial.system import snapshots


class _Probed(NamedTuple):
    call: Call
    left: bytes | None
    """The folder afterwards, if the probe changed it."""

    @property
    def size(self) -> int:
        return 2000 + len(self.call.stdout) + len(self.call.stderr) + len(self.left or b"")


_PROBES: LRUCache[str, _Probed] = LRUCache(128 << 20, lambda probed: probed.size)
_PAGES: LRUCache[tuple[str, Argv], Page | None] = LRUCache(512)
_FILES: LRUCache[str, dict[str, bytes]] = LRUCache(16)
_LOCK = threading.Lock()


def label_calls(
    calls: Sequence[Call], question: str | None, bench: Bench, base: Bench | None = None
) -> tuple[Call, ...]:
    """The calls of one attempt, in order, each with its label.

    For a candidate's calls give the `base`. Its help then counts too, so that to drop an option from the
    help hides no failure.
    """
    config = bench.config
    own = [plugins.detector(config, name) for name in config.labels.plugins]
    return detectors.label(calls, question, subject(bench, base), own)


def subject(bench: Bench, base: Bench | None = None) -> Subject:
    config, tool = bench.config, bench.config.tool
    build = digest(str(bench.build.folder), tool, bench.data_version)

    def page(words: Argv) -> Page | None:
        ours = _page(bench, words)
        theirs = _page(base, words) if base else None
        return theirs.joined(ours) if theirs and ours and theirs.text != ours.text else ours or theirs

    return Subject(
        name=tool.name,
        rules=config.labels,
        global_options=tool.global_options,
        programs=tool.programs,
        run=lambda argv, like: _run(bench, build, argv, like),
        files=lambda name: _files(bench, name),
        help=page,
        judged=bench.judgements.applied,
    )


def _run(bench: Bench, build: str, argv: Argv, like: Call) -> Call | None:
    config = bench.config
    shared = not (bench.backend or config.backend)
    key = digest(build, argv, like.before, like.cwd, like.stdin, like.env)
    with _LOCK:
        known = _PROBES.get(key) if shared else None
    if known:
        if known.call.after and known.left is not None:
            bench.hold(known.call.after, known.left)
        return known.call
    made = bench.run(argv, like, seconds=config.labels.probe_seconds)
    lasting = made and (made.exit_code == 0 or (made.exit_code and config.kind == "fixture"))
    if shared and made and lasting and not made.cut_off:  # elsewhere a failure may be the network's, and pass
        left = bench.snapshot(made.after) if made.after != made.before else None
        with _LOCK:
            _PROBES[key] = _Probed(made, left)
    return made


def _page(bench: Bench, words: Argv) -> Page | None:
    key = (digest(str(bench.build.folder), bench.config.tool), words)
    with _LOCK:
        if key in _PAGES:
            return _PAGES[key]
    call = help_call(bench, words, seconds=bench.config.labels.probe_seconds)
    with _LOCK:
        return _PAGES.setdefault(key, Page(call) if call else None)


def _files(bench: Bench, name: str | None) -> dict[str, bytes] | None:
    with _LOCK:
        known = _FILES.get(name or "")
    if known or name is None or (snapshot := bench.snapshot(name)) is None:
        return known
    found = snapshots.files(snapshot)
    with _LOCK:
        return _FILES.setdefault(name, found)
