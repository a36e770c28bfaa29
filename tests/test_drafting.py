"""Drafting questions and tasks with a scripted model, on a tool that keeps notes in a file."""

import json

import pytest
from programs import settings, user  # noqa: F401
from studies import scripted, study_of

from tooltrial.model.call import Call
from tooltrial.model.label import Label, Witness
from tooltrial.standins.scripted_model import Reply, ScriptedModel
from tooltrial.system.bank import load_bank

TOOL = """case "$1 $2" in
  "list --all") cat notes;;
  "list ") head -2 notes;;
  "drop "*) sed -i "/^$2$/d" notes;;
  *help*) printf 'usage: t COMMAND\\n\\noptions:\\n  --all  Every note\\n';;
  *) echo "no such command" >&2; exit 3;;
esac"""
COUNT = {"id": "count", "question": "How many notes?", "reference": "t list --all | wc -l", "answer": 3}
TASK = {
    "id": "drop",
    "question": "Remove the note b.",
    "solution": "t drop b",
    "check": 'grep -vx b "$START/notes" | cmp - notes',
    "reference": None,
}


TRAPS = """
[[labels.trap]]
id = "cut"
label = "c-truncated"
why = "It cuts."
question = "Is there a note c?"
call = "t list"
witness = "t list --all"
test = "grep -q c"

[[labels.trap]]
id = "dot"
label = "c-unintended-write"
why = "It takes a pattern."
question = "Remove one note, the first."
call = "t drop ."
witness = "t drop a"
test = "test $(wc -l < notes) = 2"
"""


def notes(folder, agent, traps=""):
    files, rest = {"data/notes": "a\nb\nc\n"}, f"[run]\nallow_unsandboxed = true\n{traps}"
    return study_of(folder, TOOL, tool="fixture = 'data'", agent=agent, rest=rest, files=files)


def model(*rounds, doubts=(), looks=()):
    rounds, doubts = list(rounds), list(doubts)

    def script(request):
        if "Review these" in request.text:
            return json.dumps({"doubts": [doubts.pop(0)] if doubts else []})
        if request.step < len(looks):
            return Reply(command=looks[request.step])
        given = rounds.pop(0) if rounds else []
        return given if isinstance(given, Reply | str) else json.dumps({"questions": given})

    return ScriptedModel(script)


def test_the_agent_looks_with_the_bank_in_view_and_its_task_is_graded_by_the_check(tmp_path):
    with model([COUNT, TASK], looks=["t drop a; t bad", "cat notes", "reset-data; cat notes"]) as server:
        study = notes(tmp_path, scripted(server))
        result = study.draft(2)
    assert "How many?" in server.requests[0].text
    assert server.requests[3].results == ["no such command\n[exit code 3]", "b\nc\n", "a\nb\nc\n"]
    assert [(each.answer, each.doubts) for each in result.questions] == [("3", ()), (None, ())]
    assert study.accept_questions().accepted == ("count", "drop") and not result.warnings
    task = load_bank(tmp_path / "questions.yaml")[-1]
    assert (task.check, task.reference) == (TASK["check"], None)
    assert (tmp_path / "data/notes").read_text() == "a\nb\nc\n"


def test_each_kind_of_fault_is_a_doubt(tmp_path):
    faults = {
        "the model expected '4'": COUNT | {"answer": "4"},
        "own option --all": COUNT | {"question": "How many with --all?"},
        "YYYY-MM-DD": COUNT | {"reference": "t list >/dev/null; echo 28.06.2025", "answer": ""},
        "Ties.": COUNT | {"doubt": "Ties."},
        "needs a `reference`": COUNT | {"reference": ""},
        "before anything is done": TASK | {"check": "true"},
        "fails after its solution": TASK | {"solution": "t drop a"},
        "all of the data is gone": TASK | {"check": "! grep -q b notes"},
        "never calls the tool": TASK | {"solution": "sed -i /b/d notes"},
    }
    drafts = [
        each | {"id": n, "question": f"{n}. {each['question']}"} for n, each in enumerate(faults.values())
    ]
    with model(drafts) as server:
        result = notes(tmp_path, scripted(server)).draft(len(drafts))
    for fault, draft in zip(faults, result.questions, strict=True):
        assert fault in " ".join(draft.doubts) and fault in server.requests[-1].text


@pytest.mark.parametrize(
    ("command", "counts"), [("t list --all | grep -c a", True), ("cat notes | wc -l", False)]
)
def test_another_reading_is_a_doubt_only_if_its_result_differs(tmp_path, command, counts):
    reworded = COUNT | {"question": "How many notes in all?"}
    with model([COUNT], [reworded], doubts=[{"id": "count", "why": "Which?", "command": command}]) as server:
        (draft,) = notes(tmp_path, scripted(server)).draft(1).questions
    assert any("may be ambiguous" in request.text for request in server.requests) == counts
    assert (draft.question.question == reworded["question"], draft.doubts) == (counts, ())


def test_harder_questions_must_meet_a_trap(tmp_path):
    label = Label(name="c-truncated", witness=Witness(argv=("list", "--all"), shows="3 rows, not 2."))
    easy = COUNT | {"id": "easy", "question": "And now?", "start": "wc -l < notes"}
    with model([COUNT | {"start": "t list | wc -l"}, easy]) as server:
        result = notes(tmp_path, scripted(server)).draft(
            2, harder=[Call(argv=("list",), label=label), "Case."]
        )
    assert "`t list --all` shows it: 3 rows, not 2.\n- Case." in server.requests[0].text
    assert [bool(each.doubts) for each in result.questions] == [False, True]


def test_each_trap_gets_an_open_question_and_some_others_are_sealed(tmp_path):
    cut = COUNT | {"start": "t list | wc -l", "trap": "cut"}
    with model([cut | {"id": n, "question": f"How many notes, take {n}?"} for n in "xyz"]) as server:
        study = notes(tmp_path, scripted(server), TRAPS)
        drafts = [each.question for each in study.draft(4).questions]
        study.draft(1)
    assert [(q.trap, q.sealed) for q in drafts] == [
        ("dot", False),
        ("cut", False),
        ("cut", False),
        ("cut", True),
    ]
    assert drafts[0].check == "test $(wc -l < notes) = 2"
    assert not drafts[1].check, "a test that reads stdout cannot grade an agent"
    assert "- cut: It cuts." in server.requests[0].text and "- dot (asked): " in server.requests[0].text
    assert "take y" in server.requests[-1].text and "take z" not in server.requests[-1].text


def test_what_was_paid_for_is_kept_when_the_provider_or_a_cap_ends_it(tmp_path):
    with model(
        [COUNT, TASK | {"check": "true"}], Reply(error="quota"), [COUNT | {"question": "Notes?"}]
    ) as server:
        study = notes(tmp_path, scripted(server))
        cut, capped = study.draft(2), study.draft(1, max_attempts=1)
    assert len(cut.questions) == 2 and "quota" in cut.warnings[0]
    assert len(server.requests) == 4 and "not reviewed for ambiguity: count-2" in capped.warnings[1]


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_an_agent_program_drafts(kind, tmp_path, settings):  # noqa: F811
    with model([COUNT], looks=["t list --all | tr -d '\\n'"]) as server:
        agent = "\n".join(f"{key} = {_toml(value)}" for key, value in settings(kind, server).items())
        (draft,) = notes(tmp_path, agent).draft(1).questions
    assert draft.answer == "3" and any("abc" in "".join(request.results) for request in server.requests)


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)
