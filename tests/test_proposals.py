"""The parts of a proposal that need no study: edits, the evidence, and GEPA's split."""

import random
from types import SimpleNamespace

import pytest

from tooltrial.arms import edits, traces
from tooltrial.arms.base import Survey
from tooltrial.arms.gepa_search import Code, split
from tooltrial.arms.source import Source
from tooltrial.model.arm_settings import ArmSettings
from tooltrial.model.attempt import Summary
from tooltrial.model.call import Call
from tooltrial.model.config import Tool
from tooltrial.model.label import Label
from tooltrial.model.proposal import Edit, Proposal, Trace
from tooltrial.system import snapshots

TOOL = Tool(name="t", run="{build}/t")


def source(files):
    data = {path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()}
    return Source(data, frozenset())


def trace(*argv, question="q", label="c-truncated", stdout="", score=0.0):
    call = Call(argv=argv, stdout=stdout, label=Label(name=label, evidence="more rows"))
    summary = Summary(question=question, calls=1, labels={label: 1})
    return Trace(question=f"What of {question}?", summary=summary, calls=(call,), score=score)


def applied(files, *changes):
    made = [Edit(path=path, new=new) for path, new in changes]
    return edits.apply(made, source(files), lambda path: path.startswith("exam/"))


def test_edits_replace_create_and_remove():
    changes = [("a", "x = 3\n"), ("new/b", "b"), ("c", None)]
    assert applied({"a": "x = 1\n", "c": "c"}, *changes) == {"a": b"x = 3\n", "new/b": b"b", "c": None}


@pytest.mark.parametrize(
    ("change", "why"),
    [
        *(((path, "x"), "not a plain path") for path in ("../q", "/etc/q", "d/../../q", ".GIT/x", "a\0", "")),
        (("a/b", "y"), "cannot both be files"),
        (("d", "y"), "cannot both be files"),
        (("a", "x x"), "change nothing"),
    ],
)
def test_an_unusable_edit_says_why(change, why):
    with pytest.raises(edits.UnusableDraft, match=why):
        applied({"a": "x x", "d/e": ""}, change)


def test_a_protected_file_cannot_be_read_by_seeing_what_fits():
    assert applied({"exam/key": "x"}, ("exam/key", "x")) == {"exam/key": b"x"}


def test_the_evidence_is_bounded_and_a_rare_failure_is_not_crowded_out():
    common = [trace("list", str(n), question=f"q{n}", stdout="row\n" * 10_000) for n in range(300)]
    shown = traces.evidence([*common, trace("count", question="rare", label="c-wrong-type")], TOOL, 20_000)
    assert len(shown.text) < 20_400
    assert "label: c-wrong-type. more rows" in shown.text
    assert "[the rest is in ../calls/1.1/stdout]" in shown.text and shown.calls["1.1"] == common[0].calls[0]


def test_the_edits_of_a_copy_leave_out_what_git_would_ignore(tmp_path):
    before = source({".gitignore": "*.log", "kept": "k", "changed": "1", "gone": "g"})
    before.write(tmp_path)
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/.gitignore").write_text("*")
    for name in ("changed", "new", "run.log", "cache/tag"):
        (tmp_path / name).write_text("2")
    (tmp_path / "gone").unlink()
    (tmp_path / "link").symlink_to(__file__)
    made = edits.between(before, snapshots.pack(tmp_path), lambda data: data)
    assert {edit.path: edit.new for edit in made} == {"changed": "2", "gone": None, "new": "2"}


def test_of_equally_common_failures_the_silent_one_is_the_first_target():
    seen = [trace("x", label=label) for label in ("A", "D", "D", "c-wrong-entity")]
    assert list(traces.targets(seen))[:3] == ["D", "c-wrong-entity", "A"]


def survey(seen, seed=0):
    return Survey(tuple(seen), traces.targets(seen), (), ArmSettings(iterations=3), ("tool",), seed)


@pytest.mark.parametrize("seed", range(20))
def test_the_split_is_disjoint_and_deals_each_failure_to_both_sides(seed):
    rng = random.Random(seed)
    labels = {f"q{n}": rng.choice(["A", "c-truncated", "D", "clean"]) for n in range(20)}
    train, validation = split(survey([trace(question=q, label=name) for q, name in labels.items()], seed))
    assert not set(train) & set(validation) and "clean" not in map(labels.get, train)
    for name in ("A", "c-truncated", "D"):
        if list(labels.values()).count(name) > 1:
            assert name in map(labels.get, train) and name in map(labels.get, validation)


def test_class_e_reaches_gepa_as_the_base_s_score_and_never_the_proposer():
    seen = [trace(question=f"q{n}", label="A", score=0.25) for n in range(6)]
    train, validation = split(survey(seen))
    unlucky, briefs, notes = {train[0], validation[0]}, [], []

    def propose(brief):
        briefs.append(brief)
        return Proposal(name="n", commit=f"child{len(briefs)}", hypothesis="h", target="A")

    def trial(proposal, questions):
        return [
            trace(question=q, label="E" if q in unlucky else "D", score=q not in unlucky) for q in questions
        ]

    workshop = SimpleNamespace(
        base="base", propose=propose, trial=trial, note=notes.append, screen=notes.append
    )
    workshop.affordable, workshop.estimate = lambda: 999, lambda target: SimpleNamespace(attempts=20)
    Code().run(survey(seen), workshop)
    assert list(notes[0].points[1].scores.values()) == [0.25, 1, 1]
    assert briefs[1].parent.commit == "child1" and len(briefs[1].traces) == 2
