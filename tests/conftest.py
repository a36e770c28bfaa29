import json
import shutil
import signal
from collections import defaultdict

import pytest

from tooltrial import Study
from tooltrial.agents import gateway
from tooltrial.cli import main
from tooltrial.flows.ui.server import Server

# A background job ignores Ctrl-C, and `nohup` a hang-up. So would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Builds go to a temporary folder, never the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True, scope="session")
def steady_commits():
    """A commit's id seeds the simulated agent, which slips at times. So the clock stays out of it."""
    with pytest.MonkeyPatch.context() as patch:
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_DATE", "2026-01-01T00:00:00Z")
        yield


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory, private_cache):
    """One real server for every test that runs a flow."""
    server = Server(tmp_path_factory.mktemp("prefect"))
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PREFECT_HOME", str(server.home))
            patch.setenv("PREFECT_API_URL", server.wait())
            yield server
    finally:
        server.stop()


@pytest.fixture(scope="session")
def measured_demo(tmp_path_factory, prefect_server):
    study = Study.init(tmp_path_factory.mktemp("measured") / "demo", example="demo")
    study.baseline()
    return study.folder


@pytest.fixture
def demo(measured_demo, tmp_path):
    """A copy of the demo study, with its baseline."""
    return Study(shutil.copytree(measured_demo, tmp_path / "étude 1"))


class Payments(dict):
    """An account with no limit, which keeps its charges."""

    def admit(self, charge):
        self[charge.conversation, charge.position] = charge

    record = admit

    @property
    def costs(self):
        return [charge.cost for charge in self.values()]


@pytest.fixture
def paid(monkeypatch):
    """Let models be asked with no run open. Gives the charges."""
    payments = Payments()
    monkeypatch.setattr(gateway, "_accounts", defaultdict(lambda: [payments]))
    return payments


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in a folder, in this process. Gives its envelope, or its text."""

    def run(folder, *argv):
        monkeypatch.chdir(folder)
        capsys.readouterr()
        run.code = main.run(argv)
        out, run.stderr = capsys.readouterr()
        return json.loads(out) if out.startswith('{"ok"') else out

    return run
