"""Banks as people write them, in each format. tests/test_study_files.py has the faults of YAML."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from tooltrial import TooltrialError
from tooltrial.evaluator import grade
from tooltrial.model.question import Question
from tooltrial.model.transcript import Transcript
from tooltrial.system.bank import extended, parse_bank, read_bank


def read(tmp_path, suffix, text):
    (path := tmp_path / f"questions.{suffix}").write_text(text)
    return read_bank(path)


@pytest.mark.parametrize(
    ("lines", "warned"),
    [
        ("question: How many comments does issue #12 have?", 2),
        ("question: What is the # of bugs?", 2),
        ("question: Which?\n  expect: PR #45", 3),
        ("question: Which?\n  expect:\n    - a\n    - PR #45", 5),
        ("question: Which?\n  reference: t show #45", 3),
        ("question: Which is\n    issue #3?", 3),
        ("question: Which?  # hard\n  expect: 13 # counted twice", None),
        ("question: 'Is #12 open?' #easy\n  expect: C#", None),
        ("question: |\n    Is #12 open\n  # a note\n  expect: 1", None),
    ],
)
def test_a_comment_that_cuts_a_value_is_warned_of(tmp_path, lines, warned):
    warnings = read(tmp_path, "yaml", f"- id: a\n  {lines}\n").warnings
    assert [f"line {warned}: `#` starts a comment" in each for each in warnings] == [True] * bool(warned)


def test_an_answer_that_is_all_comment_names_the_cause(tmp_path):
    with pytest.raises(TooltrialError, match="line 3: `#` starts a comment"):
        read(tmp_path, "yaml", "- id: a\n  question: Which?\n  expect: #45\n")


@pytest.mark.parametrize(
    ("typed", "as_text"), [('"3.10"', True), ("3.10", False), ('["3.10"]', True), ('"3"', False)]
)
def test_quotes_make_a_decimal_a_text(tmp_path, typed, as_text):
    for suffix, text in [
        ("yaml", "- {id: a, question: q, expect: %s}"),
        ("jsonl", '{"question": "q", "expect": %s}'),
    ]:
        (question,) = read(tmp_path, suffix, text % typed).questions
        assert question.as_text == as_text and question.expect in ("3.10", ("3.10",), "3")


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("csv", 'id,question,expect,sealed\na,"Is #1, or 2?",010,TRUE\nb,Which?,"[x, y]",\n'),
        (
            "csv",
            "\ufeffMy bank;;\r\n\r\nID;Question;Answer;Sealed;\r\n"
            'a;Is #1, or 2?;010;yes;\r\n;;;\r\nb;Which?;"x\r\ny"',
        ),
        ("tsv", 'id\tquestion\texpect\tsealed\na\tIs #1, or 2?\t010\t1\nb\tWhich?\t["x", "y"]\n'),
        (
            "jsonl",
            '{"id": "a", "question": "Is #1, or 2?", "expect": "010", "sealed": true}\n\n'
            '{"id": "b", "question": "Which?", "answer": ["x", "y"], "check": null}\n',
        ),
    ],
)
def test_each_format_reads_the_same_and_takes_more(tmp_path, suffix, text):
    wanted = (
        Question(id="a", question="Is #1, or 2?", expect="010", sealed=True),
        Question(id="b", question="Which?", expect=("x", "y")),
    )
    assert read(tmp_path, suffix, text).questions == wanted
    path = tmp_path / f"questions.{suffix}"
    assert parse_bank(extended(path.read_text("utf-8-sig"), path, MORE), path) == wanted + MORE


MORE = (
    Question(
        id="010", question='=Is "#3": a, b?', reference="t | \\\n  wc -l", starts=("t #1",), expect="2.50"
    ),
    Question(id="v", question="Version?", expect="1.10", as_text=True, sealed=True),
    Question(id="near", question="Far?", expect=("1.5", "#2"), tolerance=0.5),
)


@pytest.mark.parametrize("suffix", ["yaml", "csv", "jsonl"])
def test_an_empty_bank_takes_questions(tmp_path, suffix):
    bank = read(tmp_path, suffix, extended("", tmp_path / f"q.{suffix}", MORE))
    assert (bank.questions, bank.warnings) == (MORE, ())


def test_what_a_spreadsheet_added_or_changed_is_warned_of(tmp_path):
    bank = read(tmp_path, "csv", "question;expect;owner\nWhen was it?;45836;me\nHow far?;12,4;me")
    for warning, said in zip(bank.warnings, ["number for a date", "`owner`", "decimal mark"], strict=True):
        assert said in warning


@pytest.mark.parametrize("saved", ["45811", "03/06/2025", "3.6.2025", "03/06/25"])
def test_a_date_that_a_spreadsheet_saved_is_named_and_never_misgraded(tmp_path, saved):
    bank = read(tmp_path, "csv", f"question,expect\nA?,13/06/2025\nGive the deadline.,{saved}\nB?,45811.0")
    (warning,) = bank.warnings
    assert "line 3" in warning and saved in warning

    def graded(answer):
        attempt = SimpleNamespace(transcript=Transcript(final=f"ANSWER: {answer}"))
        return grade.grade(attempt, bank.questions[1], (), SimpleNamespace(config=None)).grade

    assert [graded(each) for each in ("2025-06-03", "March 6, 2025", saved)] == [
        "ungraded",
        "ungraded",
        "right",
    ]


def test_a_row_with_no_id_keeps_its_own_when_others_move(tmp_path):
    one, other = (read(tmp_path, "csv", f"question\n{rows}").questions for rows in ("A?\nB?", "B?\nA?"))
    assert one == other[::-1]


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("csv", "id,text\na,b", "no `question` column"),
        ("csv", "id,question,expct\na,b,1", "line 2, `expct`: unknown key; did you mean `expect`"),
        ("csv", "id,question,expect\na,b,1,153", "line 2: '153' is in no named column"),
        ("csv", 'id,question\na,"b\nc,d', "line 2: unexpected end of data"),
        ("csv", 'id,question\na,"b\nb"\na,d', "line 4: the id 'a' is also at line 2"),
        ("csv", "id,question,question\na,b,c", "the column `question` is repeated"),
        ("jsonl", '{"question": "q"}\n{"question": "r",}', "line 2: "),
        ("jsonl", '{"question": "q", "question": "r"}', "the key `question` is repeated"),
        ("jsonl", '["q"]', "not an object"),
        ("json", '{"evals": [\n{"prompt": "q"},\n{"prompt": "r"', "line 3: "),
        ("json", '{"evals": [\n{"prompt": "q"},\n{"id": 2}]}', "line 3, `question`: this key is missing"),
        ("xml", "<e>\n<qa_pair><question>A & B?</question></qa_pair></e>", "line 2"),
        ("xml", "<evaluation/>", "has no <qa_pair>"),
        ("xlsx", "PK", "is a spreadsheet"),
    ],
)
def test_a_bad_table_names_its_fault(tmp_path, suffix, text, message):
    with pytest.raises(TooltrialError, match=f"questions.{suffix}") as error:
        read(tmp_path, suffix, text)
    assert message in str(error.value)


BANKS = Path(__file__).parent / "banks"
HELD = "How many parcels are held?"


def test_skill_creators_evals_are_questions_with_a_rubric(tmp_path):
    bank = read_bank(BANKS / "evals.json")
    rubric = "Says that 9 are held.\nThe reply gives 9"
    assert (bank.questions, bank.warnings) == ((Question(id="0", question=HELD, rubric=rubric),), ())
    resaved = json.dumps(json.loads((BANKS / "evals.json").read_text()), sort_keys=True)
    assert read(tmp_path, "json", resaved) == bank
    evals = [{"id": 1, "prompt": HELD, "expectations": ["Gives 9"], "files": ["a.pdf"]}]
    bank = read(tmp_path, "json", json.dumps({"evals": evals, "skill_name": "depot"}, indent="\t"))
    assert bank.questions == (Question(id="1", question=HELD, rubric="Gives 9"),)
    assert "`files`" in bank.warnings[0]


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("xml", (BANKS / "evaluation.xml").read_text()),
        (
            "xml",
            '\ufeff<?xml version="1.0" encoding="ISO-8859-1"?>\r\n<e xmlns="urn:x"><!-- one -->'
            f"<qa_pair><question><![CDATA[{HELD}]]></question><answer>\r\n 9 </answer></qa_pair></e>",
        ),
        ("jsonl", f'{{"input": "{HELD}", "target": 9}}'),
        ("jsonl", f'{{"input": [{{"role": "user", "content": "{HELD}"}}], "target": ["9"]}}'),
        ("json", f'[\n{{"vars": {{"q": "{HELD}"}},\n "assert": [{{"type": "equals", "value": "9"}}]}}\n]'),
        ("csv", f"Input,Target\n{HELD},9"),
        ("csv", f"question;__expected\n{HELD};9"),
        ("csv", f"```csv\nQuestion,Expected\n{HELD},9\n```"),
        ("csv", f"prompt,__expected1\n{HELD},equals: 9"),
    ],
)
def test_other_tools_banks_read_as_ours_and_take_more(tmp_path, suffix, text):
    wanted = read(tmp_path, "csv", f"question,expect\n{HELD},9")
    assert read(tmp_path, suffix, text) == wanted
    path = tmp_path / f"questions.{suffix}"
    assert parse_bank(extended(path.read_text("utf-8-sig"), path, MORE), path) == wanted.questions + MORE


def test_an_assertion_is_applied_or_named_as_left_out(tmp_path):
    header = "question,__expected1,__expected2,__expected3\n"
    bank = read(tmp_path, "csv", f"{header}A?,llm-rubric: Is kind,contains:T-1,javascript: true\nB?,is-json")
    first, second = bank.questions
    assert first.rubric == "Is kind\nThe reply holds exactly this text: T-1"
    assert not second.graded
    assert [re.search("line.*`", warning)[0] for warning in bank.warnings] == [
        "line 2: the assertion `javascript`",
        "line 3: the assertion `is-json`",
    ]


def test_any_one_of_several_targets_is_right(tmp_path):
    text = '{"input": "Which?", "choices": ["x", "y", "z"], "target": ["A", "C"]}'
    (question,) = read(tmp_path, "jsonl", text).questions
    assert "\nB) y\n" in question.question
    assert [bool(re.fullmatch(question.pattern, answer)) for answer in "ABC"] == [True, False, True]
