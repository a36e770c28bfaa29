"""Whether a message leads to the witness, whatever its words."""

import json
import shutil
from pathlib import Path

import pytest
from benches import bench_of, script_bench
from strangers import CASES
from studies import edit

from tooltrial.evaluator.investigator.reader import Reader
from tooltrial.evaluator.labels import label_calls, recheck
from tooltrial.model.config import Model
from tooltrial.model.learnt import InvestigatorSettings
from tooltrial.standins.scripted_model import ScriptedModel

MESSAGES = [json.loads(line) for line in (CASES / "messages.jsonl").read_text().splitlines()]
CUT, URGENT = ["values", "tag"], ["count", "--where", "status=urgent"]


@pytest.fixture(scope="module", params=["with rules", "with none"])
def desk(request, tmp_path_factory):
    study = shutil.copytree(Path(__file__).parents[1] / "configs/demo", tmp_path_factory.mktemp("desk") / "s")
    if request.param == "with none":
        edit(study / "tooltrial.toml", 'preset = "desk"', "")
    return bench_of(study)


def label(bench, argv, stderr, question=None):
    call = bench.run(argv).model_copy(update={"stderr": stderr})
    return label_calls([call], question, bench)[0].label


def test_good_messages_are_guidance_and_false_ones_are_not(desk):
    found = [label(desk, each["argv"], each["stderr"], each.get("question")).name for each in MESSAGES]
    wrong = [each["why"] for each, name in zip(MESSAGES, found, strict=True) if (name == "B") != each["good"]]
    assert wrong == ["false; it counted Harbor Bakery"]  # only its grammar is false


@pytest.mark.parametrize(
    ("argv", "stderr", "name"),
    [
        (CUT, "Nur 20 von 31 Werten angezeigt.", "B"),
        (CUT, "残り 11 件は省略されました", "B"),
        (CUT, "Astuce : consultez `desk values --help`.", "c-truncated"),
        (CUT, "reading from tickets.tsv", "c-truncated"),
        (URGENT, "« urgent » est une valeur de priority", "B"),
        (URGENT, "Ningún resultado. Pruebe otro filtro.", "c-wrong-column"),
    ],
)
def test_the_language_does_not_matter(desk, argv, stderr, name):
    assert label(desk, argv, stderr).name == name


def test_a_false_figure_is_named(desk):
    found = label(desk, CUT, "showing 20 of 135 rows. Use --limit 135 to see them all.")
    assert found.name == "c-truncated" and "135" in found.falsehood and "gives 31" in found.falsehood


@pytest.mark.parametrize(
    ("picked", "name"), [("desk values tag --limit 99", "B"), ("desk count", "c-truncated")]
)
def test_a_reader_settles_a_message_with_no_step_or_fact_and_is_paid_once(desk, tmp_path, picked, name, paid):
    with ScriptedModel(lambda request: json.dumps({"next": picked})) as server:
        changes = {
            "folder": tmp_path,
            "model": Model(model="m", endpoint=server.url),
            "investigator": InvestigatorSettings(enabled=True),
        }
        desk.reader = Reader(desk.config.model_copy(update=changes))
        found = [
            label(desk, CUT, "There is more where that came from.", "Is `fax` a tag?").name for _ in "12"
        ]
        desk.reader = None
    assert found == [name, name] and len(paid) == len(server.requests) == 1
    assert "There is more" in server.requests[0].text and "fax" not in server.requests[0].text


def test_no_reader_is_paid_for_a_result_that_differs_only_in_its_figures(tmp_path):
    script = """[ "$2" = MT ] && x=-107 || x=14; printf '{"box": [%s], "count": %s}' $x ${#2}"""
    rule = "id = 'a'\nlabel = 'c-wrong-entity'\nwhy = ''\nmatch = 'MT'\nwitness = 'Malta'\nclaim = 'other'"
    bench, read = script_bench(tmp_path, script, rest=f"[[labels.learnt]]\n{rule}"), []
    bench.reader = read.append
    assert label(bench, ["count", "MT"], "").name == "c-wrong-entity" and not read
    assert label(bench, ["count", "MT"], "That is a town.").name == "c-wrong-entity" and read


@pytest.mark.parametrize(
    ("land", "outcome"), [("Malta", "fixed"), ("Montana", "misleads"), ("Mali", "misleads")]
)
def test_a_count_that_was_right_by_luck_is_fixed_once_it_counts_the_right_thing(tmp_path, land, outcome):
    script = """[ "$2" = MT ] && set -- x %s; printf '{"in": "'$2'", "count": 0}'"""
    rule = "id = 'a'\nlabel = 'c-wrong-entity'\nwhy = ''\nmatch = 'MT'\nwitness = 'Malta'\n"
    rule += "claim = 'other'\ncompare = 'M.*'"
    base, tried = (
        script_bench(tmp_path / side, script % name, rest=f"[[labels.learnt]]\n{rule}")
        for side, name in (("base", "Montana"), ("tried", land))
    )
    old, new = (label_calls([each.run(["--in", "MT"])], None, each)[0] for each in (base, tried))
    assert old.label.name == "c-wrong-entity" and recheck(old, new, None, base, tried).outcome == outcome
