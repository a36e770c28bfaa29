"""From a repository to a study."""

import json
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import tracker
from studies import branch, edit, git, write

from tooltrial import Study, TooltrialError
from tooltrial.drafting.project import Project
from tooltrial.standins.scripted_model import Reply, ScriptedModel
from tooltrial.system.bank import load_bank
from tooltrial.system.config import load_config

PYTHON = {
    "pyproject.toml": "[project]\nname = 'greeter'\nversion = '1'\nscripts.hello = 'hello:main'\n",
    "hello.py": "def main():\n    print('usage: hello')\n",
}
NODE = {
    "package.json": '{"name": "@made-up/hello", "version": "1.0.0", "bin": "./my bin/hello.js"}',
    "my bin/hello.js": "console.log('usage: hello')",
}
GO = {
    "go.mod": "module example.com/greeter/v2\n\ngo 1.19\n",
    "cmd/hello/main.go": 'package main\n\nimport "fmt"\n\nfunc main() { fmt.Println("usage: hello") }\n',
    "lib.go": "package greeter\n",
}
RUST = {
    "Cargo.toml": "[workspace]\nmembers = ['cli']\nresolver = '2'\n",
    "cli/Cargo.toml": "[package]\nname = 'hello'\nversion = '1.0.0'\nedition = '2021'\n",
    "cli/src/main.rs": 'fn main() { println!("usage: hello"); }',
}
RUN = "{python} -I -S {build}/tracker.py"


def repository(folder, files):
    write(folder, files)
    git(folder, "init", "-qb", "trunk")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")
    return folder


def project(files):
    return Project("greeter", list(files), lambda path: files.get(path, ""), built=None)


@pytest.mark.parametrize(
    ("files", "run"),
    [
        (PYTHON, "{build}/.venv/bin/hello"),
        ({"pyproject.toml": "[tool.poetry.scripts]\nhello = 'a:b'"}, "{build}/.venv/bin/hello"),
        (NODE, "node {build}/'my bin/hello.js'"),
        (GO, "{build}/.bin/hello"),
        ({"go.mod": "module example.com/hello/v2", "main.go": "func main() {}"}, "{build}/.bin/hello"),
        (RUST, "{build}/target/debug/hello"),
    ],
)
def test_a_manifest_names_the_program(files, run):
    program = project(files).program(None)
    assert (program.name, program.run) == ("hello", run)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"README": ""}, "--run"),
        ({"package.json": '{"bin": {"a": "x.js", "b": "y.js"}}'}, "a, b. Pick one with --name"),
        ({"package.json": "{"}, "package.json cannot be read"),
        ({"pyproject.toml": "project = 3"}, "pyproject.toml cannot be read"),
    ],
)
def test_a_repository_that_tells_too_little(files, said):
    with pytest.raises(TooltrialError, match=said):
        project(files).program(None)


@pytest.mark.parametrize(
    ("files", "name"),
    [
        (PYTHON, "hello"),
        (NODE, "hello"),
        ({"pyproject.toml": "[project]\nname = 'greeter'"}, "greeter"),
        ({"package.json": '{\n  "name": "@made-up/greeter"\n}'}, "greeter"),
        ({"package.json": '{"name": "all", "bin": {"index": "a.js", "b": "b.js"}}'}, "index"),
        ({}, "index"),
    ],
)
def test_a_tool_with_its_own_run_is_named_from_its_package(files, name):
    assert project(files).named("index") == name


def test_the_build_installs_what_the_project_lists_for_its_tests():
    manifest = PYTHON["pyproject.toml"] + "optional-dependencies.test = ['freezegun>=1']"
    assert project(PYTHON).program(None).test is None
    program = project({"pyproject.toml": manifest, "tests/a.py": ""}).program(None)
    assert "pytest 'freezegun>=1' || true" in program.build and program.test.endswith("-m pytest -q")


def test_the_build_installs_what_tox_lists():
    tox = "[testenv]\ndeps =\n  freezegun >= 1  # time\n  -r {toxinidir}/more.txt\n  py27: mock\n  {[a]deps}"
    program = project(PYTHON | {"tox.ini": tox, "tests/a.py": ""}).program(None)
    assert "pytest 'freezegun >= 1' -r more.txt || true" in program.build


@pytest.mark.parametrize(
    ("rules", "test"), [("all:\ncheck: all\n\t./t", "make check"), ("test := 1\nall:", None)]
)
def test_a_makefile_gives_the_tests_of_any_other_tool(tmp_path, rules, test):
    folder = repository(tmp_path, {"t": "echo 'usage: t'", "Makefile": rules})
    Study.init(folder, run="sh {build}/t", build="true", agent="simulated")
    assert load_config(folder).tool.test == test


@pytest.mark.slow
@pytest.mark.parametrize("files", [PYTHON, NODE, GO, RUST], ids=["python", "node", "go", "rust"])
def test_each_language_builds_and_runs_as_drafted(tmp_path, files):
    study = Study.init(repository(tmp_path / "é x", files), agent="simulated")
    study.accept_commands()
    assert study.classify(["now"]).call.stdout == "usage: hello\n"


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setenv("TRACKER_TOKEN", tracker.TOKEN)
    with tracker.serving() as server:
        monkeypatch.setenv("TRACKER_URL", server.url)
        yield server


def direct(service):
    """The settings that let the tool reach the service itself, with the token."""
    return f"hosts = ['{urlsplit(service.url).netloc}']\npass_env = ['TRACKER_URL', 'TRACKER_TOKEN']\n"


@pytest.fixture
def drafted(tmp_path, cli, service):
    """A study of the tracker's CLI, with nothing accepted yet."""
    files = {"tracker.py": tracker.CLI, "skills/tracker/SKILL.md": "A guide.", "tests/check.py": ""}
    folder = repository(tmp_path / "étude 1", files)
    cli.started = cli(folder, "init", "--run", RUN, "--agent", "simulated")["result"]
    edit(folder / "tooltrial.toml", "read_only = [] ", f"{direct(service)}read_only = [] ")
    return Study(folder)


def test_from_a_repository_to_a_verdict(drafted, cli, prefect_server):
    folder, started = drafted.folder, cli.started
    assert (started["tool"], started["skill"]) == ("tracker", "skills/tracker/SKILL.md")
    assert started["proposed_read_only"] == ["whoami", "issue list !--delete !-d"]
    assert (started["probes"], started["next"]) == ({}, "tooltrial accept service")
    assert git(folder, "status", "--short").split() == ["??", "questions.yaml", "??", "tooltrial.toml"]
    assert "not declared read-only" in cli(folder, "classify", "--", "issue", "list")["error"]["message"]
    assert "no question" in cli(folder, "baseline")["error"]["message"]
    bank = "- {id: a, question: How many?, expect: 25, starts: [tracker issue list | wc -l]}"
    write(folder, {"questions.yaml": bank})
    assert "accept commands" in cli(folder, "baseline")["error"]["message"]

    assert cli(folder, "accept", "commands", "issue list")["result"]["waiting"] == ["whoami"]
    assert "# USD for one run" in (folder / "tooltrial.toml").read_text()
    assert drafted.classify(["issue", "list", "--label", "Bug"]).label == "c-vocabulary"
    assert drafted.baseline().labels["c-truncated"] == 2
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Add the study")
    git(folder, "branch", "main")
    hint = "if 'limit' in args and len(found) > args.limit:\n"
    hint += "    print(f'Showing {args.limit} of {len(found)}. Use --limit {len(found)}.', file=sys.stderr)\n"
    branch(folder, "hint", {"tracker.py": tracker.CLI + hint})
    assert drafted.compare("hint", "c-truncated").verdict == "confirmed"


def test_a_failed_build_keeps_the_config_and_init_goes_on(tmp_path, cli):
    folder = repository(tmp_path, {"tracker.py": tracker.CLI})
    error = cli(folder, "init", "study", "--run", RUN, "--build", "false", "--agent", "simulated")["error"]
    assert error["kind"] == "build_error" and "`tooltrial init` again" in error["message"]
    assert "exists" in cli(folder, "init", "study", "--run", RUN)["error"]["message"]
    edit(folder / "study/tooltrial.toml", '"false"', '"true"')
    assert cli(folder, "init", "study")["result"]["proposed_read_only"] == [
        "whoami",
        "issue list !--delete !-d",
    ]
    before = (folder / "study/tooltrial.toml").read_text()
    assert cli(folder, "init", "study")["ok"] and (folder / "study/tooltrial.toml").read_text() == before


@pytest.mark.parametrize(
    ("argv", "said"),
    [
        ([], "in no git repository"),
        (["--installed", "zzqx"], "not on PATH"),
        (["--installed", "git", "--run", "x"], "exclude each other"),
        (["--installed", "git", "--fixture", "."], "does not hold the study"),
        (["--installed", "git", "--name", "a b"], "`tool.name`"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, cli, argv, said):
    assert said in cli(tmp_path, "init", *argv)["error"]["message"]
    assert not any(tmp_path.iterdir())


def test_an_installed_program_is_studied_through_its_skill(tmp_path, service, prefect_server):
    write(tmp_path, {"bin/tracker": f"#!{sys.executable} -IS\n{tracker.CLI}"})
    (tmp_path / "bin/tracker").chmod(0o755)
    study = Study.init(tmp_path / "study", installed=str(tmp_path / "bin/tracker"), agent="simulated")
    edit(study.folder / "tooltrial.toml", "installed =", f"{direct(service)}installed =")
    study.accept_commands()
    bank = "- {id: a, question: How many?, expect: 25, starts: [tracker issue list | wc -l]}"
    write(study.folder, {"questions.yaml": bank})
    study.baseline()
    branch(study.folder / "tool", "guide", {"SKILL.md": "Always pass `tracker issue list --limit 1000`."})
    result = study.compare("guide", "c-truncated")
    assert (result.verdict, result.setting.skill) == ("confirmed", "prompt")


def test_a_presets_commands_are_only_proposed(tmp_path):
    study = Study.init(tmp_path, installed="git", name="gh", agent="simulated")
    tool = load_config(study.folder).tool
    assert tool.read_only == () and "pr list" in tool.proposed_read_only


def replies(*rounds):
    """A model that looks at the data, and then gives each round of (id, reference). It doubts no review."""
    rounds = list(rounds)

    def script(request):
        if "Review these" in request.text:
            return '{"doubts": []}'
        if not request.step:
            return Reply(command="tracker issue list --label bug; tracker issue close 1")
        found = [{"id": id_, "question": f"{id_}?", "reference": text} for id_, text in rounds.pop(0)]
        return f"```json\n{json.dumps({'questions': found})}\n```"

    return script


def with_model(study, server):
    with (study.folder / "tooltrial.toml").open("a") as config:
        config.write(f"[model]\nmodel = 'm'\nendpoint = '{server.url}'\nprice = {{input = 1000, output = 0}}")
    edit(study.folder / "tooltrial.toml", "[run]", "[run]\nallow_unsandboxed = true")


def test_a_models_references_are_probed_repaired_and_wait_for_approval(drafted, cli, service):
    first = [
        ("All", "tracker issue list | wc -l"),
        ("010", "echo 7"),
        ("bugs", "tracker issue list --label bug"),
    ]
    fixed = [("All", "tracker issue list --limit 500 | wc -l")]
    bank = drafted.folder / "questions.yaml"
    bank.write_text("  - id: kept # mine\n    question: A sealed one?\n    sealed: true")
    with ScriptedModel(replies(first, fixed)) as model:
        with_model(drafted, model)
        assert "accept commands" in cli(drafted.folder, "draft")["error"]["message"]
        drafted.accept_commands()
        assert drafted.dry_run.draft().attempts == 0 and not model.requests
        result = drafted.draft(count=3)
    assert [(each.question.id, each.answer, bool(each.doubts)) for each in result.questions] == [
        ("all", "25", False),
        ("010", "7", True),
        ("bugs", "5 bug, 10 bug, 15 bug, 20 bug, 25 bug", False),
    ]
    assert "--label" in model.requests[0].text and "25 bug" in model.requests[1].text
    assert "All: `tracker issue list` is c-truncated" in model.requests[3].text
    assert not any(text in each.text for each in model.requests for text in ("sealed one", tracker.TOKEN))
    assert service.tenants == {tracker.TOKEN: tracker.issues()}
    assert result.cost == drafted.status().spend.cost == pytest.approx(6.6)
    assert [question.id for question in load_bank(bank)] == ["kept"]
    assert drafted.accept_questions().waiting == ("010",)
    assert drafted.accept_questions(["010"]).waiting == ()
    assert [q.id for q in load_bank(bank)] == ["kept", "all", "bugs", "010"] and "# mine" in bank.read_text()


def test_a_budget_ends_the_drafting(drafted):
    drafted.accept_commands()
    with ScriptedModel(replies([("a", "echo 1")])) as model:
        with_model(drafted, model)
        assert drafted.draft(budget=2).questions[0].doubts and len(model.requests) == 2


def test_questions_come_from_transcripts_with_no_model(tmp_path, cli):
    study = Study.init(tmp_path / "study", installed="git", name="gh", agent="simulated")
    transcripts = shutil.copytree(Path(__file__).parent / "transcripts", tmp_path / "runs")
    shown = cli(study.folder, "draft", str(transcripts), "--format", "text")
    assert "accept questions" in shown and not study.draft(transcripts=[transcripts]).questions
    study.accept_questions()
    asked = {each.question for each in study.import_transcripts([transcripts], "gh").attempts if each.calls}
    bank = load_bank(study.folder / "questions.yaml")
    assert bank and {q.question for q in bank} == asked - {None} and not any(q.graded for q in bank)
