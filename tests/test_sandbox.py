"""What the sandbox shows, and what it keeps closed. Every secret and server here is the test's own."""

import os
import socket
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from benches import script_bench
from studies import write

from tooltrial import TooltrialError
from tooltrial.candidates.build import run_in
from tooltrial.evaluator import grade
from tooltrial.system import network, sandbox, snapshots
from tooltrial.system.workspace import Workspace

pytestmark = pytest.mark.skipif(sandbox.program() is None, reason="bubblewrap does not work here")
CURL = "curl -fsS -m 20"


@pytest.fixture
def home(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        monkeypatch.setenv("HOME", name)
        for variable in (
            "PYENV_ROOT",
            "RUSTUP_HOME",
            "HTTP_PROXY",
            "HTTPS_PROXY",
            "http_proxy",
            "https_proxy",
        ):
            monkeypatch.delenv(variable, raising=False)
        yield Path(name)


@contextmanager
def serving():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"hello")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.at = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def ways(study, tool=""):
    """A function for each kind of command: an agent's, a check, and a build or a test."""
    bench = script_bench(study, 'eval "$1"', f"read_only = ['*']\n{tool}")

    def step(command):
        with bench.open(b"") as recorder:
            return recorder.space.shell(command, seconds=60)

    def check(command):
        with bench.open(b"", examiner=True) as recorder:
            return recorder.space.shell(command, seconds=60)

    return step, check, lambda command: run_in(bench.config, bench.build.folder, command)


def test_no_command_reads_the_users_files_unless_the_study_names_them(home, tmp_path):
    secrets = {"projects/other/.env": "made-up", ".bashrc": "made-up", "study.bundle": "made-up"}
    write(home, secrets | {"data/shown": "named"})
    write(tmp_path, {"elsewhere": "made-up"})
    files = " ".join(map(str, [*map(home.joinpath, secrets), tmp_path / "elsewhere", home / "data/shown"]))
    for run in ways(home / "study", "reads = ['~/data']"):
        assert run(f"cat {files} 2>/dev/null; touch {home}/data/litter 2>/dev/null").stdout == "named"
    assert not (home / "data/litter").exists()


def test_a_study_that_reads_everything_still_hides_its_exam(home):
    write(home, {"study/questions.yaml": "made-up"})
    step, *_ = ways(home / "study", "reads = ['/', '~']")
    write(home, {"notes": "named"})
    assert step(f"cat {home}/notes {home}/study/questions.yaml 2>/dev/null").stdout == "named"


def test_no_command_reaches_a_server_or_a_socket_of_ours_unless_the_study_names_it(home):
    with serving() as closed, serving() as named, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(f"\0{home}")
        unix.listen()
        connect = f"import socket; socket.socket(socket.AF_UNIX).connect(chr(0) + '{home}')"
        for run in ways(home / "study", f"hosts = ['localhost:{named.server_port}']"):
            assert run(f"{CURL} {named.at}").stdout == "hello"
            assert not run(f"{CURL} {closed.at}").ok
            assert not run(f"{CURL} --noproxy '' {closed.at}").ok
            assert not run(f"{CURL} --noproxy '' -p localhost:{closed.server_port}").ok
            assert "ConnectionRefused" in run(f'{sys.executable} -c "{connect}"').stdout
        assert closed.asked == []
        assert ways(home / "open", "hosts = ['*']")[0](f"{CURL} {closed.at}").stdout == "hello"


def test_a_build_reaches_other_machines_and_the_index_and_files_that_it_is_passed(home, monkeypatch):
    write(home, {"wheels/one": "wheel"})
    with serving() as registry, serving() as index:
        monkeypatch.setenv("INDEX", f"http://me:123@{index.at}/simple")
        monkeypatch.setenv("LINKS", str(home / "wheels"))
        step, _, build = ways(home / "study", "build_env = ['INDEX', 'LINKS']")
        assert build(f"{CURL} $INDEX; cat $LINKS/one").stdout == "hellowheel"
        monkeypatch.setattr(network, "_ours", lambda family, host: family != socket.AF_INET)
        assert build(f"{CURL} --noproxy '' {registry.at}/a?b -: --noproxy '' -p {registry.at}/c").ok
        assert registry.asked == ["/a?b", "/c"]
        assert not step(f"{CURL} {index.at} || {CURL} {registry.at} || cat {home}/wheels/one").ok


def test_a_named_host_keeps_its_name_and_port_and_a_forward_comes_at_any_time():
    with serving() as server, Workspace(sandbox.Sandbox()) as space:
        space.sandbox = space.sandbox.reaching(
            ("api.example.test", 80), by=lambda client: network.tunnel(server.server_address, client)
        )
        assert space.shell(f"echo kept > /tmp/file; {CURL} api.example.test", seconds=60).stdout == "hello"
        assert not space.shell(f"{CURL} {server.at}", seconds=60).ok
        space.forward(server.server_port)
        assert space.shell(f"cat /tmp/file; {CURL} {server.at}", seconds=60).stdout == "kept\nhello"


def test_the_addresses_of_a_backend_are_read_from_its_variables():
    variables = {"A": "https://a.test/v1", "B": "postgres://u:12@b.test:5432/db", "C": "'10.0.0.5:80'"}
    variables |= {"PGPORT": "5433", "AT": "12:30", "TOKEN": "made-up", "D": "http://u:p@d.test"}
    found = {f"{host}:{port}" for host, port in network.mentioned(variables)}
    assert found == {"a.test:443", "b.test:5432", "10.0.0.5:80", "localhost:5433", "d.test:80"}


def test_toolchains_under_home_work_and_show_nothing_beside_them(home, monkeypatch):
    programs = {
        ".pyenv/shims/py": 'cat "$PYENV_ROOT/versions/3/text"',
        ".cargo/bin/rs": 'cat "$RUSTUP_HOME/toolchains/text"',
        ".nvm/versions/node/v1/bin/js": 'cat "$(dirname "$0")/../share/text"',
        ".local/share/uv/tools/x/bin/x": f"cat {home}/.local/share/uv/tools/x/text",
        "projects/other/bin/own": 'cat "$(dirname "$0")/../lib/text"',
    }
    needed = (".pyenv/versions/3", ".rustup/toolchains", ".nvm/versions/node/v1/share", "projects/other/lib")
    write(home, {path: f"#!/bin/sh\n{body}" for path, body in programs.items()})
    write(home, {f"{folder}/text": "ok " for folder in (*needed, ".local/share/uv/tools/x")})
    write(home, dict.fromkeys((".local/share/uv/tools/x/pyvenv.cfg", ".nvm/versions/node/v1/include/h"), ""))
    secrets = (".cargo/credentials.toml", ".local/share/keyrings/login", "projects/other/.env", ".netrc")
    write(home, dict.fromkeys((*secrets, ".local/include/h"), "made-up"))
    for path in programs:
        (home / path).chmod(0o755)
    (home / ".local/bin").mkdir()
    (home / ".local/bin/x").symlink_to("../share/uv/tools/x/bin/x")
    folders = [home, home / ".local/bin", *((home / path).parent for path in programs if "uv" not in path)]
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.defpath]))
    for run in ways(home / "study"):
        assert run(f"py; rs; js; x; own; grep -rl made-up {home}").stdout == "ok " * 5


def test_tmp_lasts_between_steps_and_no_longer_and_a_step_cannot_end_the_sandbox(tmp_path):
    with Workspace(sandbox.Sandbox()) as space, Workspace(sandbox.Sandbox()) as other:
        assert space.shell(f"echo 1 > /tmp/{tmp_path.name}; kill -9 $$", seconds=60).exit_code == 137
        assert space.shell("sleep 60", seconds=0.1).timed_out
        assert space.run(["no-such-program"], seconds=60).exit_code == 127
        assert space.shell(f"kill -INT 1; kill 1; cat /tmp/{tmp_path.name}", seconds=60).stdout == "1\n"
        assert not other.shell(f"cat /tmp/{tmp_path.name}", seconds=60).ok
    assert not Path("/tmp", tmp_path.name).exists()


@pytest.mark.parametrize("sandboxed", ["true", "false"])
def test_the_tools_home_is_part_of_its_state(tmp_path, sandboxed):
    write(tmp_path, {"start/.notes": "one\n"})
    script = '[ -z "$1" ] || echo "$1" >> ~/.notes; cat ~/.notes; ls -A'
    bench = script_bench(tmp_path, script, "home = 'start'", f"[run]\nsandbox = {sandboxed}")
    assert bench.config.kind == "fixture"
    read, added = bench.run([]), bench.run(["two"])
    assert (read.stdout, read.after) == ("one\n", snapshots.name(bench.start))
    assert snapshots.files(left := bench.snapshot(added.after)) == {"(home)/.notes": b"one\ntwo\n"}
    assert bench.run([], added.model_copy(update={"before": added.after})).stdout == "one\ntwo\n"
    check = "grep two ~/.notes && ! grep two $START_HOME/.notes && diff -r $START ."
    assert [grade.check(check, bench, each).grade for each in (left, bench.start)] == ["right", "wrong"]
    with bench.open(bench.start) as recorder:
        space = recorder.space
        space.run(["sh", "-c", "touch ~/own; t two"], seconds=60, env={"HOME": str(space.home)})
        assert recorder.snapshot(space.folder) == added.after
    assert (tmp_path / "start/.notes").read_text() == "one\n"


@pytest.mark.parametrize("folder", [".", "missing"])
def test_a_home_that_is_missing_or_holds_the_study_is_refused(tmp_path, folder):
    with pytest.raises(TooltrialError, match=r"tool\.home"):
        script_bench(tmp_path, "true", f"home = '{folder}'")
