"""A commit that no agent could tell from an earlier one has that one's pairs."""

from studies import branch, study_of

COMMAND = "sh -c 't a >&2; echo ANSWER: $((3 + $(t a 2>&1 | grep -c two)))'"
AGENT = f'kind = "command"\ncommand = "{COMMAND}"'
TOOL = "case $1 in a) echo {} >&2; echo 3;; *) echo usage;; esac\n"


def test_a_comment_brings_neither_a_second_chance_nor_a_second_bill(tmp_path, prefect_server):
    study = study_of(tmp_path, TOOL.format("one"), agent=AGENT, rest="[run]\nrepeats = 1")
    study.baseline(max_attempts=2)
    branch(tmp_path, "harm", {"t": TOOL.format("two")})
    branch(tmp_path, "amended", {"t": TOOL.format("two") + "# a comment\n"})
    branch(tmp_path, "other", {"t": TOOL.format("three")})
    options = {"bank": True, "run_anyway": True, "max_attempts": 30}
    first = study.compare("harm", "effort", **options)
    again = study.compare("amended", "wrong-answer", **options)
    assert (first.stop, again.stop, again.harms, again.attempts_spent) == ("harm", "harm", True, 0)
    assert f"experiment {first.id} count" in again.warnings[0]
    assert study.dry_run.compare("other", "effort", **options).attempts > 0
