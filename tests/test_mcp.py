"""An MCP server as the tool: on the bench, and behind each real agent."""

import json
import shutil
from pathlib import Path

import pytest
from benches import bench_of
from programs import settings, table, user  # noqa: F401
from studies import branch, git, write

from tooltrial import Study
from tooltrial.evaluator import attempt, forks, grade, help_pages, traps
from tooltrial.experiments.checkup import data
from tooltrial.experiments.lab import Lab
from tooltrial.model.experiment import Slot
from tooltrial.model.trap import Trap
from tooltrial.standins.scripted_model import Reply, ScriptedModel, steps

SERVER = Path(__file__).parent / "fixtures/notes_server.py"
TOOL = "[tool]\nname = 'notes'\nrun = '{python} {build}/server.py'\nmcp = true\n"
BANK = """
- id: two
  question: Add two notes. How many are there?
  expect: 2
  check: test "$(notes count)" = 2
"""
TRAP = Trap(
    id="three-pins",
    label="c-truncated",
    why="It lists three.",
    question="Which pins are there?",
    call="notes listPins",
    witness="""notes listPins '{"limit": 9}'""",
    test="grep -q d",
)


def files(tool="fixture = 'data'", agent="kind = 'simulated'\ncommand_seconds = 60"):
    return {
        "tool/server.py": SERVER.read_text(),
        "data/pins.txt": "a\nb\nc\nd\n",
        "tooltrial.toml": f"{TOOL}repo = 'tool'\n{tool}\n[agent]\n{agent}\n[run]\nallow_unsandboxed = true\n",
        "questions.yaml": BANK,
    }


def study_in(folder, **keys):
    write(folder, files(**keys))
    git(folder / "tool", "init", "-qb", "main")
    git(folder / "tool", "add", "-A")
    git(folder / "tool", "commit", "-qm", "Start")
    return Study(folder)


@pytest.fixture
def bench(tmp_path):
    write(tmp_path, files())
    return bench_of(tmp_path)


def test_the_list_of_tools_is_the_help(bench):
    pages = help_pages.read(bench)
    assert list(pages) == ["", "add", "count", "pin", "listPins", "misbehave"]
    assert "Notes last one session." in pages[""].text
    assert "One on each line." in pages["listPins"].text and '"properties"' in pages["listPins"].text


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["add", "{}"], "invalid arguments"),
        (["remove"], "MCP error -32601: Not found"),
        (["add", "text=a"], "one JSON object"),
        (["misbehave", '{"text": "crash"}'], "exit code was 3.\nout of memory"),
        (["misbehave", '{"text": "junk"}'], "only MCP messages may go: 'debug: here'"),
        (["misbehave", '{"text": "glued"}'], "only MCP messages may go: 'debug: here"),
        (["misbehave", '{"text": "hang"}'], "no answer in 2 s"),
    ],
)
def test_a_failure_is_a_failed_call_with_its_cause(bench, argv, cause):
    call = bench.run(argv, seconds=2 if "hang" in argv[-1] else 60)
    assert (call.exit_code, call.stdout) == (1, "") and cause in call.stderr


def test_a_shell_has_one_session_that_outlasts_a_crash(bench):
    script = """notes add '{"text": "é"}' >/dev/null; notes count
        notes misbehave '{"text": "crash"}'; notes count"""
    with bench.open(bench.start) as recorder:
        assert recorder.space.shell(script, seconds=60, merge=False).stdout == "1\n0\n"
        assert [call.exit_code for call in recorder.calls()] == [0, 0, 1, 0]


def test_state_in_the_process_is_replayed_and_no_write_is_made_twice(bench):
    script = """notes pin '{"text": "e"}'; notes add '{"text": "x"}'; echo f >>pins.txt; notes count"""
    with bench.open(bench.start) as recorder:
        recorder.space.shell(script, seconds=60)
        (pinned, _, counted), left = recorder.calls(), recorder.snapshot(recorder.space.folder)
        bench.keep(recorder)
    assert bench.snapshot(pinned.after).endswith(b"\0"), "files alone need no session"
    again = bench.run(counted.argv, counted)
    assert (again.stdout, again.after) == ("1\n", counted.after)
    check = """test $(notes count) = 1 && test "$(notes listPins '{"limit": 9}' | xargs)" = 'a b c d e f'"""
    assert grade.check(check, bench, bench.snapshot(left)).grade == "right"


def test_a_trap_holds_on_a_server(bench):
    assert traps.disproof(TRAP, bench) is None


def test_with_no_fixture_only_read_only_tools_are_called(tmp_path):
    write(tmp_path, files("read_only = ['count']"))
    bench = bench_of(tmp_path)
    with bench.open(b"") as recorder:
        assert (
            recorder.space.shell("""notes add '{"text": "x"}'; notes count""", seconds=60).stdout[-2:]
            == "0\n"
        )
        assert [call.refused for call in recorder.calls()] == [True, False]


def test_an_installed_server_is_started_and_reworded(tmp_path, cli):
    shutil.copy(SERVER, server := tmp_path / "notes")
    server.write_text(
        f"#!/usr/bin/env python3\nimport sys; assert sys.argv[1:] == ['serve']\n{server.read_text()}"
    )
    server.chmod(0o755)
    folder = tmp_path / "study"
    started = cli(
        tmp_path, "init", "study", "--mcp", "--installed", f"{server} serve", "--agent", "simulated"
    )
    assert started["result"]["proposed_read_only"] == ["count", "listPins"]
    branch(
        folder / "tool", "words", {"descriptions.toml": "instructions = 'New.'\n[tools]\nadd = 'Adds one.'"}
    )
    lab = Lab(folder)
    assert lab.exam.editable("descriptions.toml")
    with lab.bench(lab.repository.resolve("words")) as bench:
        page = bench.run(["--help"]).stdout
    assert "New." in page and "add  Adds one." in page and "count  Count the notes." in page


def calling(kind, tool, **arguments):
    name = f"mcp__notes__{tool}" if kind == "claude" else tool
    return Reply(tool=name, arguments=arguments, namespace="mcp__notes")


def made(folder):
    lab = Lab(folder)
    return attempt.attempt(lab.request(Slot(key="", commit=lab.base, question="two", seed=0)))


@pytest.mark.usefixtures("paid")
@pytest.mark.parametrize("kind", ["dspy", "claude", "codex"])
def test_a_real_agent_gets_the_tools_and_no_call_is_lost(tmp_path, settings, kind):  # noqa: F811
    script = steps(
        calling(kind, "add", text='it\'s "é"'),
        calling(kind, "add"),
        Reply(command="notes count"),
        calling(kind, "add", text="b"),
        calling(kind, "count"),
        "ANSWER: 2",
    )
    with ScriptedModel(script) as server:
        study_in(tmp_path / "study", agent=table(settings(kind, server)))
        done = made(tmp_path / "study").attempt
    assert [(call.argv[0], call.exit_code, call.stdout + call.stderr) for call in done.calls] == [
        ("add", 0, "Added.\n"),
        ("add", 1, "invalid arguments\n"),
        ("add", 0, "Added.\n"),
        ("count", 0, "2\n"),
    ]
    assert json.loads(done.calls[0].argv[1]) == {"text": 'it\'s "é"'}
    assert [step.exit_code for step in done.transcript.steps] == [0, 1, 127, 0, 0]
    assert done.transcript.steps[-1].command == "notes count '{}'"
    first = json.dumps(server.requests[0].body)
    assert "Notes last one session." in first
    assert "Count the notes." in first or kind == "codex", "which gives a tool only to a model that searches"
    assert "invalid arguments" in server.requests[-1].results[1]
    assert (done.grade, done.complete) == ("right", True)


@pytest.mark.usefixtures("paid")
def test_a_fork_goes_on_in_the_same_session(tmp_path, settings):  # noqa: F811
    script = steps(
        *(calling("dspy", "add", text=text) for text in ("a", "", "b")), calling("dspy", "count"), "ANSWER: 2"
    )
    with ScriptedModel(script) as server:
        study_in(tmp_path / "study", agent=table(settings("dspy", server)))
        lab, first = Lab(tmp_path / "study"), made(tmp_path / "study")
        fork = forks.fork(lab.config, first.attempt, 1)
        request = lab.request(Slot(key="", commit=lab.base, question="two", seed=0))
        server.requests.clear()
        forked = attempt.attempt(
            request.model_copy(update={"fork": fork, "snapshots": first.snapshots})
        ).attempt
    assert (forked.given, forked.grade, forked.calls[-1].stdout) == (1, "right", "2\n")
    assert '"name": "add", "input": {"text": "a"}' in json.dumps(server.requests[0].body["messages"])


@pytest.mark.usefixtures("paid")
def test_a_command_agent_reaches_the_server_and_its_resources(tmp_path):
    (client := tmp_path / "client.py").write_text(
        """import anyio, json, mcp, os
async def main():
    entry = json.load(open(os.environ["MCP_CONFIG"]))["mcpServers"]["notes"]
    async with mcp.Client(mcp.StdioServerParameters(**entry)) as client:
        async with anyio.create_task_group() as group:
            for text in "ab":
                group.start_soon(client.call_tool, "add", {"text": text})
        uri = (await client.list_resources()).resources[0].uri
        print((await client.read_resource(uri)).contents[0].text, "\\nANSWER: 2")
anyio.run(main)"""
    )
    study_in(tmp_path / "study", agent=f"kind = 'command'\ncommand = '{{python}} {client}'")
    done = made(tmp_path / "study").attempt
    assert (len(done.calls), done.grade) == (2, "right") and "The guide." in done.transcript.final


def test_the_replay_calls_each_tool_by_its_schema(tmp_path):
    study = study_in(tmp_path)
    source = SERVER.read_text()
    branch(tmp_path / "tool", "loses", {"server.py": source.replace('"pins.txt", "a"', '"pins.txt", "w"')})
    branch(tmp_path / "tool", "words", {"server.py": source.replace("Pin a text.", "Pin a text, for good.")})
    refused = [change.subject for change in study.check("loses").replay.distinct if not change.allowed]
    assert [subject[:12] for subject in refused] == ["notes pin '{", "notes pin"]
    assert not study.check("words").faults


@pytest.mark.slow
def test_a_trap_of_a_server_is_fixed_validated_and_reported(tmp_path, prefect_server, settings):  # noqa: F811
    fix = """sed -i 's/limit=3/limit=None/' server.py; rerun three-pins
submit three-pins <<'END'\nList every pin\nEND"""

    def script(request):
        if "Which pins" in request.text and "Use the tools" in request.text:
            return (
                f"ANSWER: {', '.join(request.results[0].split())}" if request.step else Reply(tool="listPins")
            )
        if "<traps>" in request.text:
            return "Done." if request.step else Reply(command=fix)
        return '{"calls": [], "changes": []}'

    with ScriptedModel(script) as server:
        study = study_in(tmp_path / "study", agent=table(settings("dspy", server)))
        with (study.folder / "tooltrial.toml").open("a") as config:
            config.write(f"[investigator]\nenabled = false\n[[labels.trap]]\n{table(TRAP.model_dump())}\n")
        bank = "- {id: pins, question: Which pins are there?, expect: [a, b, c, d], trap: three-pins}"
        write(study.folder, {"questions.yaml": bank})
        assert study.baseline(repeats=1).answers["wrong"] == 1
        study.run_arms("E")
        (told,) = [
            request.results[0] for request in server.requests if request.step and "<traps>" in request.text
        ]
        assert "d\n" in told and "ACCEPTED" in told
        assert study.validate().ready
    assert "listPins" in Path(study.report().path).read_text()


def test_a_server_whose_tools_all_need_arguments_is_not_said_to_lack_data(tmp_path):
    server = (
        "from mcp.server import MCPServer\nserver = MCPServer('notes')\n"
        "@server.tool()\ndef show(path: str) -> str: return open(path).read()\n"
        "@server.tool()\ndef size(path: str) -> int: return len(show(path))\nserver.run()\n"
    )
    study_in(tmp_path)
    branch(tmp_path / "tool", "other", {"server.py": server})
    with (lab := Lab(tmp_path)).bench(lab.repository.resolve("other")) as bench:
        assert "not known" in data.check(lab, bench)
