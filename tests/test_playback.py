"""What a real model said about topydo, played back. Its commands, witnesses and edits run again."""

from playback import recorded
from proposers import proposing
from strangers import stranger
from studies import write

ARCHIVE = """- id: initech
  question: Did I already send the invoice to Initech?
  pattern: Initech
  starts: [topydo ls -x Initech]
"""


def test_a_real_models_rules_questions_and_fix_are_all_taken(tmp_path):
    study = stranger("topydo", tmp_path)
    with proposing(study, recorded("learn-topydo", "draft-topydo", "propose-topydo")):
        learnt = study.learn().rules
        assert len(learnt) == 12
        study.accept_rules()
        assert study.classify(["ls", "due:<2024-03"]).label == "c-misread"

        drafts = study.draft().questions
        assert [draft.doubts for draft in drafts] == [()] * 10
        assert [draft.answer for draft in drafts[:3]] == ["4", "3", "Acme, Globex, Initech"]
        assert sum(bool(draft.question.check) for draft in drafts) == 4

        write(study.folder, {"questions.yaml": ARCHIVE})
        study.baseline()
        (candidate,) = study.run_arms("E", candidates=1, max_attempts=2).candidates
    assert candidate.branch == "tooltrial/E/ls-reports-archived-todos"
    assert candidate.hypothesis.startswith("`ls -x` now reports")
    assert (candidate.replay.rejection, candidate.replay.objections) == (None, ())
    assert ("c-truncated", "B") in {(change.before, change.after) for change in candidate.replay.changes}
