import contextlib
import io
import os
import re
import shlex
import sys
import traceback
from pathlib import Path

import pytest
from benches import script_bench

import tooltrial.audit as auditing
from tooltrial.audit import RULES, audit, audit_with
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.model.call import Call
from tooltrial.model.errors import TooltrialError
from tooltrial.model.label import LABELS

SHELF = Path(__file__).parent / "fixtures/audited.py"
CODE = compile(SHELF.read_text(), str(SHELF), "exec")
READS = ["list --limit 2", "list --region 'Mars'", "list --region Kent"]
IDS = [rule.id for rule in RULES]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shelf(monkeypatch):
    """The fixture CLI, run in this process so that forty audits take seconds."""

    def run(argv):
        run.made.append(tuple(argv))
        monkeypatch.setattr(sys, "argv", ["shelf", *argv])
        out, err, code = io.StringIO(), io.StringIO(), 0
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                exec(CODE, {})
            except SystemExit as end:
                code = end.code
            except RuntimeError:
                code = 1
                traceback.print_exc()
        return Call(argv=argv, exit_code=code, stdout=out.getvalue(), stderr=err.getvalue())

    run.made = []
    return run


def having(status, checks):
    return {check.id: check.finding for check in checks if check.status == status}


def script(text, name="t"):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)
    return [f"./{name}"]


def test_a_tool_that_keeps_every_rule_passes_with_nothing_declared():
    checks = audit([sys.executable, "-S", os.path.relpath(SHELF)])
    assert having("fail", checks) | having("unknown", checks) == {}
    assert [check.id for check in checks] == IDS


def test_it_passes_on_its_declared_calls_too(shelf):
    assert list(having("pass", audit_with(["shelf"], shelf, READS))) == IDS


@pytest.mark.parametrize("rule", IDS)
def test_breaking_one_rule_fails_just_that_check(rule, shelf, monkeypatch):
    monkeypatch.setenv("BREAK", rule)
    checks = audit_with(["shelf"], shelf, READS)
    # Prose beside an envelope makes stdout no envelope, and hides the total in it.
    also = {"envelope", "list-total"} if rule == "stdout-data" else set()
    assert having("fail", checks).keys() == {rule} | also
    check = checks[IDS.index(rule)]
    assert tuple(shlex.split(check.command)[1:]) in shelf.made
    assert check.label in (None, *LABELS)
    assert len(check.output) <= 1000


def test_only_help_schema_skill_show_and_declared_calls_are_made(shelf):
    audit_with(["shelf"], shelf, ["list --limit 2"])
    others = {argv for argv in shelf.made if argv[-1] != "--help" and argv[0] != "schema"}
    assert others == {
        ("--version",),
        ("skill", "show"),
        ("skill", "show", "--format", "json"),
        ("list", "--limit", "2"),
        ("list", "--limit", "2", "--zzqx-unheard"),
    }
    assert not any(argv[:2] == ("skill", "install") for argv in shelf.made)


@pytest.mark.parametrize("program", ["touch", "rm", "mkdir"])
def test_schema_and_skill_are_never_given_as_operands(program, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/schema").write_text("mine")
    command = script(f'echo "$*" >> {tmp_path}/log; cd {tmp_path}/work; exec {program} "$@"')
    audit(command)
    assert os.listdir("work") == ["schema"]
    assert set(Path("log").read_text().splitlines()) <= {"--help", "--version", "--zzqx-unheard=1 --help"}


def test_a_tool_that_ignores_help_is_called_once_and_in_a_scratch_folder(tmp_path):
    checks = audit(script(f"echo run >> {tmp_path}/log; cat; touch made"))
    assert sorted(os.listdir()) == ["log", "t"]
    assert Path("log").read_text() == "run\n"
    assert list(having("fail", checks)) == ["help"]
    assert not having("pass", checks)


def test_no_more_subcommands_are_tried_after_one_ignores_help(tmp_path):
    page = "Usage: t COMMAND\n\nCommands:\n  one  First.\n  two  Second."
    checks = audit(script(f'[ "$1" = --help ] && echo "{page}" || echo "$1" >> {tmp_path}/log'))
    assert "two" not in Path("log").read_text().split()
    assert "`one` gave no help" in having("unknown", checks)["positive-prose"]


def test_a_call_past_the_deadline_is_unknown(monkeypatch):
    monkeypatch.setattr(auditing, "SECONDS", 0.2)
    assert list(having("unknown", audit(script("sleep 600")))) == IDS


def test_a_declared_call_that_fails_proves_nothing(shelf):
    unknown = having("unknown", audit_with(["shelf"], shelf, ["list --limit many"]))
    assert "`list --limit many` failed" in unknown["envelope"]
    assert {"list-total", "empty-reason", "stdout-stable"} < unknown.keys()


def answering(page, stdout, stderr=""):
    """The checks of a tool with one action, `list`, by id."""

    def run(argv):
        if argv[-1] == "--help":
            return Call(argv=argv, stdout=page if argv[1:] else "Usage: t COMMAND\nCommands:\n  list  L")
        return Call(argv=argv, stdout=stdout, stderr=stderr)

    return {check.id: check.status for check in audit_with(["t"], run, ["list --in Malta"])}


@pytest.mark.parametrize(
    ("rule", "stdout", "stderr", "status"),
    [
        ("empty-reason", "0", "Picked Malta over Montana. Run `t list --all` to see both.", "fail"),
        ("empty-reason", "0", "No rows. Try `t list --all`.", "pass"),
        ("empty-reason", '{"count": 0, "where": [1]}', "", "fail"),
        ("empty-reason", "a\nb", "", "unknown"),
        ("list-total", "a\nb", "", "fail"),
        ("list-total", "a\nb", "Showing 2 of 9", "pass"),
        ("list-total", '{"rows": [1], "shown": 2, "total": 9}', "", "fail"),
        ("echo-resolved", '[{"name": "Malta"}]', "", "fail"),
        ("echo-resolved", "Malta 3", "", "unknown"),
        ("echo-resolved", "3", "Picked Malta, the country.", "pass"),
        ("stdout-data", '{"a": 1}\n{"a": 2}', "Warning: slow", "pass"),
        ("stdout-data", 'Loading\n{\n"a": 1\n}', "", "fail"),
        ("stdout-data", "\x1b[1ma\x1b[0m", "", "fail"),
    ],
)
def test_results_without_an_envelope(rule, stdout, stderr, status):
    assert answering("Usage: t list\n  --top N  Rows", stdout, stderr)[rule] == status


def test_on_a_bench_what_may_not_run_is_unknown(tmp_path):
    body = SHELF.read_text()
    bench = script_bench(tmp_path, f'exec {sys.executable} -S -c {shlex.quote(body)} "$@"', "read_only = []")
    checks = audit_with(["t"], bench.run)
    assert not having("fail", checks)
    assert "Declare it read-only" in having("unknown", checks)["schema-catalog"]
    assert {"help", "version", "agent-note"} < having("pass", checks).keys()


@pytest.mark.parametrize(
    ("command", "read_only", "message"),
    [
        ([], [], "no command"),
        (["no-such-program"], [], "'no-such-program' is not on PATH"),
        (["true"], ["list 'a"], "Fix its quotes"),
        (["true"], [" "], "is empty"),
    ],
)
def test_bad_input_is_named(command, read_only, message):
    with pytest.raises(TooltrialError, match=message):
        audit(command, read_only)


def page(text):
    return Page(Call(argv=("--help",), stdout=text))


@pytest.mark.parametrize(
    "text",
    [
        "Usage: t COMMAND\n\n  some  prose\n\nCommands:\n  get     Gets\n          more\n  schema  S",
        "usage: t [-h] {get,schema} ...\n\npositional arguments:\n  {get,schema}\n",
        "usage: t [-h] CMD ...\n\npositional arguments:\n  CMD\n    get   Gets\n    schema   S\n",
        "Usage: t [options] [command]\n\nCommands:\n  get|g [options] <id>  Gets\n  schema  S\n",
        "Usage: t <command>\n\nCommands:\n  t get <id>  Gets\n  t schema    S\n",
        "USAGE\n  t CMD\n\nCORE COMMANDS\n  get:     Gets\n  schema:  S\n\nHELP TOPICS\n  exit:  Codes\n",
        "usage: t <command>\n\nThese are common commands:\n\nread things\n   get   Gets\n   schema   S\n",
        "Usage: t [command]\n\nRead:\n  g, get     Gets\n             more\n     schema  S\n",
        ' Usage: t action\n\n Built-in Actions:\n  get|g NR [NR ...]\n    gets it\n  schema "A NAME"',
        "t <command>\n\nAll commands:\n\n    get, schema\n",
        " Usage: t COMMAND\n╭─ Options ─╮\n│ a  P │\n╰──╯\n╭─ Read ─╮\n│ get     G │\n│ schema  S │\n╰──╯",
    ],
)
def test_commands_are_read_from_each_layout_of_help(text):
    assert page(text).commands == ("get", "schema")


@pytest.mark.parametrize(
    "text",
    [
        "usage: t [-h] schema\n\npositional arguments:\n  schema  The file to overwrite\n",
        "usage: t [-h] {schema,data}\n\npositional arguments:\n  {schema,data}  What to drop\n",
        "Usage: t [options] <schema>\n\nArguments:\n  schema  The file to overwrite\n",
    ],
)
def test_an_operand_is_no_command(text):
    assert page(text).commands == ()


@pytest.mark.parametrize(
    ("line", "switch"),
    [
        ("--sorted  Sorts", True),
        ("-s, --sorted", True),
        ("--sorted / --no-sorted  Sorts", True),
        ("│ --sorted   -s        Sorts them │", True),
        ("--sorted TEXT  Sorts", False),
        ("-s KEY, --sorted KEY", False),
        ("--sorted string   Sorts", False),
        ("--sorted=<key>", False),
        ("-<n>, -s <n>, --sorted=<n>", False),
        ("--sorted is what you need for that\n--sorted TEXT  Sorts", False),
        ("--sorted <key>  Sorts", False),
        ("│ --sorted   -s      TEXT  Sorts │", False),
        ("--sorted  Sorts  [string]", False),
    ],
)
def test_a_switch_is_told_from_an_option_with_a_value(line, switch):
    assert page(f"Options:\n{line}\n").flags["--sorted"].switch is switch


def test_the_doc_describes_each_check():
    doc = (Path(__file__).parents[1] / "docs/audit.md").read_text().partition("## The checks")[2]
    assert re.findall(r"(?m)^\| `([a-z-]+)` \|", doc) == IDS
