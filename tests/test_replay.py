"""Telling a change from noise, and the contract, on made-up results."""

import itertools
import random
import sqlite3
from contextlib import closing

import pytest

from tooltrial.model.attempt import Attempt
from tooltrial.model.call import Call
from tooltrial.model.label import Label
from tooltrial.model.replay import Change, Replay
from tooltrial.router.replay import contract, excuses, nothing_to_test, reach, results
from tooltrial.router.replay.contract import CallOutcome, Changed, Replayed
from tooltrial.router.replay.noise import difference
from tooltrial.router.replay.results import Result
from tooltrial.router.replay.sides import Sides, compared
from tooltrial.system import snapshots
from tooltrial.system.kept import Kept

TARGET = "c-truncated"
TRACE = "Traceback (most recent call last):\nKeyError"


def result(stdout="rows\n", stderr="", exit_code=0, **files):
    return Result(exit_code=exit_code, streams={"stdout": stdout, "stderr": stderr}, files=files)


def call(command, label="clean"):
    return Call(argv=tuple(command.split()), label=Label(name=label))


def changed(old, new, command="list", outcome="unknown", label="clean", source="baseline", **case):
    about = {key: case.pop(key) for key in ("read_only", "novel", "shorter") if key in case}
    made = Replayed(call(command, label), source, attempt=int(source == "baseline"), **case)
    both = compared([old, old], [new, new])[0]
    return Changed([made], [CallOutcome(outcome)], both, made.call.argv[:1], **about)


@pytest.mark.parametrize(
    "old, new, about, kind",
    [
        (result(), result("other\n"), {}, "other"),
        (result(), result("other\n"), {"ended_wrong": True}, "pairs"),
        (result(), result("other\n"), {"label": TARGET}, "pairs"),
        (result(), result("other\n"), {"outcome": "fixed"}, "fixed"),
        (result(), result("other\n"), {"outcome": "broken", "ended_wrong": True}, "other"),
        (result(), result("other\n"), {"outcome": "guided"}, "other"),
        (result(), result("", "use drop-view", 1), {"outcome": "guided"}, "guided"),
        (result(), result("", "no", 1), {}, "other"),
        (result(), result("", TRACE, 1), {"ended_wrong": True}, "other"),
        (result(), result(exit_code=None), {"ended_wrong": True}, "other"),
        (result(), result(data="-a\n-b"), {"ended_wrong": True}, "other"),
        (result(), result(data="-a"), {"outcome": "fixed", "read_only": True}, "other"),
        (result(), result(stderr="note"), {}, "message"),
        (result(stderr="a warning"), result(), {}, "other"),
        (result("", "no", 1), result("", "try --all", 2), {}, "message"),
        (result("", "no", 1), result("", TRACE, 1), {}, "other"),
        (result("", TRACE, 1), result("3\n"), {"source": "help"}, "repaired"),
        (result("", TRACE, 1), result("", TRACE), {}, "other"),
        (result("", "no", 1), result("3\n"), {}, "pairs"),
        (result("", "no", 1), result("", data="-a"), {}, "other"),
        (result("", "no", 1), result("3\n"), {"source": "help"}, "other"),
        (result("", "no", 2), result("", data="-a"), {"source": "help", "novel": True}, "new"),
        (result(), result("other\n"), {"source": "help", "novel": True}, "new"),
        (result(), result(data="-a"), {"source": "help", "novel": True}, "other"),
        (result(), result("other\n"), {"novel": True}, "other"),
        (result(), result("new\n"), {"command": "list --help"}, "help"),
        (result(), result("new\n"), {"command": "--json schema"}, "help"),
        (result(), result("new\n"), {"command": "count -h host"}, "other"),
        (result(), result("", "gone", 2), {"command": "list --help"}, "other"),
    ],
)
def test_the_kind_of_a_change(old, new, about, kind):
    assert contract.rule(changed(old, new, **about)).kind == kind


@pytest.mark.parametrize(
    "command, option, new, tests, kind",
    [
        ("list --json", "", result("rows\nmore\n"), "", "same-cause"),
        ("list --json", "", result(""), "", None),
        ("list --json", "", result(data="+a"), "", None),
        ("export", "", result("rows\nmore\n"), "", None),
        ("export --since 1", "--since", result("rows\nmore\n"), "", "same-cause"),
        ("drop-index", "", result("other\n"), "def test_drop_index():", "tested"),
        ("drop-index --all", "--all", result("other\n"), "def test_drop_index():", None),
    ],
)
def test_a_call_that_no_agent_made_is_excused_only_by_its_like(command, option, new, tests, kind):
    fixed = changed(result(), result("rows\nmore\n"), "list --since 2", "fixed")
    other = changed(result(), new, command, source="help", option=option)
    assert excuses.ruled([fixed, other], tests)[1][1].kind == (kind or "other")


@pytest.mark.parametrize(
    "command, option, kind", [("export", "--since", "same-cause"), ("list", "--json", "other")]
)
@pytest.mark.parametrize("beside", ["--help", "other.csv"])
def test_another_call_of_its_command_neither_excuses_nor_condemns_an_option(command, option, kind, beside):
    fixed = changed(result(), result("rows\nmore\n"), "list --since 2", "fixed")
    page = changed(result(), result("new\n"), f"{command} {beside}", source="help")
    other = changed(result(), result("rows\nmore\n"), f"{command} {option}", source="help", option=option)
    assert excuses.ruled([fixed, page, other], "")[2][1].kind == kind


@pytest.mark.parametrize(
    "old, shorter, outcome, kind",
    [
        (result("", "no -n", 2), result("", TRACE, 1), "fixed", "same-cause"),
        (result("", "no -n", 2), result("", TRACE, 1), "unknown", "other"),
        (result("", "no -n", 2), result("", f"{TRACE}: 7", 1), "fixed", "other"),
        (result("", "no -n", 2), result(), "fixed", "other"),
        (result(), result("", TRACE, 1), "fixed", "other"),
    ],
)
def test_a_fix_may_let_a_refused_call_reach_a_crash_that_the_base_has(old, shorter, outcome, kind):
    fixed = changed(result("", "no -n", 2), result(), "list -n", outcome)
    other = changed(old, result("", TRACE, 1), "list -n bad", shorter=[shorter])
    assert excuses.ruled([fixed, other], "test_list")[1][1].kind == kind


@pytest.mark.parametrize("piped, kind", [(True, "same-cause"), (False, "other")])
def test_a_fixed_call_stays_fixed_with_its_file_on_stdin_in_another_encoding(piped, kind):
    fixed = changed(result(), result("rows\nmore\n"), "join a.csv", "fixed")
    other = changed(
        result(), result("rows\nmore\n"), "join - --encoding l1", source="help", option="--encoding"
    )
    other.cases[0] = other.cases[0].of(other.cases[0].call.model_copy(update={"stdin_latin1": piped}))
    assert excuses.ruled([fixed, other], "")[1][1].kind == kind


@pytest.mark.parametrize("lost, kind", [("bad line 4", "same-cause"), ("bad line 4\n5 more rows", "other")])
def test_a_call_may_lose_only_the_messages_that_a_fixed_call_loses(lost, kind):
    fixed = changed(result("", "bad line 4"), result(), "get a", "fixed")
    other = changed(result(stderr=lost), result(), "list")
    assert excuses.ruled([fixed, other], "")[1][1].kind == kind


@pytest.mark.parametrize(
    "made, old, new, kind",
    [
        ("made\n", {"index": "made\n+1", "data": "+b"}, {"index": "made\n+2", "data": "+b"}, "same-cause"),
        ("made\n", {"index": "made\n+1", "data": "+b"}, {"index": "made\n+2", "data": "+c"}, None),
        ("made\n", {"index": "made\n+b"}, {"index": "made\n+c"}, None),
        ("", {"index": "+1"}, {"index": "+2"}, None),
    ],
)
def test_a_change_is_excused_if_it_is_only_in_a_cache_that_a_fixed_call_makes(made, old, new, kind):
    fixed = changed(result(index=f"{made}+1"), result("more\n", index=f"{made}+2"), "list", "fixed")
    other = changed(result(**old), result(**new), "done 1")
    assert excuses.ruled([fixed, other], "")[1][1].kind == (kind or "other")


@pytest.mark.parametrize(
    "old, new, runs", [("0.02s", "0.03s", 8), ("20270526", "20270527", 2), ("a", "b", 2)]
)
def test_only_a_short_number_takes_many_runs_to_count_as_changed(old, new, runs):
    assert compared([result(f"at {old}")] * 2, [result(f"at {new}")])[1] == runs


def sides(folder, base, candidate, name="one"):
    return Sides(base, candidate, Kept(folder, "base"), Kept(folder, name))


@pytest.mark.parametrize("seed", range(10))
def test_noise_is_no_change_hides_none_and_moves_no_id(seed, tmp_path):
    rng, clock = random.Random(seed), itertools.count(55)

    def noisy(total):
        def run(call):
            took, now, id_ = rng.choice(["0.01", "0.01", "0.02"]), next(clock) // 4, rng.getrandbits(32)
            return result(f'{{"id":"{id_:x}","n":{total}}}\n12:{now} {took}s\n', **{f"{id_}.ics": "+made"})

        return run

    calls = [call(f"count {n}") for n in range(10)]
    assert not any(sides(tmp_path, noisy(7), noisy(7)).compare(each).parts for each in calls)
    found = [[sides(tmp_path, noisy(7), noisy(n), n).compare(each) for each in calls] for n in (8, 9)]
    assert {both.parts for each in found for both in each} == {("stdout",)}
    assert [len({both.difference for both in each}) for each in found] == [1, 1]
    assert found[0][0].difference != found[1][0].difference


def test_a_noisy_call_runs_once_on_the_next_branch_and_never_again(tmp_path):
    ids, runs = itertools.count(), []

    def run(call):
        runs.append(call)
        return result(f"made x{next(ids)}\n")

    sides(tmp_path, run, run).compare(call("add"))
    runs.clear()
    for _ in range(2):
        assert not sides(tmp_path, run, run, "next").compare(call("add")).parts
    assert len(runs) == 1


def test_one_flaky_run_is_not_a_change(tmp_path):
    runs = itertools.count()
    found = sides(tmp_path, lambda _: result(), lambda _: result() if next(runs) else result("", "", 1))
    assert not found.compare(call("count")).parts


def test_a_file_that_is_all_noise_hides_no_change_in_another():
    def run(number, data):
        return result(log=f"{number} " * (5000 + number), data=data, **{f"copy-{number}": "same"})

    base = [run(1, "kept"), run(2, "kept")]
    assert compared(base, [run(3, "lost"), run(4, "lost")])[0].parts == ("state",)
    assert not compared(base, [run(3, "kept"), run(4, "kept")])[0].parts


@pytest.mark.parametrize(
    "base, candidate, differs",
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
    ids=lambda value: str(value)[:20],
)
def test_differences(base, candidate, differs):
    assert difference(base, candidate).changed == differs


@pytest.mark.parametrize(
    "sql, shows",
    [
        ("update notes set rowid = 2 where rowid = 5", "+rowid 2: 'b'"),
        ("create index by_body on notes (body)", "by_body"),
        ("update notes set body = 7 where rowid = 9", "+rowid 9: 7"),
        ("pragma user_version = 3", "user_version = 3"),
        ("insert into notes values ('x'); delete from notes where body = 'x'", None),
    ],
)
def test_all_of_a_database_counts_but_not_how_it_is_stored(tmp_path, sql, shows):
    def after(script):
        with closing(sqlite3.connect(tmp_path / "a.db")) as db:
            db.executescript(script)
        return snapshots.pack(tmp_path)

    before = after("create table notes (body); insert into notes (rowid, body) values (5, 'b'), (9, '7')")
    files = results.of(call("x"), before, after(sql)).files
    assert shows in "".join(files.values()) if shows else not files


BASELINE = [
    Attempt(id=1, question="a", calls=(call("count"), call("issue list", TARGET), call("show"))),
    Attempt(id=2, question="b", calls=(call("count"),)),
]


def test_new_help_reaches_the_attempts_that_use_its_command():
    pages = ("--help", "skill", "issue list --help", "export --help")
    assert [reach(BASELINE, (), [page]) for page in pages] == [(1, 2), (1, 2), (1,), ()]


@pytest.mark.parametrize(
    "fields, stops",
    [
        ({}, True),
        ({"guidance": ["skill"]}, False),
        ({"reach": [1]}, False),
        ({"reach": [1], "changes": [Change(attempt=1, call=1, kind="guided")]}, False),
        ({"reach": [1], "changes": [Change(attempt=1, call=0, kind="pairs")]}, False),
        ({"reach": [1], "changes": [Change(attempt=1, call=2, kind="pairs")]}, True),
        ({"reach": [1], "changes": [Change(attempt=1, call=1, kind="message")]}, True),
    ],
)
def test_pairs_are_spared_only_if_nothing_before_the_last_failure_may_move(fields, stops):
    assert bool(nothing_to_test(BASELINE, Replay(calls=4, **fields), TARGET)) == stops


def test_where_in_its_code_a_tool_crashes_is_no_change():
    def crash(line, error):
        said = f'a.py:{line}: Old\nTraceback (most recent):\n  File "a.py", line {line}\n    f()\n{error}'
        return results.of(Call(argv=(), exit_code=1, stderr=said), None, None)

    assert crash(7, "KeyError") == crash(9, "KeyError") != crash(9, "OSError") and crash(7, "").crashed
