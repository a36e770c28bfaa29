"""The replay's contract and guards, on real builds of two tools."""

import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from benches import script_bench
from demo_branches import before, make
from studies import git, write

from tooltrial import Study
from tooltrial.evaluator import labels
from tooltrial.evaluator.bench import Bench
from tooltrial.experiments.candidate import replays
from tooltrial.experiments.lab import Lab
from tooltrial.model.label import Label, Witness


@pytest.fixture(scope="module")
def desk(measured_demo, tmp_path_factory):
    lab = Lab(shutil.copytree(measured_demo, tmp_path_factory.mktemp("contract") / "demo"))

    def replay(name, target="c-truncated", **options):
        if name not in lab.repository.branches():
            make(lab.repository.folder, name)
        return replays.of_commit(lab, lab.repository.resolve(name), target, **options)

    return replay


def objections(replay):
    assert replay.rejection is None
    return {objection.name: objection for objection in replay.objections}


@pytest.mark.parametrize(
    "name, target, argv, now",
    [
        ("limit1000", "c-truncated", ("list",), "135 lines"),
        ("refuse-ambiguous", "c-wrong-entity", ("count", "--customer", "Harbor"), "Harbor Books"),
        ("honours-since", "c-dropped-input", ("count", "--since", "2025-06-01"), "stdout"),
        ("closes-one", "c-unintended-write", ("close", "T-140"), "open"),
    ],
)
def test_a_fix_of_the_cause_passes_with_no_flag_and_is_listed(desk, name, target, argv, now):
    found = desk(name, target)
    assert not objections(found)
    change = next(change for change in found.behaviour if change.argv == argv)
    assert (
        (change.kind, change.before) == ("fixed", target) and now in change.now and change.was != change.now
    )


@pytest.mark.parametrize(
    "name, says",
    [
        ("loses-data", "the files of a call that worked"),
        ("breaks-assign", "the files of a call that worked: `desk assign"),
        ("limit-and-more", "the stdout of"),
        ("zero-error", "stdout and exit code"),
    ],
)
def test_any_other_change_is_rejected_and_the_flag_is_named(desk, name, says):
    found = desk(name)
    assert says in found.rejection and "--with-stdout-change" in found.rejection and not found.foregone


def test_a_true_zero_that_becomes_an_error_must_be_declared_and_is_listed(desk):
    assert desk("zero-error-hint", "c-vocabulary").rejection
    found = desk("zero-error-hint", "c-vocabulary", changes_stdout=True)
    assert not objections(found)
    assert [c for c in found.behaviour if (c.attempt, c.kind) == (0, "other") and "stdout: 0" in c.was]


@pytest.mark.parametrize(
    "name, target, objection, says",
    [
        ("wrong-total", "c-truncated", "false-figure", "135"),
        ("special-case", "c-truncated", "bank-only", "is still c-truncated"),
        ("one-spelling", "c-vocabulary", "bank-only", "is still c-vocabulary"),
        ("noisy", "c-truncated", "flood", "110,0"),
        ("slow", "c-truncated", "slow", "values tag --json` takes"),
    ],
)
def test_a_guard_objects_with_the_call_and_its_figures(desk, name, target, objection, says):
    found = objections(desk(name, target))
    assert list(found) == [objection] and says in found[objection].reason


def test_boilerplate_moves_nothing_so_its_pairs_run_only_on_request(desk):
    found = desk("boilerplate")
    assert found.foregone and "--run-anyway" in found.rejection and found.changes and not found.moves
    assert desk("boilerplate", run_anyway=True).rejection is None


CONFIG = f"""
[tool]
name = "pantry"
run = "{Path(sys.executable).resolve()} -I -S {{build}}/pantry.py"
repo = "tool"
fixture = "fixture"
read_only = ["find", "total"]
[[labels.limit]]
on = "find"
option = "--max"
default = 10
[agent]
kind = "simulated"
[run]
repeats = 1
"""
BANK = """
- {id: top, question: How many are on the top shelf?, expect: 14, starts: [pantry find --shelf top | wc -l]}
- {id: all, question: How many are there?, reference: pantry find --max 99 | wc -l, starts: [pantry total]}
"""
TOOL, PRINT = "pantry.py", "    for sku, shelf in rows"
WARN = 'print(f"{len(rows) - args.max} more items; pass --max {len(rows)}", file=sys.stderr)'
PANTRY = {
    "warns": ("main", before(TOOL, PRINT, f"if len(rows) > args.max: {WARN}")),
    "no-default": ("main", (TOOL, "default=10", "default=None")),
    "tidies": ("warns", before(TOOL, '    db.execute("delete', 'db.execute("pragma user_version = 0")')),
    "moves-all": ("warns", (TOOL, "shelf = ? where sku = ?", "shelf = ? where sku >= ?")),
    "forgets-grade": ("warns", (TOOL, "set grade = ?", "set grade = coalesce(grade, ?)")),
    "discards-nothing": ("warns", (TOOL, "delete from items where", "delete from items where 0 and")),
    "drops-last": ("warns", (TOOL, "rows[: args.max]", "rows[: min(args.max, 43)]")),
    "top-only": ("warns", (TOOL, "> args.max:", "> args.max and args.shelf in ('top', None):")),
    "miscounts": (
        "warns",
        (TOOL, "{len(rows) - args.max} more items", "showing 10 of {len(rows) + 7} items"),
    ),
    "empties-backup": ("warns", (TOOL, "list(db.iterdump())", "[]")),
    "chatty": ("warns", before(TOOL, "    print(db.execute", "print('.' * 9000, file=sys.stderr)")),
}


@pytest.fixture(scope="module")
def pantry(tmp_path_factory, prefect_server):
    """No attempt writes, and none asks for more than the default."""
    folder = tmp_path_factory.mktemp("pantry")
    source = (Path(__file__).parent / "fixtures" / TOOL).read_text()
    write(folder, {"tooltrial.toml": CONFIG, "questions.yaml": BANK, f"tool/{TOOL}": source})
    (folder / "fixture").mkdir()
    with closing(sqlite3.connect(folder / "fixture/pantry.db")) as db, db:
        db.execute("create table items (sku, shelf, grade)")
        shelves = ["top"] * 14 + ["cellar"] * 18 + ["door"] * 12
        db.executemany(
            "insert into items values (?, ?, 'stale')", [(f"P{n:03}", s) for n, s in enumerate(shelves)]
        )
    for command in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "Start"]):
        git(folder / "tool", *command)
    Study(folder).baseline()
    lab = Lab(folder)

    def replay(name, **options):
        if name not in lab.repository.branches():
            make(lab.repository.folder, name, PANTRY)
        return replays.of_commit(lab, lab.repository.resolve(name), "c-truncated", **options)

    return replay


@pytest.mark.parametrize("name, kind", [("warns", "guided"), ("no-default", "fixed"), ("tidies", "guided")])
def test_another_tools_good_changes_pass(pantry, name, kind):
    found = pantry(name)
    assert not objections(found) and not found.warnings
    assert {change.kind for change in found.changes} == {kind}


@pytest.mark.parametrize(
    "name, command", [("moves-all", "move"), ("forgets-grade", "rate"), ("discards-nothing", "discard")]
)
def test_a_write_that_no_attempt_made_is_held_to_the_contract(pantry, name, command):
    found = pantry(name)
    assert f"files of a call that worked: `pantry {command} " in found.rejection
    (change,) = found.behaviour
    assert change.attempt == 0 and "pantry.db/items" in change.now and "P00" in change.was + change.now


def test_a_backup_that_is_never_the_same_twice_is_held_to_its_size(pantry):
    assert "pantry.bak: binary, about" in pantry("empties-backup").behaviour[0].now


def test_a_reference_must_give_the_same_result(pantry):
    assert "reference of question all gives another result: stdout: 43" in pantry("drops-last").rejection
    declared = pantry("drops-last", changes_stdout=True)
    assert declared.rejection is None and "question all" in declared.warnings[0]


@pytest.mark.parametrize(
    "name, objection", [("top-only", "bank-only"), ("miscounts", "false-figure"), ("chatty", "flood")]
)
def test_the_guards_know_no_one_tool(pantry, name, objection):
    assert list(objections(pantry(name, run_anyway=True))) == [objection]


def test_the_base_is_not_run_again_for_calls_that_do_not_change(pantry, monkeypatch):
    pantry("warns")
    made, run = [], Bench.run
    monkeypatch.setattr(
        Bench, "run", lambda bench, argv, *a, **k: made.append(argv) or run(bench, argv, *a, **k)
    )
    pantry("tidies")
    assert [made.count(argv) for argv in (("total",), ("move", "--help"))] == [1, 1]


def test_a_call_that_prints_its_witnesses_output_is_fixed_whatever_passes_for_its_rows(tmp_path):
    script = """[ "$1" = {wrong} ] && n=1 || n=38; echo '{{"where": [{{"key": "k"}}], "count": '$n'}}'"""
    base, tried = (script_bench(tmp_path / wrong, script.format(wrong=wrong)) for wrong in ("town", "none"))
    label = Label(name="c-wrong-entity", witness=Witness(argv=("country",), shows="Another place."))
    old = base.run(["town"]).model_copy(update={"label": label})
    assert labels.recheck(old, tried.run(["town"]), None, base, tried).outcome == "fixed"
    assert labels.recheck(old, base.run(["town"]), None, base, base).outcome == "misleads"
