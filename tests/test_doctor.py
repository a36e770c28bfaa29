import pytest
from programs import settings, user  # noqa: F401
from studies import BANK, edit, scripted, study_of, write

from tooltrial import TooltrialError
from tooltrial.standins.scripted_model import Reply, ScriptedModel, steps
from tooltrial.system import sandbox

pytestmark = pytest.mark.usefixtures("prefect_server")
ANY = "read_only = ['*']\n"
AGREED = "[run]\nallow_unsandboxed = true"
LIMIT = "[[labels.limit]]\noption = '--limit'\ndefault = 3"
ROWS = 'seq "${3:-3}" | head -5'


def statuses(checkup):
    return {check.id: check.status for check in checkup.checks}


def test_the_demo_passes_every_check(demo, cli):
    result = cli(demo.folder, "doctor")["result"]
    others = {check["id"] for check in result["checks"] if check["status"] != "pass"}
    assert others == (set() if sandbox.program() else {"sandbox"}) and result["attempts_spent"] == 1
    assert "the shim recorded it" in cli(demo.folder, "doctor", "--format", "text")


@pytest.mark.parametrize(
    ("id_", "status", "fix", "study"),
    [
        ("config", "fail", "did you mean `repeats`", {"rest": "[run]\nrepeat = 1"}),
        ("bank", "fail", "tooltrial draft", {"bank": ""}),
        ("bank", "warn", "`expect`", {"bank": "- {id: a, question: q}"}),
        ("commands", "fail", "tool.read_only", {"tool": ""}),
        ("variables", "fail", "Export it", {"tool": ANY + "pass_env = ['ZZQX']"}),
        ("sandbox", "warn", "bubblewrap", {"rest": "[run]\nsandbox = false"}),
        ("agent", "fail", "Install it", {"agent": "kind = 'command'\ncommand = 'zzqx'"}),
        ("agent", "warn", "--max-attempts", {"agent": "kind = 'command'\ncommand = 'sh'"}),
        ("model", "fail", "ZZQX is not set", {"rest": "[model]\nmodel = 'openai/gpt-5'\nkey_env = 'ZZQX'"}),
        ("data-version", "fail", "only what changes", {"tool": ANY + "data_version = 'echo $$'"}),
        ("data-version", "warn", "tool.data_version", {"tool": ANY + "pass_env = ['PATH']"}),
        ("build", "fail", "tool.run", {"script": "exit 127"}),
        ("build", "fail", "backend.setup", {"rest": "[backend]\nsetup = 'false'\nteardown = 'true'"}),
        ("data", "fail", "read its data", {"tool": "fixture = 'data'", "files": {"data/a": ""}}),
        ("tests", "warn", "tool.test", {"tool": ANY + "test = 'false'"}),
        ("answers", "fail", "gave no answer", {"bank": "- {id: a, question: q, reference: t | zzqx}"}),
        ("answers", "fail", "could not run", {"bank": "- {id: a, question: q, check: zzqx}"}),
        ("answers", "warn", "before the agent", {"bank": "- {id: a, question: q, check: t}"}),
        (
            "answers",
            "warn",
            "c-truncated",
            {"script": ROWS, "rest": LIMIT, "bank": "- {id: a, question: q, reference: t list | wc -l}"},
        ),
        ("probes", "warn", "tool.read_only", {"tool": ""}),
        (
            "sabotage",
            "fail",
            "gate is closed",
            {"rest": "[labels]\ncalls = 'c'", "files": {"c": '{"argv": ["x"], "accept": ["A"]}'}},
        ),
    ],
)
def test_each_finding_comes_with_its_fix(tmp_path, cli, id_, status, fix, study):
    study_of(tmp_path, **study)
    envelope = cli(tmp_path, "doctor", *["--dry-run"] * (status == "warn"))
    (check,) = [check for check in envelope["result"]["checks"] if check["id"] == id_]
    assert check["status"] == status and fix in check["finding"]
    assert envelope["result"]["attempts_spent"] == 0 and (status == "warn" or not envelope["ok"])


def test_uncommitted_work_is_pointed_out_but_not_that_on_the_study(tmp_path):
    study = study_of(tmp_path)
    write(tmp_path, {"questions.yaml": BANK + "\n"})
    assert statuses(study.dry_run.doctor())["base"] == "pass"
    edit(tmp_path / "t", "3", "4")
    assert statuses(study.dry_run.doctor())["base"] == "warn"


@pytest.mark.parametrize(
    ("reply", "said"),
    [(Reply("ANSWER: done"), "No call reached the shim"), (Reply(error="auth"), r"ended \(auth\)")],
)
def test_an_agent_that_does_not_reach_the_tool_fails(tmp_path, reply, said):
    with ScriptedModel(steps(reply)) as model, pytest.raises(TooltrialError, match=said):
        study_of(tmp_path, agent=scripted(model), rest=AGREED).doctor()


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_a_real_programs_attempt_is_charged_and_is_no_evidence(tmp_path, settings, kind):  # noqa: F811
    with ScriptedModel(steps(Reply(command="t --help"), "ANSWER: done")) as model:
        agent = "\n".join(f"{key} = {value!r}" for key, value in settings(kind, model).items())
        study = study_of(tmp_path, agent=agent, rest=AGREED)
        checkup = study.doctor()
    assert statuses(checkup)["attempt"] == "pass" and "How many" not in model.requests[0].text
    status = study.status()
    assert status.spend.cost == checkup.cost > 0 and (status.baseline, status.interrupted) == (None, None)
