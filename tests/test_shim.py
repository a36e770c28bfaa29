import json
import random
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from benches import script_bench

from tooltrial.evaluator import shim
from tooltrial.router.replay.sides import identity
from tooltrial.system import snapshots


@pytest.fixture(params=["sandbox = true", "sandbox = false"])
def session(request, tmp_path):
    """Run a shell command against a script behind the shim. Gives what it printed, and the calls."""

    def run(script, command, tool="read_only = ['*']", seconds=30):
        bench = script_bench(tmp_path / "my études", script, tool, f"[run]\n{request.param}")
        with bench.open(bench.start) as recorder:
            ran = recorder.space.shell(command, seconds=seconds)
            run.snapshots = recorder.snapshots
            return ran, recorder.calls(command)

    return run


def test_records_arguments_streams_and_exit_code(session):
    ran, (call,) = session('cat; echo "$2"; echo oops >&2; exit 3', "echo in | t a 'b c'; echo $?")
    assert ran.stdout == "in\nb c\noops\n3\n"
    assert (call.argv, call.stdin, call.stdout, call.stderr) == (("a", "b c"), "in\n", "in\nb c\n", "oops\n")
    assert (call.exit_code, call.stdout_piped, call.stderr_discarded) == (3, False, False)


def test_notes_a_pipe_and_a_discarded_stderr(session):
    ran, (call,) = session("echo out; echo hint >&2", "t 2>/dev/null | cat")
    assert (ran.stdout, call.stderr, call.stdout_piped, call.stderr_discarded) == (
        "out\n",
        "hint\n",
        True,
        True,
    )


def test_leaves_unread_input_to_the_shell_loop(session):
    ran, calls = session('echo "got $1"', "seq 3 | while read n; do t $n; done")
    assert ran.stdout == "got 1\ngot 2\ngot 3\n"
    assert [call.stdin for call in calls] == ["", "", ""]


def test_passes_long_input_and_files_whole(session):
    ran, calls = session("wc -l", "seq 50000 | t; seq 7 > f; t < f")
    assert ran.stdout.split() == ["50000", "7"]
    assert [call.stdin.count("\n") for call in calls] == [50000, 7]


def test_a_closed_pipe_stops_the_tool(session):
    ran, (call,) = session("exec yes", "t | head -1; echo ${PIPESTATUS[0]}")
    assert (ran.stdout, call.closed, call.exit_code) == ("y\n141\n", True, -13)


def test_streams_and_forwards_signals(session):
    script = "trap 'echo bye; exit 9' TERM; echo up; while :; do sleep 0.05; done"
    ran, (call,) = session(script, "t > log & until grep -qs up log; do sleep 0.05; done; kill $!; wait $!")
    assert (ran.exit_code, call.stdout) == (9, "up\nbye\n")


def test_a_login_shell_keeps_the_shim(session):
    assert session("echo hi", "bash -lc t")[1][0].stdout == "hi\n"


def test_a_tool_that_starts_itself_makes_one_call(session):
    ran, calls = session('[ -n "$1" ] && echo inner || t x', "t")
    assert (ran.stdout, len(calls)) == ("inner\n", 1)


def test_the_deadline_ends_the_whole_tree(session):
    nap = f"{random.uniform(900, 999):.6f}"
    ran, (call,) = session(f"setsid sleep {nap} & echo started; sleep {nap}", "t", seconds=2)
    assert (ran.timed_out, call.exit_code, call.stdout) == (True, None, "started\n")
    for _ in range(100):
        if not (left := [p for p in psutil.process_iter(["cmdline"]) if nap in (p.info["cmdline"] or [])]):
            break
        time.sleep(0.05)
    assert not left


def test_snapshots_the_folder_around_a_write(session, tmp_path):
    (tmp_path / "my études/state").mkdir(parents=True)
    (tmp_path / "my études/state/n").write_text("1\n")
    _, (write, read) = session('[ "$1" = set ] && echo 2 > n; cat n', "t set; t get", "fixture = 'state'")
    contents = [snapshots.files(session.snapshots[name])["n"] for name in (write.before, write.after)]
    assert contents == [b"1\n", b"2\n"]
    assert write.after == read.before == read.after


@pytest.mark.parametrize(("script", "changed"), [("cat a", False), ("printf 2 1<> a", True)])
def test_a_folder_is_copied_only_once_it_has_changed(tmp_path, script, changed):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a").write_text("1")
    bench = script_bench(tmp_path, script, "fixture = 'data'")
    with bench.open(bench.start) as recorder:
        recorder.space.shell("t", seconds=30)
        (call,) = recorder.calls()
        assert len(list(recorder.space.root.glob("records/*/a"))) == changed
    assert recorder.snapshots[call.before] == bench.start
    assert snapshots.files(recorder.snapshots[call.after]) == {"a": b"2" if changed else b"1"}


def test_refuses_what_is_not_declared_read_only(session):
    ran, calls = session("echo ran $1", "t list; t close 1; t close --help", "read_only = ['list']")
    assert [call.refused for call in calls] == [False, True, False]
    assert ran.stdout.count("ran") == 2


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("issue list --state open", True),
        ("--json -R list issue list", True),
        ("-R=x issue list", True),
        ("issue close 1", False),
        ("--profile issue list close", False),
        ("-R issue list", False),
        ("issue close --help", True),
        ("issue comment 1 --body --help", False),
        ("issue comment 1 -- x --help", False),
        ("--version", True),
        ("api repos/x", True),
        ("api repos/x -XPOST", False),
        ("api --method=POST repos/x", False),
        ("", False),
    ],
)
def test_read_only_rules(call, expected):
    assert (
        shim.read_only(call.split(), ["issue list", "api !-X !--method"], ["--json", "-R REPO"]) is expected
    )


def test_the_bench_runs_a_call_again_on_its_snapshot(tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "state/n").write_text("x")
    bench = script_bench(tmp_path, "printf x >> n; cat n; echo; pwd", "fixture = 'state'")
    first = bench.run([])
    assert first.stdout == bench.run([], first).stdout == "xx\n/tooltrial/attempt/work\n"
    assert bench.run([], first.model_copy(update={"before": first.after})).stdout.startswith("xxx\n")
    assert (tmp_path / "state/n").read_text() == "x"


def test_a_call_keeps_the_variables_that_its_commands_set_and_no_others(session):
    _, calls = session("true", "cd ..; t; VISUAL='sed -i s/a/b/' t; export TZ=Asia/Tokyo F=$PWD/f; t")
    assert [call.env for call in calls] == [
        (),
        ("VISUAL=sed -i s/a/b/",),
        ("F=/tooltrial/attempt/f", "TZ=Asia/Tokyo"),
    ]


def test_the_bench_runs_a_call_again_with_its_variables(tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "state/n").write_text("a")
    bench = script_bench(tmp_path, '${VISUAL:-false} "$FILE"; cat n', "fixture = 'state'")
    plain = bench.run([])
    edit = plain.model_copy(update={"env": ("FILE=/tooltrial/attempt/work/n", "VISUAL=sed -i s/a/b/")})
    again = bench.run([], edit)
    assert (plain.stdout, again.stdout, again.env) == ("a", "b", edit.env)
    assert identity(plain) != identity(again)


def test_its_notes_are_json_whatever_the_arguments_hold():
    rng = random.Random(0)
    letters = ['"', "\\", "'", "\n", "\x01", "É", "\U0001f600", "\udcff", "True", " "]
    for _ in range(200):
        argv = ["".join(rng.choices(letters, k=rng.randrange(6))) for _ in range(rng.randrange(4))]
        note = {"argv": argv, "seconds": rng.random() ** 40, "exit_code": -9, "cut": True, "after": None}
        assert json.loads(shim._as_json(note).encode()) == note


def test_a_call_runs_though_another_thread_forked_while_the_shim_was_written(tmp_path, monkeypatch):
    bench, opened, children = script_bench(tmp_path, "echo hi"), Path.open, []

    def forking(path, mode="r", *args, **options):
        file = opened(path, mode, *args, **options)
        if (path.name, mode) == ("t", "w"):
            children.append(subprocess.Popen(["sleep", "1"], pass_fds=[file.fileno()]))
        return file

    monkeypatch.setattr(Path, "open", forking)
    call = bench.run(["count"])
    assert [child.wait() for child in children] == [0, 0]
    assert call.stdout == "hi\n"
