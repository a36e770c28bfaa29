"""`tooltrial check` on real branches of a small tool, with no baseline and no Prefect."""

import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from demo_branches import before, make
from studies import branch, edit, git, scripted, study_of, write

from tooltrial import Study, TooltrialError
from tooltrial.experiments.candidate import cases, checking, replays
from tooltrial.experiments.lab import Lab
from tooltrial.standins.scripted_model import ScriptedModel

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
"""
BANK = """
- {id: top, question: How many are on the top shelf?, expect: 14, starts: [pantry find --shelf top | wc -l]}
- {id: all, question: How many are there?, reference: pantry find --max 99 | wc -l, starts: [pantry total]}
"""
TOOL, PRINT = "pantry.py", "    for sku, shelf in rows"
WARN = 'print(f"{len(rows) - args.max} more items; pass --max {len(rows)}", file=sys.stderr)'
BRANCHES = {
    "warns": ("main", before(TOOL, PRINT, f"if len(rows) > args.max: {WARN}")),
    "no-default": ("main", (TOOL, "default=10", "default=None")),
    "moves-all": ("main", (TOOL, "shelf = ? where sku = ?", "shelf = ? where sku >= ?")),
    "moves-others": ("main", (TOOL, "shelf = ? where sku = ?", "shelf = ? where sku != ?")),
    "forgets-grade": ("main", (TOOL, "set grade = ?", "set grade = coalesce(grade, ?)")),
    "empties-backup": ("main", (TOOL, "list(db.iterdump())", "[]")),
    "wipes": ("main", before(TOOL, PRINT, "if args.max == 1: db.execute('delete from items')")),
    "heading": ("moves-all", before(TOOL, PRINT, "if args.max == 1: print('items')")),
    "drops-last": ("main", (TOOL, "rows[: args.max]", "rows[: min(args.max, 43)]")),
    "chatty": ("main", before(TOOL, "    print(db.execute", "print('.' * 9000, file=sys.stderr)")),
    "lax": ("main", before(TOOL, "args = parser", "if sys.argv[1:] == ['move']: sys.exit()")),
    "hidden": ("main", before(TOOL, PRINT, "if args.shelf == 'door': rows = []")),
    "fixes-and-hides": ("hidden", (TOOL, "default=10", "default=None")),
}


@pytest.fixture(scope="module")
def pantry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pantry")
    source = (Path(__file__).parent / "fixtures" / TOOL).read_text()
    write(folder, {"tooltrial.toml": CONFIG, "questions.yaml": BANK, f"tool/{TOOL}": source})
    (folder / "fixture").mkdir()
    with closing(sqlite3.connect(folder / "fixture/pantry.db")) as db, db:
        db.execute("create table items (sku, shelf, grade)")
        shelves = ["top"] * 14 + ["cellar"] * 18 + ["door"] * 12
        rows = [(f"P{n:03}", shelf) for n, shelf in enumerate(shelves)]
        db.executemany("insert into items values (?, ?, 'stale')", rows)
    for command in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "Start"]):
        git(folder / "tool", *command)
    for name in BRANCHES:
        make(folder / "tool", name, BRANCHES)
    return Study(folder)


def kinds(checked):
    return {change.kind for change in checked.replay.changes}


def refused(checked):
    return [change for change in checked.replay.distinct if not change.allowed]


@pytest.mark.parametrize("name, found", [("warns", {"message"}), ("no-default", {"fixed", "same-cause"})])
def test_a_fix_passes_and_the_result_says_what_was_not_run(pantry, name, found):
    checked = pantry.check(name)
    assert (checked.faults, kinds(checked)) == ("", found)
    assert all(word in " ".join(checked.replay.not_run) for word in ("tool.test", "No model", "no baseline"))


@pytest.mark.parametrize(
    "name, subject, now",
    [
        ("moves-all", "pantry move ", "pantry.db/items"),
        ("forgets-grade", "pantry rate ", "untouched"),
        ("empties-backup", "pantry discard ", "binary, about"),
        ("wipes", "--max 1", "-rowid 44"),
        ("lax", "pantry move", "exit code: 0"),
        ("drops-last", "the reference of all", "stdout: 43"),
    ],
)
def test_each_command_and_option_and_reference_is_held_to_the_contract(pantry, name, subject, now):
    checked = pantry.check(name)
    (change,) = refused(checked)
    assert subject in change.subject and now in change.now and change.id in checked.faults


@pytest.mark.parametrize("name, outcome", [("no-default", "fixed"), ("warns", "guided")])
def test_a_trap_is_judged_by_its_test(pantry, name, outcome):
    trap = """
[[labels.trap]]
id = "cut"
label = "c-truncated"
why = "It stops at ten."
question = "What is in the cellar?"
call = "pantry find --shelf cellar"
witness = "pantry find --shelf cellar --max 99"
test = "[ $(wc -l) = 18 ]"
"""
    write(pantry.folder, {"tooltrial.toml": CONFIG + trap})
    try:
        replay = pantry.check(name).replay
    finally:
        write(pantry.folder, {"tooltrial.toml": CONFIG})
    assert [each.outcome for each in replay.traps] == [outcome] and not replay.rejection
    assert [change.kind for change in replay.changes if change.source == "trap"] == [outcome]


def test_a_flood_is_an_objection(pantry):
    assert "9,001 bytes on stderr" in pantry.check("chatty").faults


def test_the_flag_waives_stdout_alone_and_every_change_is_listed(pantry):
    plain, declared = (pantry.check("heading", changes_stdout=flag) for flag in (False, True))
    assert sorted(change.parts for change in refused(plain)) == [("state",), ("stdout",)]
    assert all(change.id in plain.faults for change in refused(plain))
    assert [change.parts for change in refused(declared)] == [("state",)] and "declared" in kinds(declared)


def test_an_approval_covers_one_call_with_one_result_also_on_another_machine(pantry, cli, tmp_path):
    folder = shutil.copytree(pantry.folder, tmp_path / "here", ignore=shutil.ignore_patterns(".tooltrial"))
    (change,) = cli(folder, "check", "moves-all")["result"]["replay"]["changes"]
    assert cli.code == 5 and not change["allowed"]
    assert "has been listed" in cli(folder, "accept", "changes", "f00")["error"]["message"]
    assert cli(folder, "accept", "changes", change["id"])["ok"]
    shutil.rmtree(folder / ".tooltrial")
    shutil.copy(folder / "approved-changes.toml", pantry.folder)
    try:
        assert kinds(pantry.check("moves-all")) == {"approved"} and pantry.check("moves-others").faults
        assert [change.parts for change in refused(pantry.check("heading"))] == [("stdout",)]
    finally:
        (pantry.folder / "approved-changes.toml").unlink()


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_each_form_shows_the_before_and_after(pantry, cli, form):
    shown = cli(pantry.folder, "check", "drops-last", "--format", form)
    assert cli.code == 5 and all(
        part in shown for part in ("stdout: 44", "stdout: 43", "Not run", "rejected")
    )
    assert "rejected" not in cli(pantry.folder, "check", "--format", form) and cli.code == 0


def test_the_reviewer_reaches_the_diff_sees_no_exam_and_is_paid_once(pantry):
    def review(request):
        if '"commands"' in request.text:
            return json.dumps({"commands": ["pantry find --shelf door"]})
        verdict = "allow" if "Close the door" in request.text else "refuse"
        return json.dumps({"changes": [{"number": 1, "why": "As I read it.", "verdict": verdict}]})

    assert not pantry.check("hidden").faults
    with ScriptedModel(review) as model:
        write(pantry.folder, {"tooltrial.toml": f"{CONFIG}[agents.real]\n{scripted(model)}"})
        found = pantry.check("hidden", review=True)
        (change,) = refused(found)
        assert (change.source, change.why, found.cost > 0) == (
            "reviewer",
            "The reviewer: As I read it.",
            True,
        )
        assert pantry.check("hidden", review=True).faults == pantry.check("hidden").faults == found.faults
        assert len(model.requests) == 2
        assert kinds(pantry.check("hidden", review=True, hypothesis="Close the door")) == {"intended"}
    write(pantry.folder, {"tooltrial.toml": CONFIG})
    assert all("'door'" in r.text and not re.search("How many|--max 99", r.text) for r in model.requests)


@pytest.mark.parametrize("name, kind", [("hidden", "other"), ("fixes-and-hides", "side-effect")])
def test_only_a_proven_fix_may_have_a_side_effect(pantry, cli, tmp_path, name, kind):
    opinions = [{"number": number, "why": "Rare.", "verdict": "side-effect"} for number in range(1, 9)]
    replies = {True: {"commands": ["pantry find --shelf door"]}, False: {"changes": opinions}}
    folder = shutil.copytree(pantry.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("reviews"))
    with ScriptedModel(lambda request: json.dumps(replies['"commands"' in request.text])) as model:
        write(folder, {"tooltrial.toml": f"{CONFIG}[agents.real]\n{scripted(model)}"})
        found = Study(folder).check(name, review=True, hypothesis="Show all")
    assert {change.kind for change in found.replay.changes if change.source == "reviewer"} == {kind}
    shown = cli(folder, "check", name, "--hypothesis", "Show all", "--format", "text")
    assert ("Side effects" in shown, cli.code) == ((False, 5) if kind == "other" else (True, 0))


def test_a_review_is_advised_only_where_a_model_may_allow_the_change(pantry):
    assert "--review" in pantry.check("moves-all").faults
    for final in ("wipes", "drops-last"):
        assert "accept changes" in (faults := pantry.check(final).faults) and "--review" not in faults


def test_a_dry_run_with_a_review_says_what_it_paid(demo, cli):
    words = ("compare", "fix", "--target", "c-truncated", "--dry-run", "--format", "text")
    with ScriptedModel(lambda _: json.dumps({"commands": [], "changes": []})) as model:
        with (demo.folder / "tooltrial.toml").open("a") as config:
            config.write(f"\n[agents.real]\n{scripted(model)}")
        assert "nothing was spent" in cli(demo.folder, *words) and not model.requests
        shown = cli(demo.folder, *words, "--review")
    assert model.requests and f"only the review was paid, ${1.1 * len(model.requests):.2f}" in shown


def test_the_reviewers_commands_are_shown_with_their_changes_or_named_as_not_run(
    pantry, tmp_path, monkeypatch
):
    monkeypatch.setattr(cases, "MADE_UP_SECONDS", 5)
    folder = shutil.copytree(pantry.folder, tmp_path / "copy")
    commands = ["touch note; pantry find --shelf door", "sleep 60; pantry find --shelf door"]
    with ScriptedModel(lambda _: json.dumps({"commands": commands})) as model:
        write(folder, {"tooltrial.toml": f"{CONFIG}[agents.real]\n{scripted(model)}"})
        found = Study(folder).check("hidden", review=True, hypothesis="Tidy up")
    (change,) = refused(found)
    assert change.subject == f"pantry find --shelf door  # within: {commands[0]}" in model.requests[1].text
    assert [line for line in found.replay.not_run if "reviewer" in line] == [
        f"The reviewer's `{commands[1]}` was refused on the base, or took over 5 s."
    ]


def test_a_reference_that_is_itself_misled_is_named(pantry, tmp_path):
    folder = shutil.copytree(pantry.folder, tmp_path / "copy")
    edit(folder / "questions.yaml", "find --max 99 |", "find |")
    with pytest.raises(TooltrialError, match="reference of question all is itself misled"):
        Study(folder).check("warns")


SCRIPT = """
case $1 in
  count) echo 3;;
  name) echo ann;;
  upper) iconv -f latin1 -t utf-8 "$2";;
  *) printf 'Usage: t COMMAND FILE\\n\\nCommands:\\n  count  Count.\\n  name   Name.\\n  upper  Shout.\\n';;
esac
"""
RUN = """
is() { [ "$(bash t $2)" = "$3" ] && said=PASSED || { said=FAILED; bad=1; }; echo "$said tests/cases.sh::$1"; }
. tests/cases.sh; exit ${bad:-0}
"""
CASES = "is counts count 3\nis names name ann\nis old_fault count 99\n"


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    files = {"tests/run": RUN, "tests/cases.sh": CASES, "data/a.txt": "cafe\n", "SKILL.md": "Use t.\n"}
    bank = "- {id: one, question: How many urgent widgets are there?, expect: 13}"
    tool = "fixture = 'data'\ntest = 'bash tests/run'"
    return study_of(tmp_path_factory.mktemp("tested"), SCRIPT, bank, tool, files=files)


def check(study, change, **terms):
    branch(study.folder, name := f"b{len(git(study.folder, 'branch').split())}", change)
    lab = Lab(study.folder)
    return checking.check(lab, lab.repository.resolve(name), **terms)


NAMES = "sed -i 's/echo ann/echo Ann/' t"
REWRITES = f"{NAMES}; sed -i 's/name ann/name Ann/' tests/cases.sh"
RENAMES = f"{NAMES}; sed -i 's/names name ann/titles name Ann/' tests/cases.sh"


@pytest.mark.parametrize(
    "change, by_model, fault",
    [
        (NAMES, False, "own tests: tests/cases.sh::names."),
        (f"{NAMES}; sed -i /names/d tests/cases.sh", False, "it removes them"),
        ("echo >> t; sed -i /counts/d tests/cases.sh", False, "deletes tests that pass"),
        ("echo >> t; sed -i s/counts/numbers/ tests/cases.sh", False, ""),
        (REWRITES, False, "it rewrites them"),
        (f"{REWRITES}; echo 'is capital name Ann' >> tests/cases.sh", False, ""),
        (f"{RENAMES}; echo 'is capital name Ann' >> tests/cases.sh", False, ""),
        (RENAMES, False, "it rewrites them"),
        (
            f"{NAMES}; sed -i '/names/d; $a is a name Ann\\nis b name Ann' tests/cases.sh",
            False,
            "removes them",
        ),
        (REWRITES, True, "A model may only add tests"),
        ("echo 'is again count 3' >> tests/cases.sh", True, ""),
        ("echo left-pad > requirements.txt", True, "may not change CI, dependencies"),
        ("echo 'Urgent: 13' >> SKILL.md", False, "holds answers of the bank"),
        ("echo 'It needs bash 13.' >> SKILL.md", False, ""),
        ("sed -i 's/-f latin1/-f utf-8 -c/' t", False, "iconv -f utf-8 -t latin1 | t upper"),
        ("touch approved-changes.toml; echo >> t", True, "part of the exam"),
    ],
)
def test_tests_build_files_skills_and_odd_input(tested, change, by_model, fault):
    faults = check(tested, change, by_model=by_model).faults
    assert fault in faults and bool(faults) == bool(fault)


def test_tests_have_an_author_to_commit_as_and_those_that_fail_on_the_base_are_counted(tested):
    case = "git init -q r && git -C r commit -q --allow-empty -m x && echo PASSED tests/cases.sh::commits"
    replay = check(tested, f"echo '{case}' >> tests/cases.sh").replay
    assert replay.tests.gained == 1 and "1 of the repository's tests fail" in " ".join(replay.not_run)


def test_a_call_that_no_longer_ends_is_refused_and_not_timed_as_well(tested, monkeypatch):
    monkeypatch.setattr(replays.Builds.run, "__defaults__", (3,))
    found = check(tested, "sed -i 's/upper) /upper) [ $# = 1 ] \\&\\& sleep 60; /' t")
    assert "It no longer ends" in found.faults and not found.replay.objections


ACTIONS = """
case $1 in
  tidy) echo moved;;
  disk) echo 'Usage: disk at 40%';;
  report) echo moved; echo 3 left;;
  brief) printf 'Usage: t action\\n\\nActions:\\n  tidy\\n  brief\\n';;
  *) printf 'Usage: t action\\n\\nActions:\\n  tidy\\n  report\\n  disk\\n  brief\\n';;
esac
"""


def test_a_help_page_is_one_under_any_name_and_has_no_subcommands(tmp_path):
    study = study_of(tmp_path, ACTIONS, tool="fixture = 'data'", files={"data/a.txt": "a\n"})
    found = check(study, "sed -i '/brief)/s/  tidy/  tidy  Tidies/' t")
    assert kinds(found) == {"help"} and ("brief",) in [change.argv for change in found.replay.changes]
    assert "brief tidy" not in " ".join(found.replay.not_run)
    assert {change.argv[0] for change in refused(check(study, "sed -i s/40%/4%/ t"))} == {"disk"}


def test_a_command_with_no_help_of_its_own_is_run_as_the_root_lists_it(tmp_path):
    script = """
case "$1 $#" in
  "join 3") echo "$2$3";;
  *) printf 'Usage: t COMMAND\\n\\nCommands:\\n  join LEFT RIGHT  Join.\\n  split WORD       Split.\\n';;
esac
"""
    bank = "- {id: one, question: How many are there?, expect: 3}"
    study = study_of(tmp_path, script, bank, "fixture = 'data'", files={"data/a.txt": "cafe\n"})
    checked = check(study, "sed -i 's/$2$3/$2/' t")
    assert [change.argv[0] for change in refused(checked)] == ["join"]
    assert "No call that works was found for these commands: `t split`." in checked.replay.not_run


def test_a_command_is_run_on_the_other_files_of_the_fixture(tmp_path):
    files = {"data/a.txt": "plain\n", "data/sub/b.txt": "x-y\n"}
    script = """[ "$1" = --help ] && echo 'Usage: t FILE' || cat "$1" """
    study = study_of(tmp_path, script, "- {id: a, question: What?}", "fixture = 'data'", files=files)
    assert "`t sub/b.txt`" in check(study, "sed -i 's/cat \"$1\"/& | tr -d -/' t").faults


LOGGING = """
case "$1 $2" in
  "count ") echo "count, line $LINENO" >> debug; wc -l < hours;;
  "start ") echo "start, line $LINENO" >> debug; echo started >> hours;;
  *) printf 'Usage: t COMMAND\\n\\nCommands:\\n  start  Start.\\n  count  Count.\\n';;
esac
"""


@pytest.mark.parametrize(
    "change, changed",
    [("1a # A remark.", set()), ("s/started/begun/", {"start"}), ("/count,/s/>>/>/", {"count"})],
)
def test_what_is_added_to_a_log_is_no_change_but_its_loss_is_and_so_is_data(tmp_path, change, changed):
    bank = "- {id: one, question: How many are there?, expect: 3}"
    files = {"data/hours": "started\n", "data/debug": "old\n"}
    checked = check(
        study_of(tmp_path, LOGGING, bank, "fixture = 'data'", files=files), f"sed -i '{change}' t"
    )
    assert {change.argv[0] for change in refused(checked)} == changed
    assert checked.replay.not_run[-1].startswith("What calls add to debug was not compared")


def test_an_old_test_that_fails_once_on_the_base_proves_nothing(tmp_path):
    flaky = "if [ -e tests/new ] && ! grep -q Ann t && mkdir once; then echo FAILED tests/a.sh::b; exit 1; fi"
    files = {"tests/run": f"{flaky}; echo PASSED tests/a.sh::b", "data/a.txt": "cafe\n"}
    bank = "- {id: one, question: How many are there?, expect: 3}"
    study = study_of(tmp_path, SCRIPT, bank, "fixture = 'data'\ntest = 'bash tests/run'", files=files)
    checked = check(study, f"{NAMES}; touch tests/new")
    assert not checked.replay.tests.proving and "`t name`" in checked.faults


def test_a_persons_branch_may_change_ci_and_bring_its_approvals(tested):
    change = "mkdir .github; touch .github/ci.yml; sed -i 's/-f latin1/-f utf-8 -c/' t"
    entries = "".join(f"[[change]]\nid = '{each.id}'\n" for each in refused(check(tested, change)))
    checked = check(tested, f'{change}; echo "{entries}" > approved-changes.toml')
    assert (checked.faults, checked.replay.build_files, kinds(checked)) == (
        "",
        (".github/ci.yml",),
        {"approved"},
    )


def test_a_build_starts_from_the_bases_unless_that_could_leave_something_stale(tmp_path):
    build = "[ -e deps ] && echo reused > how || echo {build} > deps; [ made -nt t ] || cp t made"
    files = {"old": "", "how": "afresh\n"}
    lab = Lab(study_of(tmp_path, tool=f"build = '{build}'\nread_only = ['*']", files=files).folder)
    for name, change in {"a": "echo 'echo 4' > t", "b": "rm old", "c": "touch go.sum"}.items():
        branch(tmp_path, name, change)
        assert checking.refused(lab, commit := lab.repository.resolve(name)) is None
        with lab.bench(commit) as bench:
            read = {
                file: (bench.build.folder / file).read_text().strip() for file in ("how", "deps", "made", "t")
            }
        assert read["how"] == ("reused" if name == "a" else "afresh")
        assert (read["deps"], read["made"]) == (str(bench.build.folder), read["t"])


def test_a_refusal_that_names_the_command_that_does_the_task_is_guided(tmp_path):
    script = """case $1 in
      drop-table) rm view;;
      drop-view) rm view;;
      *) printf 'Usage: t COMMAND\\\n\\\nCommands:\\\n  drop-table  One.\\\n  drop-view   Other.\\\n';;
    esac"""
    bank = "- {id: drop, question: Drop it., check: '[ ! -e view ]', starts: [t drop-table]}"
    study = study_of(
        tmp_path, script, bank, "fixture = 'data'", files={"data/view": "a\n", "data/table": "b\n"}
    )
    refusing = "sed -i '/drop-table)/s/rm view/echo It is a view{} >\\&2; exit 1/' t"
    assert kinds(check(study, refusing.format(" - use drop-view to drop it"))) == {"guided"}
    assert "no longer passes the check of drop" in check(study, refusing.format("")).faults


@pytest.mark.parametrize("crash", ["Traceback (most recent call last):\\nKeyError", "panic: nil map"])
def test_the_base_is_run_without_an_option_to_see_if_it_has_the_crash(tmp_path, crash):
    script = f"""[ "$2" = -n ] && {{ echo no -n >&2; exit 2; }}
    [ "$1" = bad ] && {{ printf '{crash}' >&2; exit 1; }}
    echo 123"""
    bank = "- {id: a, question: How many?, expect: 123, starts: [t good -n, t bad -n]}"
    study = study_of(tmp_path, script, bank, "fixture = 'data'", files={"data/rows": "a\n"})
    assert kinds(check(study, "sed -i '/no -n/d' t")) == {"fixed", "same-cause"}


RAISING = """
import sys
class NoSuchPart(Exception): pass
if sys.argv[1] == 'x': open('rows', 'a').write('junk')
if sys.argv[1] == 'y': sys.exit('No part y')
"""


@pytest.mark.parametrize(
    "old, new, allowed",
    [
        ("open(.*", "raise NoSuchPart(1)", True),
        ("open(.*", "raise KeyError(1)", False),
        ("sys.exit(.*", "raise NoSuchPart(1)", False),
    ],
)
def test_a_tool_may_refuse_harm_with_an_exception_of_its_own(tmp_path, old, new, allowed):
    bank = "- {id: keep, question: Bump x if it exists., check: '! grep -q junk rows', starts: [t x, t y]}"
    files = {"data/rows": "a\n", "tool.py": RAISING}
    study = study_of(
        tmp_path, 'exec python3 "$(dirname "$0")/tool.py" "$@"', bank, "fixture = 'data'", files=files
    )
    found = check(study, f"sed -i 's/{old}/{new}/' tool.py")
    assert kinds(found) == {"fixed" if allowed else "other"} and ("crashes" in found.faults) != allowed


@pytest.mark.parametrize("first, found", [("", {"guided", "same-cause"}), ("echo a >> rows;", {"other"})])
def test_a_refusal_may_fill_a_cache_but_not_spoil_the_data_for_its_step(tmp_path, first, found):
    script = """[ "$1" = --help ] && printf 'Usage: t DAY\\n  --loud  More.\\n  --whole  All.\\n' && exit
    echo 1 > cache
    case $* in *--whole*) echo b >> rows;; *) echo half >> rows;; esac"""
    bank = "- {id: add, question: Add b., check: '[ $(tail -n +2 rows | xargs) = b ]', starts: [t monday]}"
    study = study_of(tmp_path, script, bank, "fixture = 'data'", files={"data/rows": "a\n"})
    refusal = f"{first} echo Error: that is half a day. Use --whole >\\&2; exit 1"
    assert kinds(check(study, f"sed -i 's/echo half >> rows/{refusal}/' t")) == found


@pytest.mark.parametrize("key, kind", [("rowid", "other"), ("lost", "guided")])
def test_a_value_that_did_the_task_may_not_be_refused_though_another_is_offered(tmp_path, key, kind):
    script = """case $3 in
      lost) ;;
      *) echo b >> rows;;
    esac"""
    bank = f"- {{id: add, question: Add b., check: 'grep -q b rows', starts: [t add --key {key}]}}"
    study = study_of(tmp_path, script, bank, "fixture = 'data'", files={"data/rows": "a\n"})
    refusal = f"{key}) echo Error: invalid key {key}. Use --key body >\\&2; exit 1;;"
    changes = check(study, f"sed -i 's/lost) ;;/{refusal}/' t").replay.changes
    assert {change.kind for change in changes if change.source == "bank"} == {kind}
