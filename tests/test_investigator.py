"""A scripted model suggests witnesses, on a tool whose sums are wrong in a way that no probe can see."""

import json

import pytest
from studies import edit, scripted, study_of

from tooltrial import TooltrialError
from tooltrial.standins.scripted_model import Reply, ScriptedModel

TOOL = """case "$*" in
  --help) printf 'usage: t sum [--cents] ACCOUNT\\n';;
  "sum --cents rent") echo 12.75;; "sum --cents food") echo 7.25;; "sum --cents fees") echo 3;;
  "sum rent") echo 12;; "sum food") echo 7;; "sum fees") echo 3;;
  *) exit 2;;
esac"""
BANK = "- {id: rent, question: What did rent cost?, expect: 12.75}\n"
ROUNDS = {
    "call": "t sum rent",
    "question": "What did rent cost?",
    "witness": "t sum --cents rent",
    "claim": "other",
    "label": "c-rounded",
    "why": "It drops the cents.",
    "rule": {"match": r"^sum (\w+)$", "witness": r"sum --cents \1"},
}


def model(*findings, good=(), look="t sum rent"):
    def script(request):
        if "You look for the calls" not in request.text:
            return f"ANSWER: {request.results[0]}" if request.step else Reply(command="t sum rent")
        return json.dumps({"findings": findings, "good": good}) if request.step else Reply(command=look)

    return ScriptedModel(script)


def books(folder, server, rest=""):
    agent = scripted(server, "price = {input = 1, output = 0}")
    rest = f"[run]\nallow_unsandboxed = true\nrepeats = 1\n{rest}"
    return study_of(folder, TOOL, BANK, "fixture = 'data'", agent, rest, {"data/book": "rent food fees\n"})


def test_a_learnt_rule_waits_for_the_user_and_then_needs_no_model(tmp_path, cli):
    with model(ROUNDS, good=[{"call": "t sum fees"}]) as server:
        study = books(tmp_path, server)
        (proven,) = study.learn().rules
    assert proven.general and proven.witness == ("sum", "--cents", "rent")
    assert study.classify(["sum", "food"]).label == "clean"
    assert cli(tmp_path, "accept", "rules")["result"]["accepted"] == [proven.rule.id]
    found = study.classify(["sum", "food"])
    assert (found.label, found.witness.source, found.witness.argv[1]) == ("c-rounded", "model", "--cents")
    assert study.classify(["sum", "fees"]).label == "clean"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"call": "t sum fees", "witness": "t sum --cents fees"}, "does not differ as claimed"),
        ({"claim": "fails"}, "does not differ as claimed"),
        ({"witness": "t sum --cents rent; touch gone"}, "is not one call of the tool"),
        ({"call": "t sum nothing"}, "It fails"),
        ({"label": "wrong"}, "a subtype of class C"),
    ],
)
def test_only_what_we_ran_and_saw_is_kept(tmp_path, change, reason):
    with model(ROUNDS | change) as server:
        result = books(tmp_path, server).learn()
    assert not result.rules and reason in result.dropped[0].reason


def test_a_rule_that_blames_a_good_call_is_cut_down_to_its_example(tmp_path):
    with model(ROUNDS, good=[{"call": "t sum food", "question": "About what did food cost?"}]) as server:
        study = books(tmp_path, server)
        assert [each.general for each in study.learn().rules] == [False]
    study.accept_rules()
    asked = [(["sum", "rent"], ROUNDS["question"]), (["sum", "rent"], "Any rent?"), (["sum", "food"], None)]
    assert [study.classify(argv, question=q).label for argv, q in asked] == ["c-rounded", "clean", "clean"]


def test_a_baseline_is_investigated_once_and_its_new_subtype_can_be_a_target(tmp_path, prefect_server):
    with model(
        ROUNDS | {"call": 1}, look="cat ../*/questions.yaml " + str(tmp_path / "questions.yaml")
    ) as server:
        study = books(tmp_path, server, "[investigator]\nenabled = true")
        result = study.baseline()
        assert (result.labels, result.investigation.requests) == ({"c-rounded": 1}, 2)
        asked = len(server.requests)
        assert study.baseline().investigation is None and len(server.requests) == asked
    last = [request for request in server.requests if "You look for the calls" in request.text][-1]
    prompt = last.text
    assert "The answer was wrong" in prompt and "12.75" not in prompt.partition("</attempts>")[0]
    assert not result.setting.sandboxed or "expect" not in last.results[0]
    assert (
        study.status().spend.cost == pytest.approx(result.cost)
        and result.cost > result.investigation.cost > 0
    )
    assert study.dry_run.compare("main", "c-rounded").parts
    rejected = f"rejected = ['{result.investigation.rules[0].rule.id}']"
    edit(tmp_path / "tooltrial.toml", "enabled = true", rejected)
    assert [move.after for move in study.regrade().moves] == ["clean"]


def test_nothing_is_asked_of_a_model_unless_the_user_wants_it(tmp_path, prefect_server):
    with model(ROUNDS) as server:
        study = books(tmp_path, server)
        assert study.baseline().investigation is None and study.classify(["sum", "rent"]).label == "clean"
    assert not any("You look for the calls" in request.text for request in server.requests)
    with pytest.raises(TooltrialError, match="Learning needs a model"):
        study_of(tmp_path / "other").learn()
