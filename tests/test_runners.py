"""What real runners printed for three files: one passes, one has a test that fails, and one does not load."""

import json
from pathlib import Path

import pytest

from tooltrial.candidates.runners import named

PRINTED = json.loads((Path(__file__).parent / "fixtures/runners.json").read_text())
SORTS = "b.test.js > list > sorts"


@pytest.mark.parametrize(
    "runner, passed, failed",
    [
        ("vitest", {"a.test.js"}, {SORTS, "c.test.js"}),
        (
            "vitest-verbose",
            {"a.test.js > sum > adds", "a.test.js > sum > waits", "b.test.js > list > counts"},
            {SORTS, "c.test.js"},
        ),
        (
            "jest",
            {"./a.test.js"},
            {"./b.test.js", "./c.test.js", "list \u203a sorts", "Test suite failed to run"},
        ),
        ("mocha", {"adds", "waits", "counts"}, set()),
    ],
)
def test_no_name_holds_a_colour_a_time_or_a_count(runner, passed, failed):
    assert named(PRINTED[runner]) == named(PRINTED[runner].replace("\n", "\r\n")) == (passed, failed)
