"""The Prefect server of a run: the user's, the one that `ui` started, or a new one on loopback.

Prefect reads its settings when it is imported, so nothing here imports it before they are set.
"""

import json
import os
import shlex
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from tooltrial.model.errors import Stopped
from tooltrial.system import places

START_SECONDS = 240
QUIET = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}
# With Prefect's defaults, task runs are recorded minutes late.
_BATCHED = {
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "500",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
}
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Server:
    """A real server in a session of its own, so that Ctrl-C spares it. It ends when we do, however we end."""

    def __init__(self, home: Path, *, port: int = 0, ui: bool = False) -> None:
        self.home, self.port = home, port or _free_port()
        self.url = f"http://127.0.0.1:{self.port}/api"
        home.mkdir(parents=True, exist_ok=True)
        self._is_new = not (home / "prefect.db").exists()
        if self._is_new and _blank().exists():
            shutil.copyfile(_blank(), home / "new.db")
            (home / "new.db").rename(home / "prefect.db")
        env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        env |= QUIET | _BATCHED | {
            "PREFECT_HOME": str(home),
            "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
            "PREFECT_SERVER_API_HOST": "127.0.0.1",
            "PREFECT_SERVER_API_PORT": str(self.port),
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://127.0.0.1:{self.port}",
            "PREFECT_SERVER_UI_ENABLED": str(ui),
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        }  # fmt: skip
        app = ("--factory", "prefect.server.api.server:create_app", "--log-level", "warning")
        serve = shlex.join((sys.executable, "-P", "-m", "uvicorn", *app, "--port", str(self.port)))
        # `cat` returns when our end of its pipe closes.
        script = f"exec 3<&0; (cat <&3 >/dev/null; kill -KILL 0) & exec {serve}"
        with (home / "server.log").open("wb") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", script], cwd=home, env=env, stdin=subprocess.PIPE, stdout=log, stderr=log,
                start_new_session=True,
            )  # fmt: skip

    def wait(self) -> str:
        """The API's address, once the server answers."""
        deadline = time.monotonic() + START_SECONDS
        while not healthy(self.url):
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise Stopped(
                    f"The Prefect server did not start; see {self.home / 'server.log'}. "
                    f"Removing {self.home} loses no result."
                )
            time.sleep(0.1)
        if self._is_new and not _blank().exists():
            _save_blank(self.home / "prefect.db")
        self._is_new = False
        return self.url

    def stop(self) -> None:
        """End it gently, so that it records the task runs that it still holds."""
        self._process.send_signal(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(20)
        self._process.communicate()


def healthy(url: str) -> bool:
    try:
        with _direct.open(f"{url}/health", timeout=5):
            return True
    except OSError:
        return False


def running(home: Path) -> str | None:
    """The address of a server that needs no starting: the user's own, or one that `ui` keeps."""
    if url := os.environ.get("PREFECT_API_URL"):
        return url
    with suppress(OSError, ValueError):
        if healthy(url := json.loads((home / "ui.json").read_text())["url"]):
            return str(url)
    return None


@contextmanager
def connected(home: Path, server: Server | str) -> Iterator[str]:
    """Import Prefect, and point it at a server. Gives the API's address."""
    ours = {"PREFECT_LOGGING_LEVEL": "CRITICAL"} | (
        {"PREFECT_HOME": str(home)} if server != running(home) else {}
    )
    added = {name: value for name, value in (QUIET | ours).items() if name not in os.environ}
    os.environ.update(added)
    try:
        from prefect.settings import PREFECT_API_URL, temporary_settings
    finally:
        for name in added.keys() - QUIET.keys():
            del os.environ[name]
    url = server if isinstance(server, str) else server.wait()
    with temporary_settings({PREFECT_API_URL: url}):
        yield url


def _blank() -> Path:
    """An empty Prefect database. Copying it is much quicker than running Prefect's migrations."""
    return places.cache() / f"prefect-{version('prefect')}.db"


def _save_blank(database: Path) -> None:
    _blank().parent.mkdir(parents=True, exist_ok=True)
    draft = _blank().with_suffix(f".{os.getpid()}")
    with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(draft)) as target:
        source.backup(target)
    draft.rename(_blank())


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
