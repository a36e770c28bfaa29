"""Pairs after the verdict, end to end. The agent gets past the failure by itself, at almost no cost."""

from proposers import proposing
from studies import study_of

from tooltrial.model.proposal import Draft, Edit
from tooltrial.standins import scripted_proposer

TOOL = (
    'case "$1" in\n  count) echo 3;;\n  --help) echo "usage: t count";;\n  *) echo no >&2; exit 2;;\nesac\n'
)
BANK = "- {id: q, question: How many?, expect: 3, starts: ['t tally || t count']}\n"
EDIT = Edit(path="t", old="  count)", new="  count|tally)")
ALIAS = Draft(name="alias", hypothesis="An alias.", target="A", finding="f", edits=(EDIT,))


def test_an_arm_spends_what_is_left_on_the_benefit_and_compare_settles_it(tmp_path, cli, prefect_server):
    study = study_of(tmp_path, TOOL, BANK, rest="[run]\nmax_pairs = 15\nallow_unsandboxed = true")
    study.baseline()
    with proposing(study, lambda request: scripted_proposer.coding(ALIAS, request.step)):
        (found,) = study.run_arms("e", candidates=1, max_attempts=16).candidates
    assert (found.verdict, found.benefit_stop, found.attempts) == ("confirmed", "unfinished", 16)
    assert found.pairs < len(found.benefit_evidence) == 8

    assert study.dry_run.compare(found.branch, "A", until="benefit").most_attempts == 44
    result = cli(tmp_path, "compare", found.branch, "--target", "A", "--until", "benefit")["result"]
    assert (result["id"], result["verdict"], result["pairs"]) == (found.id, "confirmed", found.pairs)
    assert result["attempts_spent"] > 0 and result["benefit_stop"] in ("ruled-out", "futility")
