"""A real Dask cluster on loopback. Each worker has its own cache and key, and cannot see the study."""

import itertools
import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import dask
import distributed
import pytest
from faults import Runner, begun, count, kill, until
from studies import edit, scripted, study_of

from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running import remote
from tooltrial.model.errors import Stopped
from tooltrial.standins.scripted_model import Reply, ScriptedModel
from tooltrial.system import sandbox, snapshots

pytestmark = pytest.mark.skipif(not sandbox.program(), reason="needs bubblewrap")
BANK = """
- {id: one, question: How many?, expect: 3}
- {id: two, question: How many?, check: 'bash {study}/checks/two.sh'}
"""
FILES = {
    "checks/two.sh": 'source "$(dirname "$0")/shared.sh"',
    "checks/shared.sh": '[ "$(t count)" = 3 ]',
    "checks/.env": "KEY=hidden",
    "notes.txt": "private",
}


@contextmanager
def cluster(tmp_path, study):
    """Gives the scheduler, and each worker's process by its key."""
    quiet = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=0, processes=True, protocol="tcp", **quiet) as scheduler:
        study.mkdir()
        workers = {}
        for key in ("first-key", "second-key"):
            env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
            env |= {"KEY": key, "XDG_CACHE_HOME": str(tmp_path / key), "HOME": str(tmp_path / key)}
            env |= {"DO_NOT_TRACK": "1"}
            hiding = ("bwrap", "--dev-bind", "/", "/", "--tmpfs", study, "--remount-ro", study)
            options = (
                "--no-nanny --no-dashboard --nthreads 1 --host 127.0.0.1 --dashboard-address 127.0.0.1:0"
            )
            argv = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
            (tmp_path / key).mkdir()
            workers[key] = subprocess.Popen(
                [*hiding, *argv, *options.split()], cwd=tmp_path / key, env=env, start_new_session=True
            )
        try:
            scheduler.wait_for_workers(2, timeout=300)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers.values():
                kill(worker)


def remote_study(folder, model, address):
    rest = f"[run]\nrepeats = 4\nconcurrency = 2\nscheduler = '{address}'"
    tool = "read_only = ['*']\nbuild = 'date +%N > built'"
    agent = scripted(model) + "\nkey_env = 'KEY'"
    script = '[ "$1" = built ] && cat "$(dirname "$0")/built" || echo 3'
    return study_of(folder, script, BANK, tool, agent, rest, FILES)


def test_workers_build_once_use_their_own_keys_and_one_may_die(tmp_path, prefect_server, monkeypatch):
    monkeypatch.setenv("KEY", "our-own-key")
    firsts, both = itertools.count(), threading.Barrier(2)

    def script(request):
        if request.step:
            return "ANSWER: 3"
        if (number := next(firsts)) < 2:
            both.wait(300)
        elif number == 4:
            kill(workers[request.key])
        return Reply(command="t built")

    with cluster(tmp_path, tmp_path / "s") as (address, workers), ScriptedModel(script) as model:
        study = remote_study(tmp_path / "s", model, address)
        result = study.baseline()
    assert (result.answers["right"], result.labels, begun(model)) == (8, {"clean": 8}, 9)
    builds = {(request.key, request.results[0]) for request in model.requests if request.step}
    assert sorted(key for key, _ in builds) == sorted(workers) and len({stamp for _, stamp in builds}) == 2


@pytest.mark.slow
def test_attempts_that_end_after_the_run_was_killed_are_collected(tmp_path, prefect_server, monkeypatch):
    monkeypatch.setenv("KEY", "our-own-key")
    killed = threading.Event()
    with (
        cluster(tmp_path, tmp_path / "s") as (address, _),
        ScriptedModel(lambda request: killed.wait(300) and count(request)) as model,
    ):
        study = remote_study(tmp_path / "s", model, address)
        process = Runner(study.folder, tmp_path / "tmp").start("baseline")
        until(lambda: begun(model) == 2)
        kill(process)
        killed.set()
        assert (study.resume().answers["right"], begun(model)) == (8, 8)


@pytest.mark.slow
def test_workers_keep_to_the_budget_after_the_run_is_killed(tmp_path, prefect_server, monkeypatch):
    monkeypatch.setenv("KEY", "our-own-key")
    killed = threading.Event()
    with (
        cluster(tmp_path, tmp_path / "s") as (address, _),
        ScriptedModel(lambda r: (r.step < 2 or killed.wait(300)) and Reply(command="t")) as model,
    ):
        study = remote_study(tmp_path / "s", model, address)
        edit(study.folder / "tooltrial.toml", "max_cost = 100", "max_steps = 100")
        edit(study.folder / "tooltrial.toml", "input = 1000", "input = 100")
        process = Runner(study.folder, tmp_path / "tmp").start("baseline", "--budget", "5")
        until(lambda: len(model.requests) == 6)
        kill(process)
        killed.set()
        assert "budget of $5.00" in study.resume().warnings[0]
    bill = model.usage.input_tokens / 10_000
    assert study.status().spend.cost == pytest.approx(bill) and 5 <= bill < 5 + 2 * 0.11


def test_only_what_is_named_and_its_neighbours_leave_the_study(tmp_path):
    lab = Lab(study_of(tmp_path, bank=BANK, files=FILES).folder)
    assert sorted(snapshots.files(remote.study_files(lab))) == ["checks/shared.sh", "checks/two.sh"]


def test_a_scheduler_that_is_not_there_stops_the_run(tmp_path, prefect_server):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": 1}):
        closed.bind(("127.0.0.1", 0))
        study = study_of(tmp_path, rest=f"[run]\nscheduler = 'tcp://127.0.0.1:{closed.getsockname()[1]}'")
        with pytest.raises(Stopped, match="run.scheduler"):
            study.baseline()
