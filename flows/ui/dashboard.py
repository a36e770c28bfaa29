"""Keeping the Prefect UI of a study open, so that runs can be launched from it."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tooltrial.experiments.lab import Lab
from tooltrial.flows.ui import server
from tooltrial.model.base import digest
from tooltrial.model.errors import Stopped
from tooltrial.system.tether import Tethered


class Dashboard:
    """Shows the server of a run that is going on, and starts one of its own when that has gone."""

    def __init__(self, lab: Lab, port: int | None, stack: ExitStack) -> None:
        self._lab, self._port, self._stack = lab, port, stack
        self._home = lab.config.state / "prefect"
        self._open()

    @property
    def url(self) -> str:
        """The page of runs."""
        return server.page(self._api)

    def wait(self) -> None:
        """Serve until interrupted."""
        while True:
            time.sleep(1)
            if "PREFECT_API_URL" not in os.environ and not server.is_kept(self._home):
                self._stack.close()
                self._open()

    def _open(self) -> None:
        home, config = self._home, self._lab.config
        home.mkdir(exist_ok=True)
        if not (api := server.running(home)):
            self._stack.callback((started := server.Server(home, self._port)).stop)
            api = started.wait()
        self._api = api
        ours = {} if "PREFECT_API_URL" in os.environ else {"PREFECT_HOME": str(home)}
        env = {
            **server.QUIET,
            **os.environ,
            **ours,
            "PREFECT_API_URL": api,
            "TOOLTRIAL_STUDY": str(config.folder),
        }
        (ready := home / "serving").unlink(missing_ok=True)
        name = f"{config.tool.name}-{digest(config.folder)[:4]}"
        argv = [
            sys.executable,
            "-P",
            "-c",
            "from tooltrial.flows.ui.deployments import serve; serve()",
            name,
            str(ready),
        ]
        self._stack.callback((deployments := Tethered(argv, env, home / "deployments.log")).stop, 5)
        while not ready.exists():
            if not deployments.alive:
                raise Stopped(f"Runs cannot be launched from the UI; see {home / 'deployments.log'}.")
            time.sleep(0.1)


@contextmanager
def opened(lab: Lab, port: int | None) -> Iterator[Dashboard]:
    with ExitStack() as stack:
        yield Dashboard(lab, port, stack)
