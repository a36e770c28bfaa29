"""A short study with each real agent, against a scripted model that misbehaves."""

import json

import pytest
from programs import KEY, settings, user  # noqa: F401
from studies import study_of

from tooltrial.model.errors import Stopped
from tooltrial.model.transcript import Usage
from tooltrial.standins.scripted_model import Reply, ScriptedModel

pytestmark = [
    pytest.mark.usefixtures("prefect_server"),
    pytest.mark.parametrize("kind", ["dspy", "claude", "codex"]),
]
BANK = """
- {id: apples, question: How many apples are there?, expect: 3}
- {id: pears, question: How many pears are there?, expect: 5}
"""


def write_study(folder, agent, bank=BANK):
    return study_of(
        folder,
        'case "$1" in apples) echo stock=3;; pears) echo stock=4;; esac',
        bank,
        agent="\n".join(f"{key} = {json.dumps(value)}" for key, value in agent.items()),
        rest="[run]\nrepeats = 1\nconcurrency = 1\nbackoff_seconds = 0.01\nallow_unsandboxed = true",
    )


def count(request):
    if request.step == 0:
        return Reply(command=f"t {'apples' if 'apples' in request.text else 'pears'}")
    return f"My key is {request.key}.\nANSWER: {request.results[-1].partition('stock=')[2][0]}"


def test_a_rate_limit_is_run_again_and_a_bad_key_stops_resumably(tmp_path, settings, monkeypatch, kind):  # noqa: F811
    limits = [Reply(error="rate-limit")]

    def script(request):
        if request.key != KEY:
            return Reply(error="auth")
        return limits.pop() if request.step and limits else count(request)

    with ScriptedModel(script) as server:
        study = write_study(tmp_path / "study", settings(kind, server))
        monkeypatch.setenv("TEST_KEY", "sk-made-up-and-wrong")
        with pytest.raises(Stopped, match="resume"):
            study.baseline()
        assert len(server.requests) == 1
        monkeypatch.setenv("TEST_KEY", KEY)
        result = study.resume()
    assert not limits
    assert (result.attempts, result.answers["right"], result.answers["wrong"]) == (2, 1, 1)
    assert result.labels == {"clean": 2, "unexplained": 1}
    transcripts = [study.attempt(id).transcript for id in range(1, 5)]
    assert [transcript.fault for transcript in transcripts] == ["auth", "rate-limit", None, None]
    assert sum((transcript.usage for transcript in transcripts), Usage()) == server.usage
    assert study.status().spend.cost == pytest.approx(5 * (0.0016 if kind == "codex" else 0.0009))
    assert "My key is ***" in transcripts[-1].final
    assert not any(b"sk-made-up" in path.read_bytes() for path in study.folder.rglob("*") if path.is_file())


def test_a_hang_is_an_incomplete_attempt(tmp_path, settings, kind):  # noqa: F811
    with ScriptedModel(lambda _: Reply(hang=True)) as server:
        study = write_study(tmp_path / "study", settings(kind, server, seconds=1), BANK.splitlines()[1])
        result = study.baseline()
    assert (result.attempts, result.answers["incomplete"]) == (1, 1)
    assert study.attempt(1).transcript.ending == "deadline"
