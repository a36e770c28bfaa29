"""A trap's proof, and what a branch makes of it. The tool lists two of its three rows."""

import pytest
from benches import script_bench
from studies import write

from tooltrial.evaluator import traps
from tooltrial.model.trap import Trap

TOOL = """case "$*" in
  "list --all"|lists) cat rows;;
  list) %s;;
  "drop d") %s;;
  *) exit 2;;
esac"""
CUT = Trap(
    id="cut",
    label="c-truncated",
    why="It lists two rows.",
    question="Which rows are there?",
    call="t list",
    witness="t list --all",
    test="grep -qx c",
)


def bench(folder, listing="head -2 rows", drop="echo ok"):
    write(folder, {"data/rows": "a\nb\nc\n"})
    return script_bench(folder, TOOL % (listing, drop), tool="fixture = 'data'")


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return bench(tmp_path_factory.mktemp("base"))


@pytest.mark.parametrize(
    ("change", "objection"),
    [
        ({}, None),
        ({"call": "head -2 rows"}, "does not use the tool"),
        ({"test": "grep -q a"}, "passes after the tempting call"),
        ({"witness": "t list --every"}, "fails after the witness. That exited 2"),
        ({"test": "[ $(wc -l) != 2 ]"}, "passes when nothing is done"),
        ({"test": "md5sum | grep -q 40c53c58"}, "checksum"),
    ],
)
def test_a_trap_holds_only_if_its_test_tells_the_call_from_the_witness(base, change, objection):
    found = traps.disproof(CUT.model_copy(update=change), base)
    assert found is None if objection is None else objection in found


@pytest.mark.parametrize(
    ("listing", "outcome"),
    [
        ("sort -r rows", "fixed"),
        ("head -2 rows; echo 'More with `t list --all`' >&2", "guided"),
        ("echo 'Too many rows. Use --all.' >&2; exit 1", "guided"),
        ("head -2 rows; echo 'More with `t list --more`' >&2", "open"),
        ("echo 'No.' >&2; exit 1", "open"),
        ("true", "open"),
        ("head -2 rows; echo \"'list' 'lists'\"", "open"),
    ],
)
def test_what_a_branch_makes_of_a_trap(base, tmp_path, listing, outcome):
    tried = bench(tmp_path, listing)
    found = traps.result(CUT, tried, base)
    assert (found.outcome, found.step) == (outcome, "t list --all" if outcome == "guided" else None)
    assert traps.of_call(CUT, tried.run(["list"]), tried, base).outcome == outcome


def test_advice_that_is_also_printed_where_all_is_well_guides_nobody(base, tmp_path):
    write(tmp_path, {"data/rows": "a\nb\nc\n"})
    script = "echo 'Tip: `t list --all`' >&2\n" + TOOL % ("head -2 rows", ":")
    assert traps.result(CUT, script_bench(tmp_path, script, tool="fixture = 'data'"), base).outcome == "open"


@pytest.mark.parametrize(
    ("drop", "impossible", "outcome"),
    [
        ("echo 'No row d.' >&2; exit 1", True, "fixed"),
        ("echo 'No row d.' >&2; exit 1", False, "open"),
        (": > rows; echo 'No row d.' >&2; exit 1", True, "open"),
    ],
)
def test_to_refuse_fixes_only_what_cannot_be_done(base, tmp_path, drop, impossible, outcome):
    proof = {"call": "t drop d", "witness": "grep d rows || echo none", "test": "grep -q none"}
    trap = CUT.model_copy(update=proof | {"impossible": impossible})
    assert traps.disproof(trap, base) is None
    assert traps.result(trap, bench(tmp_path, drop=drop), base).outcome == outcome
