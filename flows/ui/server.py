"""The Prefect server of a run: the user's, the one that `ui` started, or a new one on loopback.

Prefect reads its settings when it is imported, so nothing here imports it before they are set.
"""

import os
import shutil
import socket
import sqlite3
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from tooltrial.model.base import digest
from tooltrial.model.errors import Stopped, TooltrialError
from tooltrial.system import places
from tooltrial.system.tether import Tethered

START_SECONDS = 240
QUIET = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
_SERVER = {
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_SERVER_UI_API_URL": "/api",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    # With Prefect's defaults, task runs are recorded minutes late.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "500",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
}
# These serve work pools, pauses and automations. A study has none, and they cost CPU time.
_UNUSED = ("CLEANUP_RECONCILER", "FOREMAN", "LATE_RUNS", "PAUSE_EXPIRATIONS", "REPOSSESSOR", "TRIGGERS")
_SERVER |= {f"PREFECT_SERVER_SERVICES_{name}_ENABLED": "false" for name in _UNUSED}
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Server:
    """A real server, with its UI. A study keeps its port, so that a run's link works again under `ui`."""

    def __init__(self, home: Path, port: int | None = None) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.home, self._lock = home, _lock(home)
        self._lock.acquire()
        try:
            self._start(_port(home, port))
        except BaseException:
            self._lock.release()
            raise

    def _start(self, port: int) -> None:
        home = self.home
        self.url = f"http://127.0.0.1:{port}/api"
        (home / "url").write_text(self.url)
        self._is_new = not (home / "prefect.db").exists()
        if self._is_new and _blank().exists():
            shutil.copyfile(_blank(), home / "new.db")
            (home / "new.db").rename(home / "prefect.db")
        env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        env |= QUIET | _SERVER
        env["PREFECT_HOME"] = str(home)
        env["PREFECT_SERVER_API_PORT"] = str(port)
        env["PREFECT_SERVER_UI_STATIC_DIRECTORY"] = str(_blank().with_name("ui"))
        app = ("--factory", "tooltrial.flows.ui.same_origin:app", "--log-level", "warning")
        address = ("--host", "127.0.0.1", "--port", str(port), "--timeout-graceful-shutdown", "3")
        self._process = Tethered(
            [sys.executable, "-P", "-m", "uvicorn", *app, *address], env, home / "server.log"
        )

    def wait(self) -> str:
        """The API's address, once the server answers."""
        deadline = time.monotonic() + START_SECONDS
        while not healthy(self.url):
            if not self._process.alive or time.monotonic() > deadline:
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
        try:
            self._process.stop()
        finally:
            self._lock.release()


def healthy(url: str) -> bool:
    try:
        with _direct.open(f"{url}/health", timeout=5):
            return True
    except OSError:
        return False


def running(home: Path) -> str | None:
    """The address of a server that needs no starting: the user's own, or one that another command keeps."""
    if url := os.environ.get("PREFECT_API_URL"):
        return url
    if "prefect.context" in sys.modules and (flow := sys.modules["prefect.context"].FlowRunContext.get()):
        return str(flow.client.api_url).rstrip("/")  # we were called from a flow, and become its subflow
    deadline = time.monotonic() + START_SECONDS
    while is_kept(home):
        with suppress(OSError, ValueError):
            if healthy(url := (home / "url").read_text()):
                return url
        if time.monotonic() > deadline:
            raise Stopped(f"Another command keeps a Prefect server in {home} that does not answer. End it.")
        time.sleep(0.2)
    return None


def is_kept(home: Path) -> bool:
    """Whether some command has a server here, which may still be starting."""
    try:
        with _lock(home).acquire(blocking=False):
            return False
    except Timeout:
        return True


def page(url: str, path: str = "runs") -> str:
    """A page of the UI that belongs to an API's address."""
    if "/api/accounts/" in url:  # Prefect Cloud
        site = url.replace("//api.", "//app.").replace("/api/accounts/", "/account/")
        return f"{site.replace('/workspaces/', '/workspace/')}/{path}"
    return f"{url.rstrip('/').removesuffix('/api')}/v2/{path}"


def report_page(home: Path, url: str) -> str | None:
    """Where the study's report is served. Only a server of ours does that."""
    ours = (home / "url").is_file() and (home / "url").read_text() == url
    return f"{url.removesuffix('/api')}/report" if ours else None


@contextmanager
def connected(home: Path, server: Server | str) -> Iterator[str]:
    """Import Prefect, and point it at a server. Gives the API's address."""
    ours = {"PREFECT_LOGGING_LEVEL": "CRITICAL"}
    if "PREFECT_API_URL" not in os.environ:  # otherwise the user's profile may hold their key
        ours["PREFECT_HOME"] = str(home)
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


def _lock(home: Path) -> FileLock:
    return FileLock(home / "server.lock", thread_local=False)


def _blank() -> Path:
    """An empty Prefect database. Copying it is much quicker than running Prefect's migrations."""
    return places.cache() / f"prefect-{version('prefect')}" / "blank.db"


def _save_blank(database: Path) -> None:
    _blank().parent.mkdir(parents=True, exist_ok=True)
    draft = _blank().with_suffix(f".{os.getpid()}")
    with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(draft)) as target:
        source.backup(target)
    draft.rename(_blank())


def _port(home: Path, wanted: int | None) -> int:
    """The port asked for. Otherwise the study's usual one, or any if that is taken."""
    for port in [wanted] if wanted else [20000 + int(digest(home), 16) % 10000, 0]:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    raise TooltrialError(f"Port {wanted} is in use. Pass another with --port, or leave it out.")
