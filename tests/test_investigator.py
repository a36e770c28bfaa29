"""A scripted model suggests traps, on a tool whose sums are wrong in a way that no probe can see."""

import json
import re

import pytest
from studies import branch, edit, scripted, study_of

from tooltrial import TooltrialError
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.labelling import investigating
from tooltrial.model.errors import Stopped
from tooltrial.standins.scripted_model import Reply, ScriptedModel

TOOL = """case "$*" in
  --help) printf 'usage: t sum [--cents] ACCOUNT\\n';;
  "sum --cents rent") echo 12.75;; "sum --cents food") echo 7.25;; "sum --cents fees") echo 3;;
  "sum rent") echo 12;; "sum food") echo 7;; "sum fees") echo 3;;
  *) exit 2;;
esac"""
QUESTION = "What did rent cost?"
BANK = f"- {{id: rent, question: {QUESTION!r}, expect: 12.75}}\n"
ROUNDS = {
    "id": "rounds",
    "label": "c-rounded",
    "why": "It drops the cents.",
    "question": QUESTION,
    "call": "t sum rent",
    "witness": "t sum --cents rent",
    "test": "grep -q 12.75",
}


def model(finding=ROUNDS, mended=(), reading=None, blames=r"t sum rent\n.*: 12$(?!\nstderr: Done)", mute=()):
    """As an agent it makes two calls. As the investigator it blames those that match, and clears the rest."""

    def script(request):
        text = request.text
        if "failed their proof" in text:
            return json.dumps({"findings": mended})
        if "You ran a command" in text:
            return json.dumps(reading or {"message": None, "next": None})
        if "You look for the calls" not in text:
            done = request.step and f"ANSWER: {request.results[0].split()[-1]}"
            return done or Reply(command="t sum fees >/dev/null; t sum rent 2>/dev/null")
        if mute:
            return "Sorry."
        blamed = [int(n) for n in re.findall(rf"(?m)^\[(\d+)\] {blames}", text)]
        findings = [finding | {"n": n} for n in blamed] if "<calls>" in text else [finding]
        return json.dumps({"findings": findings, "fine": [n for n in range(50) if n not in blamed]})

    return ScriptedModel(script)


def books(folder, server, rest="[investigator]\nenabled = true", bank=BANK, tool=TOOL):
    agent = scripted(server, "price = {input = 1, output = 0}")
    rest = f"[run]\nallow_unsandboxed = true\nrepeats = 1\nmax_pairs = 8\n{rest}"
    return study_of(folder, tool, bank, "fixture = 'data'", agent, rest, {"data/book": "rent food fees\n"})


def batches(server):
    return [request.text for request in server.requests if "<calls>" in request.text]


def test_a_learnt_trap_waits_for_the_user_and_then_needs_no_model(tmp_path, cli):
    with model() as server:
        study = books(tmp_path, server)
        assert [trap.id for trap in study.learn().traps] == ["rounds"]
    assert not study.classify(["sum", "rent"], question=QUESTION).checked
    assert cli(tmp_path, "accept", "rules")["result"]["accepted"] == ["rounds"]
    found = study.classify(["sum", "rent"], question=QUESTION)
    assert (found.label, found.witness.source, found.witness.argv[1]) == ("c-rounded", "model", "--cents")
    assert study.classify(["sum", "rent"], question="Was any rent paid?").label == "clean"


def test_a_rule_that_the_last_release_left_waiting_is_accepted(tmp_path):
    study = study_of(tmp_path, TOOL)
    rule = "id = 'a'\nlabel = 'c-x'\nwhy = ''\nmatch = '^sum'\nwitness = 'sum --cents'\nclaim = 'other'"
    (Lab(tmp_path).config.state / "rules.toml").write_text(f"[[learnt]]\n{rule}")
    study.accept_rules()
    assert [study.classify(["sum", each]).label for each in ("food", "fees")] == ["c-x", "clean"]


@pytest.mark.parametrize(
    ("slip", "reason"), [({"test": "grep -q 12"}, "passes after the tempting"), ({"label": "x"}, "class C")]
)
@pytest.mark.parametrize("mends", [True, False])
def test_a_trap_that_fails_its_proof_gets_one_chance(tmp_path, slip, reason, mends):
    with model(ROUNDS | slip, [(ROUNDS if mends else slip) | {"n": 1}]) as server:
        result = books(tmp_path, server).learn()
    assert len(server.requests) == 2 and reason in server.requests[1].text
    assert (len(result.traps), [reason in each.reason for each in result.dropped]) == (
        mends,
        [True] * (not mends),
    )


def test_the_model_clears_what_a_probe_suspects_and_not_what_a_rule_proves(tmp_path, cli):
    tool = """case "$*" in --help) printf 'usage: t\\n  --limit N  Most rows (default: 2)\\n';;
      *--limit*) seq -f 'row %g' 5;; *) seq -f 'row %g' 2;; esac"""
    (tmp_path / "calls").write_text("".join(f'{{"argv": ["{n}"], "accept": "clean"}}\n' for n in "ab"))
    with model() as server:
        study = books(
            tmp_path, server, "[[labels.limit]]\non = 'b'\noption = '--limit'\ndefault = 2", tool=tool
        )
        assert study.classify_file(tmp_path / "calls").blamed == 2
        said = cli(tmp_path, "classify", "--file", "calls", "--investigate", "--format", "text")
    assert "Blamed 1 of 2" in said and "It judged 2 calls, at 560 tokens a call" in said
    assert [call.label for call in study.classify_file(tmp_path / "calls").calls] == ["clean", "c-truncated"]


@pytest.mark.parametrize(("step", "name"), [("t sum --cents rent", "B"), ("echo 12.75", "c-rounded")])
def test_a_reader_takes_the_step_and_the_test_decides(tmp_path, step, name):
    tool = TOOL.replace("echo 12;;", "echo 12; echo 'Cents are left out unless you ask.' >&2;;")
    with model(reading={"message": "Cents are left out", "next": step}) as server:
        found = books(tmp_path, server, tool=tool).classify(
            ["sum", "rent"], question=QUESTION, investigate=True
        )
    assert found.label == name and QUESTION not in server.requests[-1].text


def test_nothing_is_asked_of_a_model_unless_the_user_wants_it(tmp_path, prefect_server):
    with model() as server:
        assert books(tmp_path, server, "").baseline().investigation is None
    assert not batches(server)
    with pytest.raises(TooltrialError, match="Learning needs a model"):
        study_of(tmp_path / "other").learn()


def test_each_distinct_call_is_judged_once_and_a_person_has_the_last_word(tmp_path, prefect_server, cli):
    with model() as server:
        study = books(tmp_path, server)
        result = study.baseline(repeats=3)
        assert (result.labels, result.unchecked) == ({"c-rounded": 3, "clean": 3}, 0)
        assert (result.investigation.examined, [trap.id for trap in Lab(tmp_path).traps]) == (2, ["rounds"])
        assert study.baseline(repeats=4).investigation is None and len(batches(server)) == 1
        assert "12.75" not in batches(server)[0]

        branch(tmp_path, "fix", {"t": TOOL.replace("echo 12;;", "echo 12.75;;")})
        assert study.compare("fix", "c-rounded").verdict == "confirmed"
        assert len(batches(server)) == 2 and "rounds: It drops the cents." in batches(server)[1]

        moves = cli(tmp_path, "label", "attempt-1", "2", "clean", "--why", "Dollars will do.")["result"][
            "moves"
        ]
        assert {(move["before"], move["after"]) for move in moves[:-1]} == {("c-rounded", "clean")}
        assert moves[-1]["what"] == "verdict" and study.experiment(1).verdict != "confirmed"
        assert study.baseline(repeats=5).labels == {"clean": 10, "unexplained": 5} and not Lab(tmp_path).traps
    for bad, fault in [
        ((99, 1, "B"), "no attempt 99"),
        ((1, 3, "B"), "no call 3"),
        ((1, 1, "x"), "Choose from"),
    ]:
        with pytest.raises(TooltrialError, match=fault):
            study.label(*bad)


def test_the_investigator_is_told_the_same_whichever_side_made_a_call(tmp_path, paid):
    with model() as server:
        books(tmp_path, server)
        branch(tmp_path, "other", {"t": TOOL.replace("echo 12;;", "echo 12.75;;").replace("usage", "Usage")})
        lab = Lab(tmp_path)
        with lab.bench(lab.base) as base, lab.bench(lab.repository.resolve("other")) as other:
            wrong, right = (bench.run(["sum", "rent"]) for bench in (base, other))
            labels = []
            for sides in ([(wrong, base), (right, other)], [(right, base), (wrong, other)]):
                lab = Lab(tmp_path)
                shown = [investigating.shown([call], 0, QUESTION, bench) for call, bench in sides]
                investigating.judge(lab, None, base, shown, asks=True)
                labels.append([lab.judged([call], QUESTION)[0].label.shown for call in (wrong, right)])
    first, second = (request.body for request in server.requests)
    assert first == second and labels == [["c-rounded", "clean"]] * 2


@pytest.mark.parametrize("words", [("Summed.", "Done."), ("Done.", "Summed.")])
def test_a_reworded_message_gets_the_same_label_on_either_side(tmp_path, prefect_server, words):
    """The model sees the trap beside one wording, and misses it beside the other."""
    base, placebo = (TOOL.replace("echo 12;;", f"echo 12; echo {word} >&2;;") for word in words)
    with model() as server:
        study = books(tmp_path, server, tool=base)
        (target,) = set(study.baseline().labels) - {"clean"}
        branch(tmp_path, "placebo", {"t": placebo})
        result = study.compare("placebo", target, run_anyway=True, review=False, max_pairs=6)
    pairs = study.experiment(result.id).schedule
    assert pairs and all(p.before.labels == p.after.labels == {"clean": 1, "c-rounded": 1} for p in pairs)
    assert result.verdict != "confirmed"
    assert not re.search(
        f"placebo|candidate|control|{result.commit[:7]}|{result.base[:7]}", "".join(batches(server))
    )


def test_a_pair_does_not_count_until_its_calls_are_judged(tmp_path, prefect_server):
    with model(mute=(mute := [])) as server:
        study = books(tmp_path, server)
        study.baseline()
        branch(tmp_path, "fix", {"t": TOOL.replace("echo 12;;", "echo 12.75;;")})
        mute.append(True)
        with pytest.raises(Stopped, match="unjudged"):
            study.compare("fix", "c-rounded")
        assert not any(pair.after for pair in study.experiment(1).schedule)
        mute.clear()
        assert study.resume().verdict == "confirmed"
    edit(tmp_path / "tooltrial.toml", "enabled = true", "rejected = ['rounds']")
    assert {move.after for move in study.regrade().moves if move.what == "label"} == {"clean"}
