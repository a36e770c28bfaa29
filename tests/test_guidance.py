"""Whether a message leads to a rule's witness, with no model to read it."""

import json
import shutil
from pathlib import Path

import pytest
from benches import bench_of
from strangers import CASES

from tooltrial.evaluator.labels import label_calls

MESSAGES = [json.loads(line) for line in (CASES / "messages.jsonl").read_text().splitlines()]
CUT, URGENT = ["values", "tag"], ["count", "--where", "status=urgent"]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return bench_of(
        shutil.copytree(Path(__file__).parents[1] / "configs/demo", tmp_path_factory.mktemp("d") / "s")
    )


def label(bench, argv, stderr, question=None):
    call = bench.run(argv).model_copy(update={"stderr": stderr})
    return label_calls([call], question, bench)[0].label


def test_no_false_message_is_guidance_and_a_good_one_is_if_it_spells_out_its_step(desk):
    found = [label(desk, each["argv"], each["stderr"], each.get("question")).name for each in MESSAGES]
    guides = [each for each, name in zip(MESSAGES, found, strict=True) if name == "B"]
    assert [each["why"] for each in guides if not each["good"]] == [] and len(guides) == 15


@pytest.mark.parametrize(
    ("argv", "stderr", "name"),
    [
        (CUT, "Nur 20 von 31 Werten angezeigt. Alle mit --limit 31.", "B"),
        (CUT, "残り 11 件: `desk values tag --limit 40`", "B"),
        (CUT, "Astuce : consultez `desk values --help`.", "c-truncated"),
        (CUT, "reading from tickets.tsv", "c-truncated"),
        (URGENT, "Essayez plutôt priority=urgent", "B"),
        (URGENT, "Ningún resultado. Pruebe otro filtro.", "c-wrong-column"),
    ],
)
def test_the_language_does_not_matter(desk, argv, stderr, name):
    assert label(desk, argv, stderr).name == name


def test_a_false_figure_is_named(desk):
    found = label(desk, CUT, "showing 20 of 135 rows. Use --limit 135 to see them all.")
    assert found.name == "c-truncated" and "135" in found.falsehood and "gives 31" in found.falsehood
