"""The study's own hooks. They are the user's commands, so they run as the user, outside the sandbox."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from tooltrial.evaluator.service import recording
from tooltrial.model.base import digest
from tooltrial.model.config import Config
from tooltrial.model.errors import Stopped
from tooltrial.system import janitor, places, processes

_VARIABLE = re.compile(r"^(?:export )?([A-Za-z_]\w*)=(.*?)\r?$", re.MULTILINE)


@contextmanager
def backend(config: Config) -> Iterator[dict[str, str]]:
    """A disposable backend's variables, for as long as it lives. Empty if the study has none."""
    if config.backend is None:
        yield {}
        return
    made = _hook(config, config.backend.setup, config.backend.seconds, {})
    variables = dict(_VARIABLE.findall(made.stdout))
    teardown = (config, config.backend.teardown, config.backend.seconds, variables)
    with janitor.if_killed(_hook, *teardown):
        try:
            _require(made, "backend.setup", variables)
            yield variables
        finally:
            removed = _hook(*teardown)
    _require(removed, "backend.teardown", variables)


def data_version(config: Config) -> str:
    """A digest of what the `data_version` command prints now, and the version of the recording."""
    recorded = recording.version(config) if config.service else ""
    if config.tool.data_version is None:
        return recorded
    ran = _hook(config, config.tool.data_version, 300, {})
    _require(ran, "tool.data_version", {})
    return digest(ran.stdout.strip() + recorded)


def _hook(config: Config, command: str, seconds: float, variables: Mapping[str, str]) -> processes.Finished:
    argv = ["bash", "-c", places.fill(command, config, shell=True)]
    return processes.run_hook(argv, seconds=seconds, cwd=config.folder, env={**os.environ, **variables})


def _require(ran: processes.Finished, key: str, variables: Mapping[str, str]) -> None:
    if not ran.ok:
        said = ran.stderr[-1000:].strip()
        for value in filter(None, variables.values()):
            said = said.replace(value, "***")
        how = "did not end in time" if ran.timed_out else f"exited with {ran.exit_code}"
        raise Stopped(f"{key} {how}: {said}\nMend it, then run `tooltrial resume`.")
