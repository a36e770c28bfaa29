"""The real agents, behind the shim and in the sandbox, against the scripted model."""

import base64
import json
import os
import re
import shlex
import shutil
import sys
import threading
import time
from types import SimpleNamespace

import psutil
import pytest
from benches import bench_of
from programs import KEY, program, settings, user  # noqa: F401
from pydantic import ValidationError

from tooltrial.agents import base, prompt
from tooltrial.agents.program import check_start
from tooltrial.model.config import Agent
from tooltrial.model.errors import TooltrialError
from tooltrial.model.transcript import Step, Task, Usage
from tooltrial.standins.scripted_model import USAGE, Reply, ScriptedModel, steps
from tooltrial.system import processes, sandbox
from tooltrial.system.workspace import Workspace

pytestmark = pytest.mark.usefixtures("user")
every = pytest.mark.parametrize("kind", ["dspy", "claude", "codex"])
programs = pytest.mark.parametrize("kind", ["claude", "codex"])
SKILL = "---\nname: t\ndescription: Counting with t.\n---\nAlways pass --all.\n"


@pytest.fixture
def work(tmp_path, paid):
    """Run an agent on a tool that echoes its arguments."""

    def run(agent, sandbox=True, **task):
        task = Task(**{"prompt": "How many?", "tool": "t", **task})
        (tmp_path / "study/tool").mkdir(parents=True, exist_ok=True)
        (tmp_path / "study/tool/t").write_text('echo "got $*"')
        (tmp_path / "study/tooltrial.toml").write_text(
            f"agent.kind = 'simulated'\nrun.sandbox = {json.dumps(sandbox)}\n"
            f"[tool]\nname = '{task.tool}'\nrun = 'bash {{build}}/t'\nread_only = ['*']"
        )
        with (bench := bench_of(tmp_path / "study")).open(b"") as recorder:
            space = recorder.space
            transcript = base.converse(bench.config, "agent", agent, task, space)
            files = {path.name: path.read_text() for path in space.folder.iterdir()}
            calls = recorder.calls()
        return SimpleNamespace(**dict(transcript), calls=calls, files=files, space=space)

    return run


@pytest.fixture
def attempt(work, settings):  # noqa: F811
    def run(kind, script, task=(), sandbox=True, **more):
        with ScriptedModel(script) as server:
            done = work(Agent(**settings(kind, server, **more)), sandbox, **dict(task))
        done.server = server
        return done

    return run


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("dspy", "anthropic/claude-sonnet-4-5"),
        ("dspy", "local-model"),
        ("claude", "sonnet"),
        ("codex", "gpt-5.5"),
        ("codex", None),  # code mode
    ],
)
def test_an_attempt_with_exact_totals(attempt, kind, model):
    first = Usage(input_tokens=900, cache_read_tokens=500, cache_write_tokens=300, output_tokens=7)
    script = steps(
        Reply("Look first.", command="t 'é b' > note; cat note", usage=first),
        Reply(command="bash -lc 't rate limit'; exit 3"),
        "Done.\nANSWER: 2",
    )
    done = attempt(kind, script, model=model, price={"input": 1, "output": 10})
    assert (done.ending, done.final, done.files) == ("finished", "Done.\nANSWER: 2", {"note": "got é b\n"})
    assert [(s.thought, s.command, s.output.strip(), s.exit_code, s.tokens) for s in done.steps] == [
        ("Look first.", "t 'é b' > note; cat note", "got é b", 0, first.total),
        ("", "bash -lc 't rate limit'; exit 3", "got rate limit", 3, USAGE.total),
    ]
    assert [call.argv for call in done.calls] == [("é b",), ("rate", "limit")]
    assert all(call.started < step.ended for call, step in zip(done.calls, done.steps, strict=True))
    assert done.usage == done.server.usage == first + USAGE + USAGE
    assert done.cost == pytest.approx((3100 + 470) / 1e6)


@every
def test_the_cost_is_listed_or_unknown(attempt, kind):
    known, unknown = attempt(kind, steps("hi")), attempt(kind, steps("hi"), model="local-model")
    assert known.cost == pytest.approx(0.0016 if kind == "codex" else 0.0009)
    assert (unknown.ending, unknown.cost) == ("finished", None)
    assert base.priced(Agent(kind=kind, model=known.model))
    assert not base.priced(Agent(kind=kind, model="local-model", endpoint=unknown.server.url))


@pytest.mark.parametrize(
    ("kind", "model"),
    [("dspy", "openai/gpt-5.5"), ("claude", "anthropic/sonnet"), ("codex", "openai/gpt-5.5")],
)
def test_the_users_usual_key_and_gateway_are_used(work, settings, monkeypatch, kind, model):  # noqa: F811
    provider, name = model.split("/")
    with ScriptedModel(steps(Reply(command="t"), "ANSWER: 1")) as server:
        monkeypatch.setenv(f"{provider.upper()}_API_KEY", "made-up-usual")
        monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.url)
        done = work(Agent(**settings(kind, server, model=model, endpoint=None, key_env=None)))
    assert (done.final, done.usage, len(done.calls)) == ("ANSWER: 1", USAGE + USAGE, 1)
    assert {(r.key, r.api) for r in server.requests} == {
        ("made-up-usual", "messages" if kind == "claude" else "responses")
    }
    assert name in done.model and "/" not in done.model and done.cost > 0


@every
def test_the_skill_and_the_history_reach_the_model(attempt, kind):
    history = (Step(command="t old", output="no such thing\n", exit_code=2, thought="Try it."),)
    done = attempt(kind, steps("ANSWER: 1"), {"skill": SKILL, "history": history})
    (request,) = done.server.requests
    for words in ("How many?", "Always pass --all.", "Try it.", "t old", "no such thing\n[exit code 2]"):
        assert words in request.text
    assert request.step == (kind == "dspy")  # as a real tool message
    assert (done.steps, done.calls) == ((), ())


@programs
@pytest.mark.parametrize(
    ("skill", "listed"), [(SKILL, "Counting with t."), ("Always pass --all.", "the t command")]
)
def test_an_offered_skill_is_listed_and_read_on_demand(attempt, kind, skill, listed):
    read = {
        "claude": Reply(tool="Skill", arguments={"skill": "t"}),
        "codex": Reply(command="cat ~/.agents/skills/t/SKILL.md"),
    }
    done = attempt(kind, steps(read[kind], "ANSWER: 1"), {"skill": skill}, skill="offered")
    before, after = (request.text for request in done.server.requests)
    assert listed in before and "--all." not in before and "Always pass --all." in after
    assert (done.ending, done.files) == ("finished", {})


@every
@pytest.mark.parametrize(("cap", "value"), [("max_steps", 2), ("max_cost", 0.003)])
def test_caps_stop_an_agent_that_would_go_on(attempt, kind, cap, value):
    script = steps(Reply(command="t"), Reply(command="t"), Reply(command="sleep 600"))
    done = attempt(kind, script, price={"input": 1, "output": 1}, seconds=60, **{cap: value})
    assert (done.ending, len(done.calls)) == ("capped", 2)
    assert cap in done.detail
    assert done.usage == done.server.usage


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "sonnet"])
def test_the_cost_cap_holds_for_claude_with_no_price_in_the_config(attempt, model):
    done = attempt("claude", steps(Reply(command="sleep 600")), model=model, max_cost=0.0001, seconds=60)
    assert (done.ending, done.usage) == ("capped", USAGE)


@every
def test_an_answer_that_is_paid_for_is_kept_at_the_caps(attempt, kind):
    script = steps(Reply(command="t"), "ANSWER: 1")
    done = attempt(kind, script, price={"input": 1, "output": 1}, max_steps=1, max_cost=0.002)
    assert (done.ending, done.final) == ("finished", "ANSWER: 1")


@every
@pytest.mark.parametrize("fault", ["rate-limit", "quota", "auth"])
def test_a_providers_fault_is_told_and_the_spend_kept(attempt, kind, fault):
    done = attempt(kind, steps(Reply(command="t"), Reply(error=fault)))
    assert (done.ending, done.fault, done.usage, len(done.calls)) == ("provider", fault, USAGE, 1)


@every
def test_a_passing_rate_limit_does_not_waste_the_attempt(attempt, kind):
    replies = iter([Reply(command="t"), Reply(error="rate-limit"), "ANSWER: 1"])
    done = attempt(kind, lambda _: next(replies), retries=1)
    assert (done.ending, done.fault, done.usage) == ("finished", None, USAGE + USAGE)


@every
def test_a_hang_ends_at_the_deadline(attempt, kind):
    done = attempt(kind, steps(Reply(hang=True)), seconds=1.5)
    assert (done.ending, done.usage) == ("deadline", Usage())


@every
@pytest.mark.parametrize("sandbox", [True, False])
def test_no_process_is_left(attempt, kind, sandbox):
    mark = f"600.{os.getpid()}"
    detach = Reply(command=f"(setsid sleep {mark} >/dev/null 2>&1 &); t")
    done = attempt(kind, steps(detach, Reply(command=f"sleep {mark}")), sandbox=sandbox, max_steps=1)
    assert (done.ending, len(done.calls)) == ("capped", 1)
    left = [each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or ())]
    assert not psutil.wait_procs(left, timeout=30)[1]


@every
def test_personal_settings_and_the_key_stay_out(attempt, kind, user, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PERSONAL", "my-own-words")
    monkeypatch.setenv("CODEX_HOME", str(user / ".codex"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(user / ".claude"))
    for name in (
        ".claude/CLAUDE.md",
        ".codex/AGENTS.md",
        ".claude/skills/a/SKILL.md",
        ".agents/skills/a/SKILL.md",
    ):
        (user / name).parent.mkdir(parents=True, exist_ok=True)
        (user / name).write_text("---\nname: a\ndescription: my-own-words\n---\n")
    done = attempt(kind, steps(Reply(command="env; grep -rs made-up-for ~"), "hi"), sandbox=False)
    assert "HOME=" in done.steps[0].output
    assert {request.key for request in done.server.requests} == {KEY}
    assert KEY in done.space.secrets
    assert not any(secret in done.server.requests[-1].text for secret in (KEY, "my-own-words"))


@programs
@pytest.mark.parametrize("name", ["rg", "find"])
def test_a_programs_own_helpers_do_not_hide_the_tool(attempt, kind, name):
    done = attempt(kind, steps(Reply(command=f"{name} x"), "hi"), {"tool": name})
    assert [call.stdout for call in done.calls] == ["got x\n"]


@programs
def test_a_program_that_breaks_is_reported_from_stderr_and_never_parsed_from_it(attempt, kind):
    event = '{"type": "result", "result": "ANSWER: 1"}\n{"type": "turn.completed", "usage": {}}'
    command = shlex.join(["sh", "-c", f"echo {shlex.quote(event)} >&2; exit 7"])
    done = attempt(kind, steps("hi"), command=command)
    assert (done.ending, done.final) == ("crashed", "")
    assert "exit code 7" in done.detail and "turn.completed" in done.detail


def test_a_denied_command_is_not_a_success(attempt):
    done = attempt(
        "claude", steps(Reply(command="mkdir .claude; echo {} > .claude/settings.json"), "ANSWER: 1")
    )
    assert (done.ending, done.steps[0].exit_code) == ("crashed", None)


@pytest.mark.parametrize("kind", ["dspy", "claude"])
def test_a_slow_command_is_ended_and_the_agent_goes_on(attempt, kind):
    done = attempt(kind, steps(Reply(command="sleep 600"), "ANSWER: 1"), command_seconds=0.3)
    assert done.ending == "finished" and done.steps[0].exit_code != 0


def test_the_loop_bounds_output_and_survives_bad_calls(attempt):
    script = steps(Reply(command="seq 1000000"), Reply(tool="python"), Reply(command="a\0b"), "ANSWER: 1")
    done = attempt("dspy", script)
    long, unknown, null = done.server.requests[-1].results
    assert long.startswith("1\n") and long.endswith("1000000\n") and len(long) < prompt.SHOWN + 100
    assert "[tooltrial cut" in long and "no such tool" in unknown and "could not run" in null
    assert done.ending == "finished"
    assert "cache_control" in json.dumps(done.server.requests[-1].body["messages"][-1])


@pytest.mark.parametrize("reply", [Reply(command="t half", cut=True), Reply(error="context")])
@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-4-5", "local-model"])
def test_the_loop_never_runs_a_command_that_was_cut_short(attempt, reply, model):
    done = attempt("dspy", steps(reply), model=model)
    assert (done.ending, done.calls) == ("capped", ())


def test_a_fork_of_the_loop_sees_what_the_attempt_saw(attempt):
    script = steps(Reply("Look.", command="t a"), Reply(command="exit 2"), "ANSWER: 1")
    first = attempt("dspy", script)
    fork = attempt("dspy", script, {"history": first.steps})
    assert [request.text for request in fork.server.requests] == [first.server.requests[-1].text]


def test_the_loop_stops_waiting_when_the_run_is_stopped(attempt, monkeypatch):
    monkeypatch.setattr(processes, "interrupted", threading.Event())
    with pytest.raises(processes.Interrupted):
        attempt("dspy", lambda _: processes.interrupted.set() or Reply(hang=True))


@pytest.mark.parametrize("arguments", ["", "{prompt}"])
def test_any_program_can_be_the_agent(work, tmp_path, monkeypatch, arguments):
    monkeypatch.setenv("PROXY", "made-up-proxy")
    (script := tmp_path / "my agent.py").write_text(
        "import os, sys\nos.system('t x >&2')\n"
        "print(sys.stdin.read(), *sys.argv[1:], os.environ['TEST_KEY'], os.environ['PROXY'])"
    )
    command = f"{shlex.join([sys.executable, str(script)])} {arguments}"
    agent = Agent(kind="command", command=command, key_env="TEST_KEY", pass_env=["PROXY"])
    done = work(agent, prompt="Is $(it) 'text'?")
    assert (done.final, done.cost, len(done.calls)) == (f"Is $(it) 'text'? {KEY} made-up-proxy", None, 1)
    assert done.space.secrets == {KEY, "made-up-proxy"}
    before = base.version(agent)
    script.write_text("")
    os.utime(script, (0, time.time() + 1))
    assert (base.version(agent) != before, base.priced(agent), base.check(agent)) == (True, False, [])


@pytest.mark.parametrize(
    ("command", "seconds", "ending"), [("false", 60, "crashed"), ("sleep 600", 0.1, "deadline")]
)
def test_a_command_that_fails_has_no_answer(work, command, seconds, ending):
    assert work(Agent(kind="command", command=command, seconds=seconds)).ending == ending


@pytest.mark.parametrize(
    ("agent", "fixes"),
    [
        (
            {"kind": "claude", "command": "no-such"},
            ["npm install -g @anthropic-ai/claude-code", "claude auth login"],
        ),
        ({"kind": "codex", "command": "false"}, ["does not start", "codex login"]),
        ({"kind": "command", "command": "true", "key_env": "NO_SUCH"}, ["NO_SUCH is not set"]),
        ({"kind": "dspy", "model": "antropic/claude"}, ["PROVIDER/NAME"]),
        ({"kind": "clod"}, ["no agent of kind"]),
    ],
)
def test_check_names_each_fix(agent, fixes):
    for fix, finding in zip(fixes, base.check(Agent(**agent)), strict=True):
        assert fix in finding


@every
def test_a_ready_agent_passes_the_check_at_no_cost(settings, kind):  # noqa: F811
    with ScriptedModel(steps("hi")) as server:
        agent = Agent(**settings(kind, server))
        assert (base.check(agent), server.requests) == ([], [])
    assert kind in base.version(agent).lower()


@pytest.mark.parametrize(
    "agent", [{"kind": "dspy", "skill": "offered"}, {"kind": "command"}, {"kind": "codex", "temperature": 0}]
)
def test_the_config_refuses_what_a_kind_cannot_do(agent):
    with pytest.raises(ValidationError, match="skill = |give the command|takes no"):
        Agent(**agent)


def test_codex_runs_from_its_standalone_install(work, settings, user):  # noqa: F811
    """Links lead through ~/.codex, which the sandbox hides, and code mode needs the programs beside it."""
    (package,) = program("codex").parents[1].glob("@openai/*/vendor/*/codex-package.json")
    releases = user / ".codex/packages/standalone"
    shutil.copytree(package.parent, releases / "releases/1", copy_function=link_or_copy)
    (releases / "current").symlink_to(releases / "releases/1")
    (user / "codex").symlink_to(releases / "current/bin/codex")
    (user / ".codex/auth.json").write_text("made-up")
    with ScriptedModel(steps(Reply(command=f"t one; cat {user}/.codex/auth.json"), "ANSWER: 1")) as server:
        done = work(Agent(**settings("codex", server, model=None, command=str(user / "codex"))))
    assert (done.ending, [call.argv for call in done.calls]) == ("finished", [("one",)])
    assert ("made-up" in done.steps[0].output) == (done.space.sandbox is None)


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def test_a_version_managers_launcher_works_with_a_fresh_home(user):  # noqa: F811
    """It reads what asdf's reads."""
    (user / ".tool-versions").write_text("1.0")
    (user / ".asdf").mkdir()
    (user / ".asdf/1.0").write_text("echo codex-cli 9.0.0")
    launcher = """sh -c 'exec sh "${ASDF_DATA_DIR:-$HOME/.asdf}/$(cat ~/.tool-versions)"'"""
    assert base.version(Agent(kind="codex", command=launcher)) == "codex-cli 9.0.0"


@pytest.mark.skipif(not sandbox.program(), reason="needs bubblewrap")
def test_a_program_that_is_too_old_or_needs_hidden_files_is_named_before_any_attempt(tmp_path):
    (tmp_path / "main").write_text("echo codex-cli 0.99.0")
    agent = Agent(kind="codex", command=f"sh -c '. {tmp_path}/main'")
    for shown, said in [((tmp_path,), "version 0.99.0, and tooltrial needs"), ((), "in the sandbox")]:
        with Workspace(sandbox.Sandbox().reading(*shown)) as space, pytest.raises(TooltrialError, match=said):
            check_start(agent, space)


@pytest.mark.parametrize("retries", [0, 2])
def test_retries_hold_with_a_chatgpt_login(work, user, monkeypatch, retries):  # noqa: F811
    claims = base64.urlsafe_b64encode(json.dumps({"exp": time.time() // 1 + 9999}).encode()).decode()
    token = f"e30.{claims.rstrip('=')}.made-up"
    (user / ".codex").mkdir()
    (user / ".codex/auth.json").write_text(json.dumps({"tokens": {"access_token": token, "id_token": token}}))
    with ScriptedModel(steps(Reply(error="server"))) as server:
        monkeypatch.setattr("tooltrial.agents.logins.CHATGPT", server.url)
        done = work(
            Agent(kind="codex", model="gpt-5.5", command=shlex.quote(str(program("codex"))), retries=retries)
        )
    assert (done.fault, [request.key for request in server.requests]) == ("server", [token] * (retries + 1))


def test_a_fork_shows_what_claude_code_would_have(attempt):
    commands = [f"seq 100000 {last}; exit {code}" for last in (101000, 104000, 110000) for code in (0, 3)]
    done = attempt("claude", steps(*(Reply(command=command) for command in commands), "ANSWER: 1"))
    with Workspace(None) as space:
        for step in done.steps:
            ran = space.shell(step.command, seconds=10)
            ours = base.shown(Agent(kind="claude"), ran.stdout, ran.exit_code, space)
            rows = [set(re.findall(r"(?m)^1\d{5}$", text)) for text in (ours, step.output)]
            assert rows[0] and len(rows[0] ^ rows[1]) <= 4  # its cuts fall a few characters from ours
        assert len(done.steps) == 6 and (space.home / "output.txt").read_text() == ran.stdout


def test_an_hours_cache_write_costs_what_claude_code_says(attempt):
    used = Usage(input_tokens=3000, cache_write_tokens=2500, cache_write_hour_tokens=2000, output_tokens=1)
    price = {"input": 3, "output": 15, "cache_write": 3.75}
    theirs, ours = (attempt("claude", steps(Reply("1", usage=used)), **own) for own in ({}, {"price": price}))
    assert ours.usage == used and ours.cost == pytest.approx(theirs.cost)


@programs
def test_reasoning_effort_reaches_the_model(attempt, kind):
    model = {"model": "sonnet"} if kind == "claude" else {}
    (request,) = attempt(kind, steps("1"), reasoning_effort="low", **model).server.requests
    assert request.body["output_config" if kind == "claude" else "reasoning"]["effort"] == "low"


def test_a_refusal_ends_claude_code_as_it_does_our_loop(attempt):
    assert attempt("claude", steps(Reply("I", stop="refusal"))).ending == "refused"
