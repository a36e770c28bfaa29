"""An attempt's request, for a machine that has neither the study nor the repository."""

import functools
import io
import tarfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from tooltrial.agents import base as agents
from tooltrial.agents import gateway
from tooltrial.evaluator import attempt as evaluator
from tooltrial.evaluator.attempt import AttemptRequest
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running.collector import Update
from tooltrial.model.base import Frozen
from tooltrial.model.config import CONFIG
from tooltrial.model.errors import Stopped, TooltrialError
from tooltrial.system import places, snapshots

name = functools.lru_cache(maxsize=16)(snapshots.name)


class RemoteRequest(Frozen):
    """Large things are named, and fetched by a machine that lacks them."""

    request: AttemptRequest
    """Without its archives."""
    export: str
    base: str
    fixture: str
    files: str
    evaluator: str
    agent_version: str


def study_files(lab: Lab) -> bytes:
    """An archive of the study's files that the config or the bank names, and of those beside them.

    The study's own folder is never taken whole, nor is a hidden file that is not named: they may hold keys.
    """
    config, tool = lab.config, lab.config.tool
    commands = [tool.run, tool.build, *tool.env.values(), config.backend and config.backend.setup]
    commands += [config.backend and config.backend.teardown, config.every_agent[lab.agent_name].command]
    commands += [text for question in lab.questions.values() for text in (question.check, question.reference)]
    words = places.named(text for text in commands if isinstance(text, str))
    named = {*lab.exam.files, *((config.folder / path).resolve() for path in (*words, *tool.reads))}
    named -= {(config.folder / path).resolve() for path in (Path(CONFIG), config.questions, *tool.data)}
    files = set()
    for path in (path for path in named if config.folder in path.parents):
        top = path if path.is_dir() or path.parent == config.folder else path.parent
        near = (each for each in top.rglob("*") if "/." not in f"/{each.relative_to(top)}")
        files |= {each for each in (path, *near) if each.is_file() and "__pycache__" not in each.parts}
    if sum(file.stat().st_size for file in files) > snapshots.LIMIT:
        raise TooltrialError(
            f"The study's files that workers need are larger than {snapshots.LIMIT >> 20} MiB, the limit. "
            "Put the data on each worker, and name it by a whole path outside the study."
        )
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w", dereference=True) as archive:
        for file in sorted(files):
            archive.add(file, file.relative_to(config.folder))
    return buffer.getvalue()


def pack(lab: Lab, request: AttemptRequest, files: bytes, upload: Callable[[bytes], str]) -> RemoteRequest:
    """`upload` makes some bytes fetchable, and gives their name."""
    return RemoteRequest(
        request=_holding(request, b"", b"", b""),
        export=upload(request.export.archive),
        base=upload(request.base.archive),
        fixture=upload(request.fixture),
        files=upload(files),
        evaluator=lab.evaluator,
        agent_version=agents.version(lab.agent),
    )


def perform(
    packed: RemoteRequest,
    study: str,
    fetch: Callable[[str], bytes],
    send: Callable[[Update], None],
    account: gateway.Account,
) -> None:
    """Make the attempt here, if this machine would make it as the study's own would."""
    home = places.cache() / "worker"
    home.mkdir(parents=True, exist_ok=True)
    folder = home / f"{study}-{packed.files}"
    with FileLock(home / "lock"):
        for wanted in (packed.export, packed.base, packed.fixture, packed.files):
            if not (home / wanted).exists():
                (home / "draft").write_bytes(fetch(wanted))
                (home / "draft").rename(home / wanted)
        if not folder.exists():
            snapshots.unpack(_read(home / packed.files), folder.with_suffix(".draft"))
            folder.with_suffix(".draft").rename(folder)
    request = _holding(
        packed.request, *(_read(home / n) for n in (packed.export, packed.base, packed.fixture))
    )
    request = request.model_copy(update={"config": request.config.model_copy(update={"folder": folder})})
    if fault := _unfit(packed, request):
        raise Stopped(f"A worker cannot make attempts. {fault} Fix the worker, then run `tooltrial resume`.")
    with gateway.paid_by(folder, account):
        evaluator.attempt(request, send)


def _unfit(packed: RemoteRequest, request: AttemptRequest) -> str | None:
    config = request.config
    agent = places.agent(config, request.agent)
    if faults := agents.check(agent):
        return " ".join(faults)
    if agents.version(agent) != packed.agent_version:
        return f"Its agent is {agents.version(agent)}, and ours is {packed.agent_version}."
    if evaluator.fingerprint(config) != packed.evaluator:
        return "It has another version of tooltrial or of a label plug-in."
    if agent.kind != "simulated" and not places.sandboxed(config) and not config.run.allow_unsandboxed:
        return "It has no sandbox; install bubblewrap there."
    return None


@functools.lru_cache(maxsize=8)
def _read(path: Path) -> bytes:
    return path.read_bytes()


def _holding(request: AttemptRequest, export: bytes, base: bytes, fixture: bytes) -> AttemptRequest:
    exports = {
        "export": request.export.model_copy(update={"archive": export}),
        "base": request.base.model_copy(update={"archive": base}),
    }
    return request.model_copy(update={**exports, "fixture": fixture})
