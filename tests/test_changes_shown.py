"""What a maintainer must see before a merge is in the report, in the pull request and at the terminal."""

import html
import io
import random
import re

import pytest
from markdown_it import MarkdownIt
from rich.console import Console
from test_ledger import PASS, READY, findings

from tooltrial.cli.views import view
from tooltrial.model.checked import Checked
from tooltrial.model.experiment import Effect, Readiness, Regression, Saving, Tally
from tooltrial.model.replay import Change, Replay
from tooltrial.reports import page, templating
from tooltrial.reports.markdown import markdown, of_check
from tooltrial.reports.pull_request import apart

SAVINGS = [
    Saving(unit="tokens", pairs=9, before=2000, after=1500, saved=500, low=120, high=880),
    Saving(unit="dollars", pairs=9, before=0.02, after=0.025, saved=-0.005),
]


def change(argv, kind="same-cause", question="", parts=("stdout",)):
    labels = {"before": "clean", "after": "clean", "was": "20 rows", "now": "145 rows"}
    return Change(attempt=0, question=question, call=0, argv=argv, parts=parts, kind=kind, **labels)


def result_with(*changes):
    replay = Replay(calls=9, compared=9, changes=changes, warnings=["It could not run purge."])
    figures = {"attempts": 22, "benefit_evidence": [1] * 10, "benefit_reason": "It saves tokens."}
    return PASS | figures | {"replay": replay, "program": "t", "savings": SAVINGS, "carried_to": "newer"}


def everywhere(study, result, monkeypatch):
    """The text of each, on one line. The made-up results have no attempts to plot."""
    monkeypatch.setattr(page, "IN_FULL", 0)
    terminal = Console(file=io.StringIO(), width=400)
    terminal.print(*view(result))
    pages = ["".join(page.page(study, [], iter([]))), MarkdownIt().enable("table").render(markdown(study))]
    texts = [html.unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", "", each)) for each in pages]
    return [" ".join(text.replace("\u2060", "").split()) for text in (*texts, terminal.file.getvalue())]


def bare(*results, **more):
    study = findings(*results, diff=lambda result: "", program="t", **more)
    study.baseline.clear()
    return study


def test_a_verdict_shows_its_changes_in_behaviour_and_accounts_for_its_attempts(monkeypatch):
    study = bare(result_with(change(["list", "a b"]), change(["show"], "message", parts=["stderr"])))
    parts = [
        "t list 'a b'",
        "20 rows",
        "145 rows",
        "It could not run purge.",
        "It saves tokens.",
    ]
    parts += ["0.0200 to 0.0250 dollars (25% more)", "still holds on newer", "1 changed in stdout"]
    parts += ["16 in the 8 pairs behind the verdict; 4 in 2 more pairs for the benefit; 2 in pairs that"]
    for shown in everywhere(study, study.experiments[0], monkeypatch):
        assert [part for part in parts if part not in shown] == []


def test_of_many_changes_the_riskiest_is_shown_and_the_rest_are_counted(monkeypatch):
    study = bare(result_with(*(change([str(n)], "fixed") for n in range(300)), change(["purge"], "other")))
    report, pull_request, terminal = everywhere(study, study.experiments[0], monkeypatch)
    assert all("t purge" in shown for shown in (report, pull_request, terminal))
    assert "t 299" in report and "251 more calls" in pull_request and "And 289 more" in terminal


def test_calls_of_a_question_that_was_sealed_later_stay_out_of_what_is_shared(monkeypatch):
    study = bare(result_with(change(["weigh", "zebra"], question="kept")))
    report, pull_request, _ = everywhere(study, study.experiments[0], monkeypatch)
    assert "zebra" not in report + pull_request and "1 more call" in pull_request


def test_a_validation_shows_its_bounds_and_what_it_left_out(monkeypatch):
    counts = {"right_before": 5, "right_after": 9, "failures_before": 7, "failures_after": 1}
    tally = Tally(pairs=12, ungraded=0, answers=Effect(size=0.3, low=-0.05, high=0.6), p=1, **counts)
    broken = {"pairs": 5, "right_before": 5, "right_after": 0}
    readiness = Readiness(
        **{"ready": False, "reason": "", "open": tally, "sealed": tally, "savings": SAVINGS},
        regressed=[Regression(question="hand-over", **broken)],
        doubted=[Regression(question="zebra", sealed=True, **broken)],
        unreached=["far"],
    )
    more = {"readiness": readiness, "left_out": {"slow": "You excluded it.", "old": "It conflicts in a.py."}}
    study = bare(PASS, validation=READY.model_copy(update=more), validated={1})
    parts = ["between -5 and +60 points (90% bounds)", "880 less and 120 less", "You excluded it.", "in a.py"]
    parts += ["Broken: hand-over, right in 5 of 5", "In doubt: a sealed question", ": far."]
    for shown in everywhere(study, study.status.validation, monkeypatch):
        assert [part for part in parts if part not in shown] == [] and "zebra" not in shown


@pytest.mark.parametrize("seed", range(3))
def test_backticks_make_code_and_nothing_else(seed):
    draw = random.Random(seed)
    for _ in range(300):
        said = (
            "x" + "".join(draw.choices(["`", "`", "``", " ", "\\", "<b>", "*a*", "|", "[a](b)"], k=9)) + "x"
        )
        source = templating.render("card.md", lines=["Title", said, said], ending="")
        assert set(re.findall(r"<(\w+)", MarkdownIt().render(source))) <= {"p", "strong", "code"}, said


def test_a_table_of_the_pull_request_begins_near_where_the_sides_differ():
    assert apart("rows 1", "rows 2") == ("rows 1", "rows 2")
    assert apart("x" * 500 + "old", "x" * 500 + "new") == (f"…{'x' * 40}old", f"…{'x' * 40}new")


def test_a_before_and_after_that_calls_share_is_shown_once():
    changes = [change([name]).model_copy(update={"id": f"id-{name}", "subject": name}) for name in "abc"]
    changes[2] = changes[2].model_copy(update={"now": "7 rows"})
    checked = Checked(commit="new", base="old", replay=Replay(changes=changes))
    terminal = Console(file=io.StringIO(), width=400)
    terminal.print(*view(checked))
    for shown in (terminal.file.getvalue(), of_check(checked)):
        assert [shown.count(part) for part in ("145 rows", "7 rows", "id-a", "id-b")] == [1, 1, 2, 1]
