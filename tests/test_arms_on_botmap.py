"""Arms B, C and E on the real botmap, from PyPI. The model is scripted, and the agent simulated."""

import pytest
from proposers import assert_holds_no_exam, offering, proposing, section

from tooltrial import Study

pytestmark = pytest.mark.slow
SKILL = "botmap/data/skill.md"


def test_b_c_and_e_are_shown_the_evidence(tmp_path, prefect_server):
    study = Study.init(tmp_path / "botmap", example="botmap")
    study.baseline(repeats=1)
    script = offering(study, "skill-top", "truncation-warning", "search", "wrong-column", "wrong-type")
    results, prompts = {}, {}
    with proposing(study, script, "iterations = 2") as server:
        for arm in "EBC":
            seen = len(server.requests)
            results[arm] = study.run_arms(arm, candidates=1)
            prompts[arm] = [request for request in server.requests[seen:] if not request.step]
    for arm, result in results.items():
        print(arm, result.arms[0].attempts, result.arms[0].verdicts, result.arms[0].findings)

    (fix,) = results["E"].candidates
    assert (fix.branch, fix.verdict) == ("tooltrial/E/truncation-warning", "confirmed")
    evidence = section(prompts["E"][0], "evidence")
    assert "$ botmap categories" in evidence and "label: c-truncated." in evidence
    assert "witness, a call that gives what the agent was after: botmap categories" in evidence

    assert f"Change only the agent's skill: {SKILL}" in section(prompts["B"][0], "rules")
    base, *grown = results["B"].frontiers["B"].points
    assert grown and all(point.skill_size > base.skill_size for point in grown)

    assert "tooltrial/E/truncation-warning" in section(prompts["C"][0], "earlier")
    assert results["C"].frontiers["C"].proposals > 0
    assert_holds_no_exam(study, server.requests)
