"""What a real model said about topydo, played back. Its commands, witnesses and tests run again."""

import pytest
from playback import recorded
from proposers import proposing
from strangers import stranger

pytestmark = pytest.mark.slow


def test_a_real_models_traps_all_hold(tmp_path):
    study = stranger("topydo", tmp_path)
    with proposing(study, recorded("learn-topydo")):
        found = study.learn()
    assert (len(found.traps), found.dropped) == (12, ())
    study.accept_rules()
    (trap,) = (trap for trap in found.traps if trap.id == "partial-date-empty")
    assert study.classify(["ls", "due:<2024-02"], question=trap.question).label == "c-misread"


def test_a_real_models_questions_are_taken_but_for_the_one_that_it_doubts(tmp_path):
    study = stranger("topydo", tmp_path)
    with proposing(study, recorded("draft-topydo")):
        drafts = study.draft().questions
    (doubt,) = (doubt for draft in drafts for doubt in draft.doubts)
    assert len(drafts) == 10 and doubt.startswith("It shares the Home/Homework trap")
    assert [draft.answer for draft in drafts[:3]] == ["4", "3", "Acme, Globex, Initech"]
    assert sum(bool(draft.question.check) for draft in drafts) == 4
