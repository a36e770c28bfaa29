"""The parts of a proposal that need no study: edits, the choice of source, traces, and the DSPy module."""

import random
from types import SimpleNamespace

import pytest

from tooltrial.arms import edits, proposer, traces
from tooltrial.arms.base import Survey
from tooltrial.arms.gepa_search import Code, split
from tooltrial.arms.source import Source
from tooltrial.model.arm_settings import ArmSettings
from tooltrial.model.attempt import Summary
from tooltrial.model.call import Call
from tooltrial.model.config import Model, TokenPrice
from tooltrial.model.label import Label
from tooltrial.model.proposal import Dossier, Draft, Edit, Proposal, Trace
from tooltrial.standins import scripted_proposer
from tooltrial.standins.scripted_model import Reply, ScriptedModel

DOSSIER = Dossier(goal="g", rules="r", targets=("A",), principles="p", evidence="e", earlier="None.")


def source(files):
    data = {path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()}
    return Source(data, frozenset(), lambda path: path.startswith("src/"), "SKILL.md")


def trace(*argv, question="q", label="c-truncated", stdout="", score=0.0):
    call = Call(argv=argv, stdout=stdout, label=Label(name=label, evidence="more rows"))
    summary = Summary(question=question, calls=1, labels={label: 1})
    return Trace(question=f"What of {question}?", summary=summary, calls=(call,), score=score)


def applied(files, *changes):
    made = [Edit(path=path, old=old, new=new) for path, old, new in changes]
    return edits.apply(made, source(files), lambda path: path.startswith("exam/"))


def test_edits_replace_create_and_remove():
    changes = [("./a", "1", "2"), ("a", "2\n", "3\n"), ("new/b", "", "b"), ("c", "", None)]
    assert applied({"a": "x = 1\n", "c": "c"}, *changes) == {"a": b"x = 3\n", "new/b": b"b", "c": None}


def test_an_edit_keeps_windows_line_ends_and_a_byte_order_mark():
    assert applied({"a": "\ufeffa\r\nb\r\n"}, ("a", "a\nb", "a\nc\nb")) == {
        "a": "\ufeffa\r\nc\r\nb\r\n".encode()
    }


@pytest.mark.parametrize(
    ("change", "why"),
    [
        *(
            ((path, "", "x"), "not a plain path")
            for path in ("../q", "/etc/q", "d/../../q", ".GIT/x", "a\0", "")
        ),
        (("a", "x", "y"), "2 times"),
        (("a", "z", "y"), "0 times"),
        (("missing", "x", "y"), "no text file"),
        (("binary", "x", "y"), "no text file"),
        (("a/b", "", "y"), "cannot both be files"),
        (("d", "", "y"), "cannot both be files"),
        (("a", "x x", "x x"), "change nothing"),
    ],
)
def test_a_misfit_says_why(change, why):
    with pytest.raises(edits.UnusableDraft, match=why):
        applied({"a": "x x", "d/e": "", "binary": b"x\xff"}, change)


def test_a_protected_file_cannot_be_read_by_seeing_what_fits():
    assert applied({}, ("exam/key", "a guess", "x")) == applied({}, ("exam/key", "another", "x"))


@pytest.mark.parametrize("limit", [5_000, 30_000])
def test_a_large_repository_gives_the_relevant_source_within_the_limit(limit):
    rng = random.Random(0)

    def filler(lines):
        return "".join(f"def list_{rng.random()}(): return value\n" for _ in range(lines))

    files = {f"src/part{n}.py": filler(60) for n in range(1500)}
    files["src/zoo.py"] = f"import heads\n{filler(9000)}def list_giraffes(maxNeck): cut()\n{filler(9000)}"
    files["docs/zoo.md"] = "list giraffes --max-neck"
    shown = source(files).excerpt([trace("list", "giraffes", "--max-neck", "2")], limit)
    assert len(shown) <= limit
    assert shown.index("=== src/zoo.py (editable)") == shown.index("===")
    assert "=== docs/zoo.md (read-only)" in shown
    assert limit < 10_000 or "def list_giraffes(maxNeck)" in shown and "import heads" in shown


def test_traces_are_bounded_and_a_rare_failure_is_not_crowded_out():
    common = [trace("list", str(n), question=f"q{n}", stdout="row\n" * 10_000) for n in range(300)]
    text = traces.render([*common, trace("count", question="rare", label="c-wrong-type")])
    assert len(text) < traces.LIMIT * 1.02
    assert "label: c-wrong-type. more rows" in text


def asked(reply):
    with ScriptedModel(lambda request: reply) as server:
        model = Model(model="m", endpoint=server.url, price=TokenPrice(input=1000, output=0))
        return proposer.propose(model, DOSSIER, "source")


def test_code_comes_through_the_module_unchanged():
    texts = ["", "    if a < b and c > d:\n", '<div class="x">&amp;</div>\n\n', "```sh\nx\n```", " é\t\\n "]
    changes = tuple(Edit(path=f"f{n}", old=old, new=texts[-n]) for n, old in enumerate(texts))
    draft = Draft(name="n", hypothesis="h", target="A", principle="7.3", finding="f", edits=changes)
    assert asked(scripted_proposer.reply(draft)) == (draft, pytest.approx(1.1))


@pytest.mark.parametrize(
    "reply", ["Sorry, I cannot.", Reply("<finding>\nf\n</finding>\n<edits><item>", cut=True)]
)
def test_an_unreadable_reply_is_a_fault_that_is_paid_for(reply):
    draft, cost = asked(reply)
    assert draft.fault and not draft.edits and cost >= 1.09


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
