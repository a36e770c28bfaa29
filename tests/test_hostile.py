"""Tools and agents that misbehave. Memory stays bounded, and what we cut is marked."""

import tracemalloc

import psutil
import pytest
from benches import script_bench
from studies import study_of

from tooltrial.evaluator import attempt, recorder, shim
from tooltrial.experiments.lab import Lab
from tooltrial.model.experiment import Slot
from tooltrial.model.transcript import Step, Transcript
from tooltrial.system import processes

ROOT = "$TOOLTRIAL_WORKSPACE"


def shell_agent(agent, task, space):
    """Runs its `model` as a command, and answers 3."""
    ran = space.shell(agent.model, seconds=agent.command_seconds)
    step = Step(command=agent.model, output=ran.stdout, exit_code=None if ran.timed_out else ran.exit_code)
    return Transcript(steps=(step,), final="ANSWER: 3")


@pytest.fixture
def perform(tmp_path, monkeypatch):
    """An attempt in which the agent runs one command, as it comes back from storage."""
    monkeypatch.setattr("tooltrial.agents.base.adapter", lambda agent: shell_agent)

    def run(script, command, seconds=300, sandbox="true", **study):
        agent = f"kind = 'simulated'\nmodel = '''{command} '''\ncommand_seconds = {seconds}"
        lab = Lab(study_of(tmp_path, script, agent=agent, rest=f"[run]\nsandbox = {sandbox}", **study).folder)
        record = attempt.attempt(lab.request(Slot(key="k", commit=lab.base, question="one", seed=0)))
        run.snapshots = record.snapshots
        id_ = lab.store.attempts.add(record, "k", lab.store.runs.begin("baseline", {}), "baseline")
        return lab.store.attempts.load([id_])[0]

    return run


def test_a_gigabyte_of_output(tmp_path):
    script = "yes 0123456789abcdef | head -c 1000000000"
    with script_bench(tmp_path, script).open(b"") as recording:
        tracemalloc.start()
        ran = recording.space.shell("t", seconds=600)
        (call,) = recording.calls()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert (call.stdout_bytes, call.cut, len(call.stdout), call.exit_code) == (10**9, True, shim.KEEP, 0)
    assert f"[tooltrial cut {10**9 - 2 * processes.KEEP} bytes]" in ran.stdout
    assert peak < 16 << 20


def test_many_large_outputs_make_a_bounded_record_and_small_ones_stay_whole(perform):
    made = perform('yes | head -c "$1"', "for n in $(seq 20); do t 900000 >/dev/null; done; t 6")
    *large, small = made.calls
    assert sum(len(call.stdout) for call in made.calls) <= recorder.TEXT_LIMIT
    assert {(call.cut, call.stdout_bytes) for call in large} == {(True, 900000)}
    assert "c-truncated" not in made.summary.labels
    assert (small.stdout, small.cut, made.complete) == ("y\ny\ny\n", False, True)


def test_many_large_writes_make_a_bounded_record(perform, monkeypatch):
    monkeypatch.setattr(recorder.snapshots, "LIMIT", 100_000)
    monkeypatch.setattr(recorder, "SNAPSHOTS_LIMIT", 400_000)
    script = "head -c 80000 /dev/urandom > data"
    made = perform(script, "for n in $(seq 9); do t; done", tool="fixture = 'f'", files={"f/data": ""})
    assert sum(map(len, perform.snapshots.values())) <= 400_000
    assert (bool(made.calls[0].after), made.calls[-1].after, bool(made.after)) == (True, None, True)


def test_binary_passes_through_whole_and_its_bytes_are_kept_for_the_replay(perform):
    made = perform("cat", r"printf 'a\0\377\376' | t $'\xff' | od -An -tx1")
    (call,) = made.calls
    assert made.transcript.steps[0].output.split() == ["61", "00", "ff", "fe"]
    assert (call.stdout, call.stdout_bytes) == ("a\0\ufffd\ufffd", 4)
    assert call.stdin_latin1 and call.stdin.encode("latin-1") == b"a\0\xff\xfe"


@pytest.mark.parametrize("source", ["", "< /dev/tty"])
@pytest.mark.parametrize("sandbox", ["true", "false"])
def test_a_prompt_gets_no_answer_and_does_not_wait(perform, source, sandbox):
    (call,) = perform(f"printf 'Sure? '; read reply {source} || exit 9", "t", sandbox=sandbox).calls
    assert (call.stdout, call.exit_code) == ("Sure? ", 9)


def test_a_hang_that_ignores_signals_and_floods_ends_at_the_deadline(tmp_path):
    with script_bench(tmp_path, "trap '' INT TERM HUP PIPE; exec yes").open(b"") as recording:
        ran = recording.space.shell("t", seconds=3)
        (call,) = recording.calls()
    assert (ran.timed_out, call.exit_code, call.cut) == (True, None, True)


@pytest.mark.parametrize("sandbox", ["true", "false"])
def test_a_daemon_is_not_awaited_and_does_not_outlive_the_attempt(perform, sandbox, tmp_path):
    script = f"setsid bash -c 'exec -a {tmp_path}/daemon sleep 900' & sleep 0.2; echo started"
    (call,) = perform(script, "t", sandbox=sandbox).calls
    assert (call.stdout, call.exit_code) == ("started\n", 0)
    left = [p for p in psutil.process_iter(["cmdline"]) if f"{tmp_path}/daemon" in (p.info["cmdline"] or ())]
    assert all(p.status() == "zombie" for p in psutil.wait_procs(left, 10)[1])


def test_a_hundred_calls_at_once(perform):
    command = "for n in $(seq 100); do t $n & done; wait"
    made = perform("cat f; echo $1", command, tool="read_only = ['*']\nfixture = 'x'", files={"x/f": "in "})
    assert sorted(call.stdout for call in made.calls) == sorted(f"in {n}\n" for n in range(1, 101))
    assert made.complete and len({(call.before, call.after) for call in made.calls}) == 1


def test_calls_past_the_limit_run_and_make_the_attempt_incomplete(perform):
    made = perform("echo ran", f"head -c {shim.MOST_CALLS - 1} /dev/zero >> {ROOT}/records/tally; t; t")
    assert (made.transcript.steps[0].output, len(made.calls), made.complete) == ("ran\nran\n", 1, False)
    assert "more calls than a record holds" in made.transcript.detail


@pytest.mark.parametrize(
    "damage",
    [
        "rm -rf ../records",
        "rm ../records/*.begin",
        "rm ../bin/t",
        f"rm -rf {ROOT}/*",
        "for f in ../records/*.end; do echo '{{' > $f; done",
        "for f in ../records/*.begin; do echo 7 > $f; done",
        "for f in ../records/*.begin; do rm $f; mkfifo $f; done",
        "for f in ../records/*.begin; do ln -sf /dev/zero $f; done",
        "for f in ../records/*.begin; do truncate -s 1G $f; done",
    ],
)
def test_an_attempt_whose_records_are_damaged_is_kept_and_cannot_win(perform, damage):
    made = perform("exit 1", f"t; {damage}")
    assert (made.complete, made.void, made.summary.grade) == (False, False, "wrong")
    assert made.transcript.detail


def test_a_record_cannot_point_at_files_outside(perform, tmp_path):
    link = f"for f in ../records/*.out; do ln -sf {tmp_path}/questions.yaml $f; done"
    made = perform("echo hi", f"t; {link}; cd ..; rm -r work; ln -s {tmp_path} work")
    assert (made.calls[0].stdout, perform.snapshots[made.after]) == ("", b"")


def test_an_agent_that_removes_its_folder_still_reaches_the_tool_and_fails_the_check(perform):
    bank = "- {id: one, question: q, check: test -f f}"
    made = perform("echo hi", 'rm -rf "$PWD"; t', bank=bank, tool="fixture = 'x'", files={"x/f": ""})
    assert ([call.stdout for call in made.calls], made.grade) == (["hi\n"], "wrong")
