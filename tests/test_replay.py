import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from benches import script_bench

from tooltrial.model.attempt import Attempt
from tooltrial.model.call import Call
from tooltrial.model.label import Label, Recheck
from tooltrial.router import replay as replaying
from tooltrial.router.replay import Side, Sides, Terms
from tooltrial.router.replay.noise import difference, difference_of_files
from tooltrial.system import snapshots

TARGET = "c-truncated"


def label_of(call):
    if call.exit_code:
        return "B" if "try" in call.stderr else "A"
    if "list" in call.argv:
        return "B" if "more" in call.stderr and not call.stderr_discarded else TARGET
    return "clean"


def label(calls, question):
    return [call.model_copy(update={"label": Label(name=label_of(call))}) for call in calls]


def recheck(old, new, question):
    outcome = "fixed" if new.label.name == "clean" or new.exit_code else "guided"
    return Recheck(outcome=outcome if new.label.name in ("clean", "B") else "misleads", evidence="")


def replay(baseline, target, base, candidate, each=map, **terms):
    questions = {attempt.question: attempt.question for attempt in baseline}
    sides = Sides(base, candidate, recheck, each=each)
    return replaying.replay(baseline, sides, Terms(target, questions=questions, **terms))


def side(behave=lambda argv: {}, log=None):
    """A tool that prints `rows`, but for what `behave` returns. None means that it cannot be run."""

    def run(call):
        (log if log is not None else []).append(call.argv)
        fields = behave(" ".join(call.argv))
        return None if fields is None else Call(**{"argv": call.argv, "stdout": "rows\n", **fields})

    return Side(run, label, lambda name: {})


def on(command, **fields):
    return side(lambda argv: fields if argv == command else {})


def attempt(id, *commands, **fields):
    calls = [Call(argv=tuple(command.split()), **fields) for command in commands]
    return Attempt(id=id, question=f"q{id}", calls=tuple(label(calls, "")))


BASELINE = [attempt(1, "count", "list"), attempt(2, "count")]


def test_an_unchanged_tool_is_rejected_and_each_call_runs_once():
    log = []
    found = replay(BASELINE, TARGET, side(), side(log=log))
    assert "Nothing that an agent sees" in found.rejection
    assert (found.calls, found.compared, found.reach) == (3, 3, ())
    assert sorted(log) == [("--help",), ("count",), ("count", "--help"), ("list",), ("list", "--help")]


def test_a_warning_moves_a_label_and_only_it_is_labelled():
    labelled = []
    warns = on("list", stderr="more rows exist")
    counting = Side(warns.run, lambda calls, q: labelled.append(q) or label(calls, q), warns.files)
    with ThreadPoolExecutor(3) as pool:
        found = replay(BASELINE, TARGET, side(), counting, each=pool.map)
    assert (found.rejection, found.reach, set(labelled)) == (None, (1,), {"q1"})
    assert [(m.attempt, m.call, m.parts, m.before, m.after) for m in found.moves] == [
        (1, 1, ("stderr",), TARGET, "B")
    ]


def test_a_warning_that_the_agent_discarded_moves_no_label():
    found = replay([attempt(1, "list", stderr_discarded=True)], TARGET, side(), on("list", stderr="more"))
    assert found.changes and not found.moves and found.foregone


@pytest.mark.parametrize(
    "command, fields",
    [("count", {"stdout": "x"}), ("list", {"stdout": "rows\nmore\n"}), ("count", {"exit_code": 1})],
)
def test_the_contract_holds_unless_waived(command, fields):
    rejection = replay(BASELINE, TARGET, side(), on(command, **fields)).rejection
    assert f": `{command}`" in rejection and "--with-stdout-change" in rejection
    found = replay(BASELINE, TARGET, side(), on(command, **fields), declared=True)
    assert found.rejection is None and [change.kind for change in found.behaviour] == ["other"]


@pytest.mark.parametrize(
    "command", ["list --help", "help list", "--json schema", "count -h", "--version", ""]
)
def test_help_and_schema_may_change(command):
    found = replay([attempt(1, command)], TARGET, side(), on(command, stdout="new"))
    assert found.changes and not found.rejection


@pytest.mark.parametrize("command", ["add help", "count -h host", "install --version 2"])
def test_what_only_looks_like_help_may_not(command):
    assert replay([attempt(1, command)], TARGET, side(), on(command, stdout="new")).rejection


def test_a_failing_call_may_change_its_stdout():
    assert not replay(BASELINE, "A", on("count", exit_code=2), on("count", stdout="3")).rejection


def test_a_silent_failure_may_become_a_hint_but_not_a_bare_error():
    assert not replay(BASELINE, TARGET, side(), on("list", exit_code=2, stderr="try --all")).rejection
    for target in (TARGET, "C"):
        found = replay(BASELINE, target, side(), on("list", exit_code=2), declared=True)
        assert "turns c-truncated into A" in found.rejection


@pytest.mark.parametrize(
    "fields, rejected",
    [
        ({"stdout": ""}, True),
        ({"stdout": "", "stderr": "line 9\nKeyError"}, True),
        ({"stdout": "", "stderr": "It is closed already."}, False),
        ({"stdout": "3"}, False),
    ],
)
def test_an_error_may_be_fixed_but_not_swallowed(fields, rejected):
    crash = {"exit_code": 1, "stdout": "", "stderr": "line 7\nKeyError"}
    found = replay([attempt(1, "count", **crash)], "A", on("count", **crash), on("count", **fields))
    assert ("makes a failure silent" in (found.rejection or "")) == rejected == bool(found.rejection)


@pytest.mark.parametrize("help", ["--help", "--format json issue --help", "--format json issue list --help"])
def test_new_help_reaches_the_attempts_that_use_its_command(help):
    baseline = [attempt(1, "--format json issue list --all"), attempt(2, "count")]
    found = replay(baseline, TARGET, side(), on(help, stdout="--search"))
    assert (found.rejection, found.guidance, found.reach) == (
        None,
        (help,),
        (1, 2) if help == "--help" else (1,),
    )


def test_so_does_a_new_skill():
    found = replay(BASELINE, TARGET, side(), side(), skill_changed=True)
    assert (found.rejection, found.guidance, found.reach) == (None, ("skill",), (1, 2))


@pytest.mark.parametrize("fields", [None, {"cut": True}, {"exit_code": None}, {"before": "too-large-after"}])
def test_a_call_that_is_not_seen_whole_prevents_a_free_rejection(fields):
    tool = side(lambda argv: fields if argv == "list" else {})
    found = replay(BASELINE, TARGET, tool, tool)
    assert (found.rejection, found.compared, found.reach, found.changes) == (None, 2, (1,), ())


def test_a_call_that_now_ends_is_a_change():
    found = replay(BASELINE, TARGET, on("count", exit_code=None, stdout="ro"), side())
    assert found.rejection is None and found.changes[0].parts == ("exit code",)


def test_closed_and_refused_calls_hide_nothing():
    baseline = [attempt(1, "list", closed=True, exit_code=-13, stdout="r"), attempt(2, "drop", refused=True)]
    tool = side(lambda argv: None if argv == "drop" else {})
    assert "Nothing" in replay(baseline, TARGET, tool, tool).rejection


def test_no_calls_prove_nothing():
    assert replay([attempt(1)], TARGET, side(), side()).rejection is None


def test_one_flaky_run_is_not_a_change():
    runs = itertools.count()
    flaky = side(lambda argv: {"exit_code": 1, "stdout": ""} if argv == "count" and not next(runs) else {})
    assert not replay(BASELINE, TARGET, side(), flaky).changes


@pytest.mark.parametrize("seed", range(20))
def test_noise_is_no_change_and_hides_none(seed):
    rng, clock = random.Random(seed), itertools.count(55)

    def noisy(total):
        def behave(argv):
            took, now = rng.choice(["0.01", "0.01", "0.02"]), next(clock) // 4
            return {"stdout": f'{{"at":"12:{now}","id":"{rng.getrandbits(32):x}","n":{total}}}\n{took}s\n'}

        return side(behave)

    baseline = [attempt(1, *(f"count {n}" for n in range(15)))]
    assert "Nothing" in replay(baseline, TARGET, noisy(7), noisy(7)).rejection
    assert len(replay(baseline, TARGET, noisy(7), noisy(8)).changes) == 15


@pytest.mark.parametrize(
    "base, candidate, changed",
    [
        (["a\nb\nc\n", "b\na\nc\n"], ["c\nb\na\n"], False),
        (["a\nb\nc\n", "b\na\nc\n"], ["c\nb\nd\n"], True),
        (["a\nb\n", "a\nb\n"], ["b\na\n"], True),
        (["took 1", "took 2"], ["took 1 more", "took 3 more"], True),
        (["", ""], ["note"], True),
        (["x " * 9000 + "1", "x " * 9000 + "2"], ["x " * 9000 + "3"], False),
        (["x " * 9000 + "1", "x " * 9000 + "2"], ["x " * 9001 + "3"], True),
        (["in 1 s\nok\n", "in 1 m 2 s\nok\n"], ["in 3 s\nfine\n"], True),
    ],
)
def test_differences(base, candidate, changed):
    assert difference(base, candidate).changed == changed


SCRIPT = """
case $1 in
  add) echo "$(date +%N) $RANDOM ITEM" >> items; echo "added $RANDOM$RANDOM in $PWD";;
  *) echo usage;;
esac
"""


@pytest.mark.parametrize(
    "script, parts", [(SCRIPT + "# note", []), (SCRIPT.replace("ITEM", "X"), [("state",)])]
)
def test_a_real_tool_that_writes_timestamps(tmp_path, script, parts):
    def bench(name, text):
        (tmp_path / name / "fixture").mkdir(parents=True)
        (tmp_path / name / "fixture/items").write_text("first\n")
        made = script_bench(tmp_path / name, text, "fixture = 'fixture'")
        return made, made.run(["add"])

    def real(bench):
        def files(name):
            return {path: data.decode() for path, data in snapshots.files(bench.snapshot(name)).items()}

        return Side(lambda call: bench.run(call.argv, call), label, files)

    (base, call), (candidate, _) = bench("base", SCRIPT), bench("candidate", script)
    found = replay([Attempt(question="q", calls=(call,))], TARGET, real(base), real(candidate))
    assert [change.parts for change in found.changes] == parts
    assert found.foregone == (not parts) and found.rejection


def test_a_file_that_is_all_noise_hides_no_change_in_another():
    def run(number, data):
        return {"log": f"{number} " * (5000 + number), "data": data, f"copy-{number}": "same"}

    base = [run(1, "kept"), run(2, "kept")]
    assert difference_of_files(base, [run(3, "lost"), run(4, "lost")]).changed
    assert not difference_of_files(base, [run(3, "kept"), run(4, "kept")]).changed
