"""The report, the Markdown and the exports of a real study whose every text is hostile."""

import base64
import csv
import json
import re
import shlex
import shutil
import subprocess
import zipfile
import zlib
from pathlib import Path

import pytest
import yaml
from browser import *  # noqa: F403
from browser import in_firefox
from markdown_it import MarkdownIt
from playwright.sync_api import expect
from studies import branch, edit, git, study_of

from tooltrial import Study, TooltrialError
from tooltrial.experiments.lab import Lab
from tooltrial.model.arm import ArmRow, Frontier, Hypothesis, Outcome, Plan, Point
from tooltrial.model.attempt import Summary
from tooltrial.reports import explorer
from tooltrial.reports.rows import COLUMNS

HOSTILE = "=1+1 <script>document.title=7</script><img src=x> [bold red]x[/] \x1b[31m $a$ **b** | @c ![d](e)"
SHOWN = HOSTILE.replace("\x1b", "\\x1b")
FIX = "<i>fix|`"
CRAWL = """async () => {
    const seen = new Set(["#advice"]), broken = [], $ = id => document.getElementById(id);
    for (const hash of seen) {
        location.hash = hash;
        await new Promise(done => addEventListener("hashchange", done, {once: true}));
        while ($("view").ariaBusy === "true") await new Promise(done => setTimeout(done));
        const shown = $("explorer").hidden ? $(hash.slice(1)) : $("view");
        const dead = /not in this report|No attempt match/.test(shown?.textContent) || shown?.open === false;
        if (dead || !shown?.checkVisibility() || document.images.length) broken.push(hash);
        for (const link of document.links) seen.add(link.hash.replace(/^(#attempt-\\d+).*/, "$1"));
    }
    return {seen: [...seen], broken};
}"""
SECRET = {"id": "kept", "question": "What does the zebra weigh?", "expect": 60221, "sealed": True}
BANK = [
    {"id": "one", "question": f"How many? {HOSTILE}", "expect": 3, "starts": ["t count"]},
    {"id": "two", "question": "And now?", "expect": 3, "starts": ["t ready\nt count"]},
    SECRET | {"starts": ["t weigh zebra"]},
]


def script(count):
    return f'case $1 in\ncount) {count};;\nweigh) echo $((60000 + 221));;\n*) echo "t 1";;\nesac\n'


@pytest.fixture(scope="module")
def finished(tmp_path_factory, prefect_server):
    """A fix, its replication, two candidates that edit the exam, an arm's notes and a validation."""
    folder = tmp_path_factory.mktemp("hostile")
    own = "[[principles]]\nid = 'own'\nname = '<b>Mine'\nstatement = 'Count.'\nlabels = ['A']"
    study = study_of(folder, script(f"echo {shlex.quote(HOSTILE)} >&2; exit 2"), yaml.dump(BANK), rest=own)
    branch(folder, FIX, {"t": script("echo 3") + f"# {HOSTILE}\n"})
    branch(folder, "leak", {"t": script("echo 4") + "# 60221\n", "tooltrial.toml": ""})
    branch(folder, "cheat", "sed -i.bak s/60221/60222/ questions.yaml; rm questions.yaml.bak")
    study.baseline()
    fix = study.compare(FIX, "A", hypothesis=HOSTILE, principle="7.3")
    study.compare("cheat", "A")
    study.replicate(fix.id)
    study.compare("leak", "A")
    assert study.validate(repeats=2).ready
    outcome = Outcome(experiment=fix.id, branch=FIX, verdict=fix.verdict, benefit=fix.benefit)
    planned = {"rank": 1, "failures": 4, "questions": (), "attempts": 12, "cost": 0, "falsified_by": ""}
    points = [
        Point(index=n, parent=n - 1 if n else None, commit="", scores={}, mean=n / 2, pareto=n == 2)
        for n in range(3)
    ]
    notes = {
        "arm": ArmRow(
            arm="<s>$\\x$字",
            **dict.fromkeys(("strategy", "proposer", "error"), HOSTILE),
            **{"candidates": 1, "attempts": 12, "cost": None, "verdicts": [outcome], "scripted": True},
        ),
        "plan": Plan(
            hypotheses=[
                Hypothesis(hypothesis=HOSTILE, target="A", check="next-step", outcome=outcome, **planned)
            ]
        ),
        "frontier": Frontier(train=["one"], validation=["two"], points=points, best=2, proposals=3),
    }
    for note in notes.values():
        Lab(folder).store.notes.add(1, note, "B")
    for run, finding in ((2, "an early finding"), (3, "a late finding")):
        again = notes["arm"].model_copy(update={"findings": (finding,), "verdicts": ()})
        Lab(folder).store.notes.add(run, again, "B")
    return study


@pytest.fixture
def study(finished, tmp_path):
    return Study(shutil.copytree(finished.folder, tmp_path / "étude"))


def opened(page, study):
    page.goto((study.folder / study.report().path).as_uri())
    return page


def everything(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.evaluate("document.querySelectorAll('.away').forEach(each => each.classList.remove('away'))")
    return page.inner_text("body")


def unpacked(part):
    return zlib.decompress(base64.b64decode(part)).decode()


def test_every_link_leads_somewhere(page, study):
    check_links(opened(page, study).evaluate(f"({CRAWL})()"), study)


@pytest.mark.slow
def test_every_link_leads_somewhere_in_firefox(study, tmp_path):
    check_links(in_firefox(Path(study.report().path).as_uri(), CRAWL, tmp_path / "firefox"), study)


def check_links(crawled, study):
    assert crawled["broken"] == []
    assert {f"#attempt-{row.id}" for row in study.attempts().attempts} <= set(crawled["seen"])
    assert {"#label-A", "#experiment-1", "#pair-1-2", "#pair-3-1", "#pair-merge-1"} <= set(crawled["seen"])


def test_attempts_of_a_validation_are_listed_on_their_sides(study):
    listed = study.attempts().attempts
    assert len(listed) == sum(not row["sealed"] for row in study.rows()) < len(study.rows())
    base = git(study.folder, "rev-parse", "main").strip()
    for purpose in ("pair", "validation"):
        sides = {(row.side, study.attempt(row.id).commit == base) for row in listed if row.purpose == purpose}
        assert sides == {("control", True), ("candidate", False)}
    assert study.attempts(experiment=1).total == study.experiment(1).attempts


def test_a_reader_clicks_from_the_advice_to_the_evidence(page, study):
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    opened(page, study)
    assert page.inner_text("h1") == "Merge tooltrial/validated"
    assert "simulated" in page.inner_text("#advice .cautions")
    assert "No model wrote the fixes" in page.inner_text("#advice .cautions")

    page.click("nav >> text=Failures")
    page.click(".distribution summary:has(.label.class-A)")
    assert SHOWN in page.inner_text("#label-A") and page.url.endswith("#label-A")
    failed = sum(r["class_a"] for r in study.rows() if (r["purpose"], r["question"]) == ("baseline", "two"))
    assert page.inner_text(".heat tbody tr:has-text('two') .hot.class-A") == str(failed)
    correction = page.inner_text("#label-A .command")
    page.click("#label-A >> text=Read this example")
    expect(page.locator(".chosen")).to_contain_text(SHOWN)
    assert re.fullmatch(r"tooltrial label attempt-\d+ \d clean", correction)
    assert (
        page.inner_text(".chosen .command") == correction and page.inner_text(".chosen .label") == "dead end"
    )
    page.click(".chosen .label.class-A")

    page.click("#label-A >> text=Experiment 1")
    fix = page.locator("#experiment-1")
    expect(fix.locator("> summary")).to_be_focused()
    assert not re.search(r"(?i)\b(fork|proposer|gate|exam|guard|route)s?\b", fix.inner_text())
    fix.locator("text=The statistics").click()
    expect(fix.locator("svg:visible")).to_have_count(3)
    assert fix.locator(".guards .holds").count() == 3
    fix.locator("summary >> text=The diff").click()
    assert "+count) echo 3;;" in fix.locator(".line.added").all_inner_texts()
    fix.locator("text=The calls that change").click()
    was, now = fix.locator(".changes .turn:has-text('t count') .terminal").all_inner_texts()[:2]
    assert "<script>" in was and "3" in now
    fix.locator("text=The first pair that it won").click()
    control, candidate = (page.locator("#view .side").nth(at) for at in (0, 1))
    expect(control).to_contain_text(SHOWN)
    assert control.locator(".answer .wrong").is_visible()
    assert candidate.locator(".line.new").inner_text() == "3"
    page.go_back()
    expect(fix.locator("text=The first pair that it won")).to_be_in_viewport()
    expect(fix.locator("text=The first pair that it won")).to_be_focused()

    assert not page.locator("#experiment-3 .body").is_visible()
    fix.locator("dd >> text=Experiment 3").click()
    expect(page.locator("#experiment-3 >> text=They agree")).to_be_visible()
    page.click("nav >> text=Strategies")
    assert page.locator("#arms svg").count() == 1 and "1 of 1 confirmed" in page.inner_text("#arms")
    assert re.search("(?s)Run 2 noted.*an early finding.*Run 3 noted.*a late", page.inner_text("#arms"))
    page.locator("#arms a").first.click()
    expect(fix).to_be_visible()
    page.go_back()
    expect(page.locator("#arms a").first).to_be_in_viewport()
    page.click("nav >> text=Principles")
    assert page.locator(".ledger > li:has(h4:has-text('next-step')) .pill").first.inner_text() == "confirmed"
    page.click("nav >> text=Caveats")
    caveats = page.inner_text("#threats")
    assert "changed what judges it" in caveats and "Not repeated" not in caveats
    assert len(requests) == 1 and not complaints


def test_a_tie_says_why_it_is_one():
    def why(before, after, **more):
        usual = {"question": "q", "calls": 2, "grade": "right"}
        both = Summary(**usual, labels={"A": before}), Summary(**usual | more, labels={"A": after})
        return explorer._pair(*both, "A", 0).why

    assert why(0, 0) == "Times that the agent met the failure: 0 before, 0 after."
    assert why(1, 0, grade="wrong").endswith("That is no win: the attempt after was wrong.")
    assert why(1, 0, calls=0).endswith("made no call.")


def test_the_page_keeps_text_as_text_and_sealed_questions_out(page, study):
    said = everything(opened(page, study))
    assert page.locator("main script, img, s, main i:not([style])").count() == 0
    assert said.count(SHOWN) >= 6 and FIX in said and "<b>Mine" in said and "<s>$\\x$字" in said
    source = re.sub(r'(?<=id="part-\d">)[^<]+', lambda part: unpacked(part[0]), page.content())
    assert "\x1b" not in source and "zebra" not in source and "6022" not in source
    verdicts = page.locator(".experiment .pill.confirmed, .experiment .pill.invalid")
    assert verdicts.count() >= 3
    assert all(
        verdicts.evaluate_all("all => all.map(v => v.nextElementSibling.innerText.startsWith('benefit'))")
    )


def test_the_page_fits_a_phone_and_its_plots_follow_the_theme(page, study):
    page.set_viewport_size({"width": 360, "height": 700})
    address = opened(page, study).url
    for view, part in (
        ("attempts", ".listed"),
        ("attempt-1", ".answer"),
        ("pair-1-1", ".sides"),
        ("arms", ".arms"),
    ):
        page.goto(f"{address}#{view}")
        page.wait_for_selector(f"{part}:visible")
        everything(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    for part in (".arms .spent", ".arms .outcome", ".meaning"):
        box = page.locator(part).first.bounding_box()
        assert 0 < box["x"] < box["x"] + box["width"] <= 360
    inks = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        inks.append(page.evaluate("getComputedStyle(document.body).color"))
        heading = page.locator("svg text", has_text="Answered right").first
        assert heading.evaluate("text => getComputedStyle(text).fill") == inks[-1]
    assert inks[0] != inks[1]


def test_an_empty_study_and_a_bare_baseline_have_reports(tmp_path, cli, prefect_server):
    study = study_of(tmp_path)
    for command in ("tooltrial baseline", "tooltrial arm run"):
        html = (tmp_path / cli(tmp_path, "report")["result"]["path"]).read_text()
        for said in (html, study.markdown()):
            assert "Nothing is ready to merge" in said and command in said
        assert {claim.status for claim in study.ledger().principles} == {"untested"}
        written = study.export("csv", table="pairs")
        assert (written.count, written.note) == (0, "The study has no pairs yet.")
        assert (tmp_path / written.path).read_text("utf-8-sig").strip().split(",") == COLUMNS["pairs"]
        study.baseline()


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ("echo '# new' >> t; git commit -qam Move", "main has changed since"),
        ("git merge -q tooltrial/validated", "already in main"),
        ("git branch -qf tooltrial/validated cheat", "no longer at the commit"),
        ("echo '- {id: new, question: New?, expect: 1}' >> questions.yaml", "The bank, the labels or the"),
        ("sed -i.bak s/60221/5/ questions.yaml", "tooltrial regrade"),
    ],
)
def test_a_validation_that_no_longer_holds_calls_nothing_ready(study, change, why):
    git(study.folder, "config", "user.name", "test")
    git(study.folder, "config", "user.email", "test@example.com")
    subprocess.run(["bash", "-ec", change], cwd=study.folder, check=True)
    said = study.markdown()
    assert said.startswith("## Nothing is ready") and why in said
    assert "No validation has called it ready" in study.markdown(1)


def test_a_regrade_that_moves_the_answers_ends_a_validation(study):
    edit(study.folder / "questions.yaml", "60221", "5")
    study.regrade()
    assert "the grades have changed since" in study.markdown()


def test_markdown_renders_hostile_text_as_text(study, cli):
    said = cli(study.folder, "report", "--markdown", "--id", "1", "--format", "text")
    assert said.strip() == study.markdown(1).strip() and "confirmed, benefit" in said.splitlines()[0]
    for source in (said, study.markdown()):
        html = MarkdownIt("commonmark").enable("table").render(source)
        ours = "h2 h3 p code blockquote ul li strong table thead tbody tr th td details summary sub"
        assert set(re.findall(r"<(\w+)", html)) <= set(ours.split())
        assert "&lt;script&gt;" in html and "**b**" in html and "simulated" in html
        assert not re.search(r"\x1b|zebra", source)
        assert not re.search(r"@\w", re.sub("<code>.*?</code>", "", html))  # GitHub mentions no one in code
        assert re.search(r"(?s)<td><code>&lt;i&gt;fix.`</code></td>\s*<td><code>A</code>", html)


def test_the_ledger_at_a_terminal_keeps_text_as_text(study, cli):
    said = cli(study.folder, "report", "principles", "--format", "text")
    assert re.search(r"7\.3 .* confirmed", said) and re.search(r"own <b>Mine .* untested", said)
    (check,) = cli(study.folder, "report", "ledger")["result"]["checks"]
    assert [(each["experiment"], each["check"]) for each in check["experiments"]] == [
        (1, "next-step"),
        (3, "next-step"),
    ]


def test_rows_are_flat_and_agree_with_the_results(study):
    tables = {table: study.rows(table) for table in COLUMNS}
    for table, rows in tables.items():
        assert rows and all(list(row) == COLUMNS[table] for row in rows)
        assert all(isinstance(value, str | int | float | None) for row in rows for value in row.values())
        lines = (study.folder / study.export("jsonl", table=table).path).read_text().splitlines()
        assert list(map(json.loads, lines)) == rows
    status = study.status()
    assert len(tables["attempts"]) == status.spend.attempts and all(
        r["simulated"] for r in tables["attempts"]
    )
    assert len(tables["calls"]) == sum(row["calls"] for row in tables["attempts"] if not row["sealed"])
    first = [row for row in tables["pairs"] if row["experiment"] == 1]
    assert sum(row["control_target"] for row in first) == status.experiments[0].before > 0
    assert [row["sign"] for row in first] == list(status.experiments[0].signs)


def test_no_cell_is_a_formula_and_no_export_holds_a_sealed_question(study, cli):
    for table in COLUMNS:
        path = cli(study.folder, "export", "--format", "csv", "--table", table)["result"]["path"]
        with open(path, encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        assert not [
            cell for row in rows for cell in row.values() if re.match(r"[=+@]|-\D", cell) or "\x1b" in cell
        ]
        if table == "experiments":
            assert rows[0]["hypothesis"] == f"'{SHOWN}" and float(rows[0]["effort_low"]) < 0
    study.export("atif")
    study.export("record-v2")
    files = [path for path in (study.folder / ".tooltrial/exports").rglob("*") if path.is_file()]
    assert len(files) > 40 and not [path for path in files if re.search("zebra|60221", path.read_text())]


def test_atif_keeps_the_rules_that_its_schema_cannot_state(study):
    written = study.export("atif")
    trajectories = [json.loads(path.read_text()) for path in (study.folder / written.path).iterdir()]
    assert len(trajectories) == written.count == sum(not row["sealed"] for row in study.rows())
    for trajectory in trajectories:
        user, *commands, last = steps = trajectory["steps"]
        assert [step["step_id"] for step in steps] == list(range(1, len(steps) + 1))
        assert user["source"] == "user" and "ANSWER:" in last["message"]
        for step in commands:
            (call,), (result,) = step["tool_calls"], step["observation"]["results"]
            assert result["source_call_id"] == call["tool_call_id"]
            assert [each["argv"] for each in result["extra"]["calls"]] == [
                shlex.split(call["arguments"]["command"])[1:]
            ]


def test_record_v2_is_laid_out_as_the_papers_runs(study):
    (run,) = (study.folder / study.export("record-v2").path).glob("baseline-default-*")
    assert sorted(path.name for path in run.iterdir()) == ["one__r1", "one__r2", "two__r1", "two__r2"]
    record = json.loads((run / "one__r2/record-v2.json").read_text())
    assert (record["schema"], record["repeat"], record["answer"]["verified"]) == ("agenteval/2", 2, False)
    verdict = {"outcome": "error", "blame": "tool", "recovery": "unguided", "class": "A", "subtype": None}
    assert verdict.items() <= record["calls"][0].items() and HOSTILE in record["calls"][0]["stderr_head"]


def test_a_bundle_is_one_of_the_exports(study, cli):
    path = cli(study.folder, "export", "bundle", "-o", "new/study.zip")["result"]["path"]
    assert path == str(study.folder / "new/study.zip") and "bundle.json" in zipfile.ZipFile(path).namelist()


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("report --out tooltrial.toml", "is no .html file"),
        ("export csv --out questions.yaml", "is no .csv file"),
        ("export atif --out t", "is a folder"),
        ("export csv --out t/rows.csv", "cannot be written"),
        ("export atif --table calls", "has no tables"),
        ("export parquet", "record-v2"),
        ("report markdown --experiment 9", "no experiment 9"),
        ("report markdown --out pr.md", "redirect"),
    ],
)
def test_bad_input_is_named_and_costs_no_file(study, cli, argv, message):
    assert message in cli(study.folder, *argv.split())["error"]["message"]
    assert git(study.folder, "status", "--porcelain") == ""


def test_a_script_gets_the_choices(study):
    with pytest.raises(TooltrialError, match="attempts, calls"):
        study.rows("attempt")
    with pytest.raises(TooltrialError, match="csv, jsonl"):
        study.export("xlsx")


@pytest.mark.slow
def test_harbor_accepts_every_trajectory(study):
    """harbor needs Python 3.12 and half a gigabyte, so uv gives it an environment of its own."""
    if subprocess.run(["uv", "python", "find", "--no-project", ">=3.12"], capture_output=True).returncode:
        pytest.skip("harbor needs Python 3.12 or later, and uv finds none.")
    check = (
        "import pathlib, sys; from harbor.utils.trajectory_validator import TrajectoryValidator as V\n"
        "print(sum(V().validate(path) for path in pathlib.Path(sys.argv[1]).iterdir()))"
    )
    written = study.export("atif")
    apart = ["uv", "run", "--no-project", "--isolated", "--python", ">=3.12", "--with", "harbor==0.26.0"]
    ran = subprocess.run(
        [*apart, "env", "HARBOR_TELEMETRY=0", "python", "-c", check, written.path],
        cwd=study.folder,
        capture_output=True,
        text=True,
    )
    assert ran.stdout.strip() == str(written.count), ran.stderr
