"""Reading attempts in the report and with `show`. They are made up, and put straight into the store."""

import random
from pathlib import Path
from urllib.parse import urlencode

import pytest
from browser import *  # noqa: F403
from playwright.sync_api import expect
from studies import edit, study_of

from tooltrial.cli.text import wrapped
from tooltrial.experiments.lab import Lab
from tooltrial.model.attempt import Attempt, Record
from tooltrial.model.call import Call
from tooltrial.model.label import Label, Witness
from tooltrial.model.transcript import Step, Transcript

BANK = """
- {id: one, question: How many Äpfel?, expect: 3}
- {id: two, question: How many pears?, expect: 3}
- {id: kept, question: How many zebras?, expect: 3, sealed: true}
"""
WORDS = ["Plum", "ÉCLAIR", "a+b (c)", "50% & more", "</script><img src=x>", "tab\there", 'say "hi"', "字"]
LABELS = [Label(), Label(checked=True), Label(name="A"), Label(name="c-truncated"), Label(name="c-own-kind")]
GO = "hash => new Promise(done => { onhashchange = () => done(); location.hash = hash; })"
ROWS = "".join(f"row {number}\n" for number in range(3000))
WITNESS = Witness(argv=["cut", "--all"], shows="It has 3,000 rows", source="model")
FORK = Attempt(
    question="one",
    given=1,
    calls=[
        Call(argv=["look", "a b"], stdout="given\n"),
        Call(
            argv=["cut"], stdout=ROWS, label=Label(name="c-truncated", evidence="Use `-a`.", witness=WITNESS)
        ),
    ],
    transcript=Transcript(
        steps=[Step(command="cut | head -1", output="row 0\n\x1b[31m\u202e", thought="I wonder.", ended=1)],
        final="It is 1.",
        cost=0.25,
    ),
    answer="1",
    grade="wrong",
    grade_evidence="Expected 3.",
)


def drawn(draw):
    words = draw.sample(WORDS, 2)
    calls = [Call(argv=["cut", word], label=draw.choice(LABELS), started=n) for n, word in enumerate(words)]
    return Attempt(
        question=draw.choice(["one", "two", "kept"]),
        calls=calls,
        transcript=Transcript(steps=[Step(command="cut", output=words[0], ended=9)] * draw.randrange(2)),
        answer=draw.choice(["3", "3", None]),
        grade=draw.choice(["right", "wrong", "ungraded"]),
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Of a suite of programs. The first attempt is FORK."""
    folder = tmp_path_factory.mktemp("explored")
    study = study_of(folder, bank=BANK, tool="programs = ['cut', 'look']\nread_only = ['*']")
    edit(folder / "tooltrial.toml", "{build}/t", "{build}/t {program}")
    lab, draw = Lab(folder), random.Random(0)
    run = lab.store.runs.begin("baseline", {"agent": lab.agent_name, "base": lab.base})
    lab.store.runs.update(run, "finished")
    for number, attempt in enumerate([FORK, *(drawn(draw) for _ in range(180))]):
        question = lab.questions[attempt.question]
        stamps = {"evaluator": lab.evaluator, "answer_key": question.key, "agent": lab.agent_name}
        stamps["fingerprint"] = "old" if number % 5 == 4 else lab.fingerprint(lab.base, question)
        lab.store.attempts.add(
            Record(attempt=attempt.model_copy(update=stamps)), str(number), run, "baseline"
        )
    study.address = Path(study.report().path).as_uri()
    return study


def listed(page):
    page.wait_for_selector("#view[aria-busy=false] .found")
    return [int(each) for each in page.locator(".listed b").all_inner_texts()]


def test_the_page_and_the_command_list_the_same_attempts(page, study):
    draw, sizes = random.Random(1), set()
    choices = {
        "label": ["A", "C", "c-own-kind", "clean", "unchecked", "unexplained"],
        "question": ["one", "two"],
        "grade": ["right", "wrong", "ungraded", "incomplete"],
        "side": ["baseline", "other-baseline"],
        "search": [*map(str.swapcase, WORDS), "äpfel", "zebra", "two", "row 2999", "command"],
    }
    page.goto(study.address)
    for visit in range(30):
        wanted = {name: draw.choice(values) for name, values in draw.sample([*choices.items()], 2)}
        page.evaluate(GO, f"#attempts?{urlencode(wanted)}&visit={visit}")
        found = study.attempts(**wanted, limit=100)
        assert listed(page) == [row.id for row in found.attempts], wanted
        sizes.add(found.total)
    assert len(sizes) > 10


def test_filters_find_what_the_attempts_hold(study):
    whole = [study.attempt(row.id) for row in study.attempts().attempts]
    assert {attempt.question for attempt in whole} == {"one", "two"}
    for wanted, holds in (
        ({"label": "unchecked"}, lambda call: not call.label.checked),
        ({"label": "C"}, lambda call: call.label.name.startswith("c-")),
        ({"search": "éclair"}, lambda call: "ÉCLAIR" in call.argv),
    ):
        expected = [attempt.id for attempt in whole if any(map(holds, attempt.calls))]
        assert [row.id for row in study.attempts(**wanted).attempts] == expected != []
    assert study.attempts(search="two") == study.attempts(question="two")
    assert study.attempts(side="baseline").total == study.status().baseline.attempts


def test_a_reader_filters_searches_and_steps_through_the_results(page, study):
    page.goto(study.address)
    page.click("header >> text=Attempts")
    assert len(listed(page)) == 100
    page.locator("#view >> text=Next").first.click()
    expect(page.locator(".listed > li")).to_have_count(study.attempts().total - 100)
    page.get_by_label("Grade").select_option("wrong")
    page.get_by_label("Search").press_sequentially("A+B (")
    first, second, *_ = found = study.attempts(grade="wrong", search="a+b (").attempts
    page.reload()
    assert listed(page) == [row.id for row in found] and page.get_by_label("Search").input_value() == "A+B ("
    page.locator(".listed a").first.click()
    expect(page.locator("#view h2")).to_contain_text(f"Attempt {first.id} ")
    assert page.locator("mark").first.inner_text() == "a+b ("
    page.press("#view >> text=Next", "Enter")
    expect(page.locator("#view h2")).to_contain_text(f"Attempt {second.id} ")
    expect(page.locator("#view >> text=Next")).to_be_focused()
    page.click("#view >> text=Attempts")
    expect(page.locator(".listed > li")).to_have_count(len(found))


def test_an_attempt_is_read_whole(page, study, cli):
    page.goto(f"{study.address}#attempt-1?call=2")
    page.click(".chosen >> text=This call's stdout")
    on_page, at_terminal = page.inner_text("#view"), cli(study.folder, "show", "attempt-1", "--format=text")
    parts = ["How many Äpfel?", "look 'a b'", "given", "I wonder.", "cut | head -1", "\\x1b[31m\\u202e"]
    parts += [
        "c-truncated",
        "cut --all",
        "3,000 rows",
        "a model's judgement",
        "It is 1.",
        "Expected 3.",
        "$0.25",
    ]
    for shown in (on_page, at_terminal):
        assert [part for part in parts if part not in shown] == [] and "t look" not in shown
    assert ROWS.strip() in on_page and "`" not in on_page


@pytest.mark.parametrize("view", ["attempt-9999", "pair-7-1", "attempts?page=x&label=__proto__&search=%E0"])
def test_a_wrong_address_offers_a_way_on(page, study, view):
    page.goto(f"{study.address}#{view}")
    page.click("#view p a")
    expect(page.locator(".listed > li")).to_have_count(100)


def test_unchecked_calls_and_ungraded_answers_are_counted(page, study, cli):
    rows = study.attempts(side="baseline").attempts
    unchecked = sum(row.labels.get("unchecked", 0) for row in rows)
    ungraded = sum(row.grade == "ungraded" for row in rows)
    page.goto(f"{study.address}#failures")
    for shown in (page.inner_text("#failures"), cli(study.folder, "status", "--format=text")):
        assert f"Unchecked: {unchecked} of {2 * len(rows)} calls ({unchecked / len(rows) / 2:.0%})" in shown
        assert f"Ungraded: {ungraded} answers" in shown


def test_show_lists_attempts_and_says_how_many_it_left_out(study, cli):
    result = cli(study.folder, "show", "--label", "A", "--limit", "3")["result"]
    assert (result["shown"], result["total"]) == (3, study.attempts(label="A").total)
    shown = cli(study.folder, "show", "attempts", "--label", "A", "--limit", "3", "--format=text")
    assert f"attempt-{result['attempts'][2]['id']} " in shown and f"--limit {result['total']}" in shown


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("--label truncated", "c-truncated"),
        ("--question kept", "Choose from: one, two."),
        ("--grade good", "right"),
        ("7 --side control", "no experiment 7"),
        ("attempt-1 --grade wrong", "nothing to filter"),
    ],
)
def test_a_wrong_filter_is_named(study, cli, argv, message):
    assert message in cli(study.folder, "show", *argv.split())["error"]["message"]


def test_an_error_breaks_between_words_and_keeps_commands_whole():
    message = "There is no baseline for this well-known branch. Run `tooltrial baseline --agent x` first."
    for width in range(10, 90):
        lines = wrapped(message, width).splitlines()
        assert " ".join(lines) == message and all(line.count("`") != 1 for line in lines)
        assert all(len(line) <= width or " " not in line or line[0] == "`" for line in lines)
