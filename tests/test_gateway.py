"""The gateway and the ledger, with no flow: who is charged, what is refused, and what a program can reach."""

import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from conftest import Payments
from programs import KEY, settings, user  # noqa: F401
from studies import study_of

from tooltrial.agents import ask, base, proxy
from tooltrial.agents.gateway import Gateway
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running import estimates, ledger
from tooltrial.model.config import Agent, TokenPrice
from tooltrial.model.errors import OverBudget
from tooltrial.model.results import Limits
from tooltrial.model.transcript import Task, Transcript, Usage
from tooltrial.standins.scripted_model import USAGE, Reply, ScriptedModel, steps
from tooltrial.system import places
from tooltrial.system.workspace import Workspace

PRICE = TokenPrice(input=1000, output=0)
"""A reply costs $1.10."""
PATHS = ["messages", "responses", "chat/completions"]


@pytest.fixture
def model():
    with ScriptedModel(steps("hi")) as server:
        yield server


@pytest.fixture
def lab(tmp_path, model):
    table = f"[model]\nmodel = 'scripted'\nendpoint = '{model.url}'\nprice = {{input = 1000, output = 0}}"
    return Lab(study_of(tmp_path / "study", rest=f"{table}\n[run]\nbudget = 2").folder)


def until_refused(lab):
    with pytest.raises(OverBudget) as refused:
        for _ in range(50):
            ask.ask(lab.config, "reviewer", "Go.")
    return str(refused.value)


def test_with_no_run_open_no_request_goes_out(lab, model):
    assert "no budget" in until_refused(lab) and not model.requests and not ask.available(lab.config)


def test_threads_share_one_budget_and_the_ledger_equals_the_bill(lab, model):
    with ledger.run(lab, "check", Limits(budget=10)), ThreadPoolExecutor(4) as pool:
        said = set(pool.map(until_refused, [lab] * 4))
    assert len(model.requests) == 10 and all("the budget of $10.00" in each for each in said)
    assert lab.store.runs.spend().cost == pytest.approx(PRICE.of(model.usage))
    assert lab.store.runs.all()[0].stopped_by == "the budget of $10.00"


def test_steps_have_their_own_ceilings_within_one_budget_that_outlasts_an_interruption(lab, model):
    whole = ledger.begin(lab, "improve", Limits(budget=6))
    with ledger.charging(lab, whole), ledger.run(lab, "learn", Limits(budget=1)) as step:
        assert "the budget of $1.00" in until_refused(lab)
    with ledger.charging(lab, whole), ledger.run(lab, "arm") as last:  # the config's $2 is not for a step
        with ledger.charging(lab, last.run, "E", Limits(budget=3)) as arm:
            assert "arm E's budget of $3.00" in until_refused(lab)
        assert "improve's budget of $6.00" in until_refused(lab)
    with ledger.charging(lab, step.run):  # as `resume` opens it, with no run around it
        until_refused(lab)
    spent = [each.cost for each in (step.spend(), arm.spend(), last.spend(), lab.store.runs.spend(whole))]
    assert spent == pytest.approx([1.1, 3.3, 5.5, 6.6]) and len(model.requests) == 6


def test_a_request_that_is_never_answered_counts_like_the_reply_before_it(lab):
    with ledger.run(lab, "check") as account:
        ask.ask(lab.config, "reviewer", "Go.")
        Gateway(account, "reviewer", "scripted", None).admit()
        assert (account.spend().cost, account.spend().unanswered, account.left()) == (
            pytest.approx(2.2),
            1,
            0,
        )


def test_a_cost_is_guessed_from_the_price_until_some_are_stored(lab):
    assert "price" in (guess := estimates.conversation_cost(lab, "reviewer")).basis and guess.low > 0
    with ledger.run(lab, "check"):
        until_refused(lab)
    known = estimates.conversation_cost(lab, "reviewer")
    assert (str(known), "2 stored" in known.basis) == ("$1.10", True)
    assert estimates.conversation_cost(lab, "proposer", Agent(kind="dspy", model="ollama/new")) is None


@contextmanager
def port(model, most=None):
    """Gives a way to post to a conversation's port, and its gateway."""
    gateway = Gateway(Payments(), "agent", None, most)
    provider = proxy.Provider(model.url, KEY, lambda name: PRICE)
    with Workspace(None) as space, proxy.serving(gateway, provider, space) as (address, stand_in):

        def post(path="messages", key=stand_in, **body):
            return httpx.post(f"{address}/{path}", headers={"x-api-key": key}, json={"model": "m", **body})

        yield post, gateway


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", PATHS)
def test_each_api_is_charged_exactly_streamed_or_not(path, stream):
    used = Usage(input_tokens=900, cache_read_tokens=500, cache_write_tokens=300, output_tokens=7)
    with ScriptedModel(steps(Reply("a\u2028b", usage=used))) as model, port(model) as (post, gateway):
        assert json.dumps("a\u2028b") in post(path, stream=stream).text
    assert (gateway.usage, gateway.cost, model.requests[0].key) == (used, pytest.approx(0.9), KEY)


def test_the_port_is_worth_no_more_than_the_conversations_model_and_cap(model):
    with port(model, most=2) as (post, gateway):
        refused = [
            post(),
            post(key="another"),
            post("files"),
            post(model="dearer"),
            post(tools=[{"type": "web_fetch_20250910"}]),
            post(mcp_servers=[{"name": "any"}]),
        ][1:]
        assert [each.status_code for each in refused] == [401, 404, 400, 400, 400]
        assert [post().status_code for _ in range(2)] == [200, 400]
    assert (len(model.requests), gateway.concluded(Transcript()).ending) == (2, "capped")


def test_a_failure_is_passed_on_and_is_free():
    with ScriptedModel(steps(Reply(error="rate-limit"))) as model, port(model) as (post, gateway):
        assert ((reply := post()).status_code, reply.headers["retry-after"], gateway.cost) == (429, "0", 0)
    with port(model) as (post, gateway):  # it has closed
        assert (post().status_code, gateway.cost) == (502, 0)


def converse(lab, agent, sandbox=True):
    with Workspace(places.sandbox_for(lab.config) if sandbox else None) as space:
        return base.converse(lab.config, "agent", agent, Task(prompt="Go.", tool="t"), space)


@pytest.mark.parametrize("sandbox", [True, False])
@pytest.mark.parametrize("kind", ["dspy", "claude", "codex"])
def test_the_budget_cuts_each_agent_short_and_none_holds_the_key(lab, settings, kind, sandbox):  # noqa: F811
    look = Reply(command="env; cat /proc/$PPID/environ; grep -rsh made-up-for ~" if kind != "dspy" else "env")
    with ScriptedModel(steps(look)) as model, ledger.run(lab, "baseline") as account:
        done = converse(lab, Agent(**settings(kind, model, price=PRICE, max_cost=100)), sandbox)
    assert (done.ending, done.usage, len(model.requests)) == ("budget", USAGE + USAGE, 2)
    assert account.spend().cost == done.cost == pytest.approx(2.2)
    assert {request.key for request in model.requests} == {KEY} and KEY not in model.requests[-1].text


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_a_kill_during_a_request_loses_no_money(lab, settings, kind):  # noqa: F811
    def script(request):
        if len(model.requests) == 3:
            process.kill()
            process.wait()
        return Reply(command="true")

    code = (
        "import sys, pathlib, test_gateway as t\n"
        "lab = t.Lab(pathlib.Path(sys.argv[1]))\n"
        "with t.ledger.charging(lab, 1):\n"
        "    t.converse(lab, t.Agent.model_validate_json(sys.argv[2]))"
    )
    run = ledger.begin(lab, "baseline", Limits(budget=5))
    with ScriptedModel(script) as model:
        agent = Agent(**settings(kind, model, price=PRICE, max_cost=100))
        argv = [sys.executable, "-c", code, lab.config.folder, agent.model_dump_json()]
        process = subprocess.Popen(argv, cwd=Path(__file__).parent)
        assert process.wait() == -9
        with ledger.charging(lab, run) as account:
            assert converse(lab, agent).ending == "budget"
    assert account.spend().cost == pytest.approx(PRICE.of(model.usage)) == pytest.approx(5.5)
    assert account.spend().unanswered == 1


def test_claude_codes_own_figure_stands_for_a_model_that_is_newer_than_the_price_list(lab, settings):  # noqa: F811
    meanwhile = []

    def script(request):
        meanwhile.append(account.spend().cost)
        return "1" if request.step else Reply(command="true")

    with ScriptedModel(script) as model, ledger.run(lab, "baseline") as account:
        done = converse(lab, Agent(**settings("claude", model, model="sonnet")))
    assert meanwhile[1] > 0 and account.spend().cost == pytest.approx(done.cost)
    assert done.cost != pytest.approx(base.price(Agent(kind="claude", model="sonnet")).of(done.usage))


def test_any_program_with_an_endpoint_is_held_to_the_budget(lab, model, user, tmp_path):  # noqa: F811
    (script := tmp_path / "agent.py").write_text(
        "import os, urllib.request as web\n"
        "key = {'Authorization': 'Bearer ' + os.environ['TEST_KEY']}\n"
        "while True:\n"
        "    url = os.environ['OPENAI_BASE_URL'] + '/chat/completions'\n"
        '    web.urlopen(web.Request(url, b\'{"model": "m"}\', key)).read()\n'
    )
    command = shlex.join([sys.executable, str(script)])
    agent = Agent(
        kind="command", command=command, endpoint=model.url, key_env="TEST_KEY", price=PRICE, max_cost=9
    )
    with ledger.run(lab, "baseline"):
        done = converse(lab, agent)
    assert (done.ending, [each.key for each in model.requests], base.priced(agent)) == (
        "budget",
        [KEY] * 2,
        True,
    )


def test_the_docs_example_of_a_scripted_model_drives_an_agent(lab, paid):
    page = (Path(__file__).parents[1] / "docs/agents.md").read_text()
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], example := {})
    with ScriptedModel(example["script"]) as model:
        done = converse(lab, Agent(kind="dspy", model="scripted", endpoint=model.url))
    assert ([step.command for step in done.steps], done.final) == (["mytool count"], "ANSWER: 3")


def test_an_adapter_that_takes_no_gateway_is_charged_when_it_ends(lab, tmp_path, monkeypatch):
    (tmp_path / "own_adapter.py").write_text(
        "from tooltrial.model.transcript import Transcript\n"
        "def run(agent, task, space):\n    return Transcript(final='1', cost=1.5)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with ledger.run(lab, "baseline") as account:
        endings = [converse(lab, Agent(kind="own_adapter:run")).ending for _ in range(3)]
    assert (endings, account.spend().cost) == (["finished", "finished", "budget"], 3)
