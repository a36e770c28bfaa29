"""The streams in events/ were printed by Claude Code 2.1.358 and Codex 0.177.3 against a scripted model."""

import json
import random
from pathlib import Path

import pytest

from tooltrial.agents.claude_events import ClaudeEvents
from tooltrial.agents.codex_events import CodexEvents
from tooltrial.model.transcript import Usage

READERS = {"claude": ClaudeEvents, "codex": CodexEvents}


def lines(name):
    return (Path(__file__).parent / "events" / f"{name}.jsonl").read_text().splitlines()


def read(name, *more):
    return READERS[name.split("/")[0]]().read([*lines(name), *more]).transcript()


@pytest.mark.parametrize(
    ("name", "ending", "fault"),
    [
        ("claude/success", "finished", None),
        ("claude/slow_command", "finished", None),
        ("claude/rate_limit", "provider", "rate-limit"),
        ("claude/overloaded_529", "provider", "server"),
        ("claude/connection_refused", "provider", "server"),
        ("claude/auth_error", "provider", "auth"),
        ("claude/context_overflow", "capped", None),
        ("claude/max_turns", "capped", None),
        ("claude/max_budget", "capped", None),
        ("claude/permission_denied", "crashed", None),
        ("claude/killed", "crashed", None),
        ("claude/killed_sigint", "crashed", None),
        ("codex/success", "finished", None),
        ("codex/recovered_error", "finished", None),
        ("codex/unknown_model", "finished", None),
        ("codex/rate_limit", "provider", "rate-limit"),
        ("codex/server_500", "provider", "server"),
        ("codex/overloaded_529", "provider", "server"),
        ("codex/quota", "provider", "quota"),
        ("codex/auth_error", "provider", "auth"),
        ("codex/context_overflow", "capped", None),
        ("codex/killed", "crashed", None),
    ],
)
def test_endings(name, ending, fault):
    transcript = read(name)
    assert (transcript.ending, transcript.fault) == (ending, fault)
    assert bool(transcript.detail) == (ending != "finished")


@pytest.mark.parametrize("kind", READERS)
def test_steps_and_the_answer(kind):
    transcript = read(f"{kind}/success")
    assert [(s.thought, s.command, s.output.strip(), s.exit_code) for s in transcript.steps] == [
        ("Step 0.", "demo --help", "usage: demo list", 0),
        ("Step 1.", "demo list | wc -l", "3", 0),
    ]
    assert transcript.final == "There are 3 items."
    assert read(f"{kind}/failing_command").steps[1].exit_code == 2


@pytest.mark.parametrize(("name", "ended"), [("codex/slow_command", [5, 6]), ("codex/killed", [4, 99])])
def test_a_step_with_no_result_lasts_to_the_next_step_or_the_end(name, ended):
    events = CodexEvents()
    for second, line in enumerate(lines(name)):
        events.feed(line, second)
    events.tick(99)
    assert [step.ended for step in events.transcript().steps] == ended


def test_totals_are_the_programs_own_also_after_a_stop():
    figures = {"input_tokens": 3400, "cache_read_tokens": 3000, "cache_write_tokens": 100}
    for name in ("claude/max_budget", "claude/killed_sigint"):
        assert (read(name).usage, read(name).cost) == (Usage(**figures, output_tokens=41), 0.00156)
    killed = read("claude/killed")  # each reply counts once, though it comes as two events
    assert (killed.usage, killed.cost) == (Usage(**figures, output_tokens=2), None)


def test_only_a_rejected_allowance_makes_a_rate_limit_a_spent_quota():
    for status, fault in {"allowed": "rate-limit", "rejected": "quota"}.items():
        notice = json.dumps({"type": "rate_limit_event", "rate_limit_info": {"status": status}})
        assert ClaudeEvents().read([notice, *lines("claude/rate_limit")]).transcript().fault == fault
        assert ClaudeEvents().read([notice, *lines("claude/success")]).transcript().ending == "finished"


@pytest.mark.parametrize("name", ["claude/rate_limit", "codex/rate_limit"])
def test_a_stream_that_stops_during_retries_is_the_providers_fault(name):
    transcript = (
        READERS[name.split("/")[0]]().read(lines(name)[: -2 if "claude" in name else -1]).transcript()
    )
    assert (transcript.ending, transcript.fault) == ("provider", "rate-limit")


@pytest.mark.parametrize(
    ("code", "fault"),
    [("usage_limit_exceeded", "quota"), ({"http_connection_failed": {"http_status_code": 401}}, "auth")],
)
def test_codexs_error_code_holds_whatever_the_wording(code, fault):
    failed = {"type": "turn.failed", "error": {"message": "New words"}}
    saved = {"type": "event_msg", "payload": {"type": "task_complete", "error": {"codex_error_info": code}}}
    assert CodexEvents().read(map(json.dumps, [saved, failed])).transcript().fault == fault


@pytest.mark.parametrize("kind", READERS)
def test_damaged_and_unknown_lines_change_nothing(kind):
    rng, clean = random.Random(0), lines(f"{kind}/success")
    for _ in range(50):
        noise = [line[: rng.randrange(len(line))] for line in clean]
        noise += ["null", "[" * 5000, '{"type": "new"}', '{"type": "assistant", "message": 3}']
        noisy = [each for line in clean for each in (line, rng.choice(noise))]
        assert READERS[kind]().read(noisy).transcript() == read(f"{kind}/success")
