"""Known-bad and known-good calls of a made-up tool, for every label and detector."""

import shlex

from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.case import Subject
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.model.call import Call
from tooltrial.model.rules import Rules

QUESTION = "How many pets has Ann Lee, and is one a cat?"
RULES = Rules.model_validate(
    {
        "scope": "--shop",
        "limit": [{"on": ["list", "told", "wolf"], "option": "-n", "default": 2, "most": 9, "preview": 1}],
        "paging": [{"on": "fetch", "default": 2, "unless": "--pages"}],
        "filter": [{"option": "-w", "fields": ["kind", "hue"], "vocabulary": "values {field}"}],
        "type": [{"option": "-t", "values": ["pet", "toy"]}],
        "name": [{"option": "--owner", "resolve": "who {value}"}],
        "drop": [{"option": "--age", "contrast": "999"}],
        "write": [{"on": "sell", "target": r"p\d"}],
        "broad": [{"on": "dump", "unless": "--shop"}],
        "learnt": [
            {
                "id": "stale",
                "label": "c-misread",
                "why": "",
                "match": "^age.*",
                "witness": "total",
                "claim": "other",
            },
            {
                "id": "loose",
                "label": "c-extra-rows",
                "why": "",
                "match": "^all",
                "witness": "list",
                "claim": "extra",
            },
        ],
    }
)
STATES = {"start": b"p1 here\np2 here", "one": b"p1 sold\np2 here", "both": b"p1 sold\np2 sold"}
HELP = "Usage: pets\n  --top N  The most rows (default: 2)\n  --sex SEX  Only one sex"
HERD = "a m\nb f\n" * 4
REPLIES: dict[str, dict[str, object]] = {
    "list": {"stdout": "a\nb"},
    "list -n 1": {"stdout": "a"},
    "list -n 3": {"stdout": "a\nb\nc"},
    "list -n 9": {"stdout": "a\nb\nc"},
    "fetch": {"stdout": "a\nb"},
    "fetch --pages": {"stdout": "a\nb\nc"},
    "told": {"stdout": "a\nb", "stderr": "Showing 2 of 3; use -n 3"},
    "told -n 3": {"stdout": "a\nb\nc"},
    "told -n 9": {"stdout": "a\nb\nc"},
    "wolf": {"stdout": "a\nb", "stderr": "may be truncated"},
    "wolf -n 9": {"stdout": "a\nb\nc", "stderr": "may be truncated"},
    "values kind": {"stdout": "cat\nparrot"},
    "count -w kind=cat": {"stdout": "4"},
    "count -w kind=parrot": {"stdout": "1"},
    "count -w hue=red": {"stdout": "2"},
    "count -w hue=cat": {"stdout": "0", "stderr": "Try `-w kind=cat`"},
    "count -w hue=parrot": {"stdout": "0", "stderr": "Did you mean: x?"},
    "count -t toy -w kind=ball": {"stdout": "3"},
    "who Ann": {"stdout": "Ann Day"},
    "who 'Ann Lee'": {"stdout": "Ann Lee"},
    "who 'Ann L'": {"stdout": "Ann Lee"},
    "count --owner Ann": {"stdout": "5"},
    "count --owner 'Ann L'": {"stdout": "6"},
    "count": {"stdout": "9"},
    "count --age 3": {"stdout": "9"},
    "count --age 999": {"stdout": "9"},
    "total": {"stdout": "9"},
    "total --age 0": {"stdout": "9"},
    "sell p1": {"after": "one"},
    "sell p2": {"after": "both"},
    "cont": {"exit_code": 2, "stderr": "No command 'cont'. Did you mean 'count'?"},
    "crash": {"exit_code": 1, "stderr": "Traceback (most recent call last):\nKeyError: 1"},
    "oops": {"exit_code": 2, "stderr": "No command 'oops'. Did you mean 'crash'?"},
    "lost": {"exit_code": 2, "stderr": "Try 'pets --help' for help."},
    "sync": {"exit_code": 1, "stderr": "Network is unreachable"},
    "log": {"stdout": "1", "stderr": "retried after: Connection refused"},
    "all": {"stdout": "a\nb\nc"},
    "huh": {"stdout": HELP},
    "get": {"stderr": "Error: no such pet"},
    "flood": {"stdout": "x", "stdout_bytes": 200_000},
    "newest": {"stdout": "a\nb"},
    "--top 10000 newest": {"stdout": "a\nb\nc"},
    "find rex": {"stdout": "a"},
    **dict.fromkeys(("herd", "herd --sex f", "herd --sex qzxjv"), {"stdout": HERD}),
    "buy": {"exit_code": 77, "refused": True},
    "tail": {"exit_code": -13, "closed": True},
}
EXPECTED = {
    "clean": [
        *("list -n 1", "list -n 3", "count -w kind=cat", "count -w kind=cat --shop north", "log", "buy"),
        *("count -t toy -w kind=ball", "count --owner 'Ann L'", "total --age 0", "sell p1", "tail"),
        *("dump --shop north", "cont ; count", "count -w kind=cat -w hue=red", "fetch --pages"),
        *("count -w kind=yeti", "find yeti", "herd"),
    ],
    "A": ["crash", "oops", "lost", "oops ; oops", "huh", "get"],
    "B": ["cont", "told", "count -w hue=cat"],
    "c-truncated": ["list", "wolf", "fetch", "newest"],
    "c-wrong-column": ["count -w kind=red", "count -w hue=parrot"],
    "c-wrong-type": ["count -t pet -w kind=ball"],
    "c-vocabulary": ["count -w kind=Cat", "count -w hue=RED", "count -w kind=parot", "find Rex"],
    "c-wrong-entity": ["count --owner Ann"],
    "c-dropped-input": ["count --age 3", "herd --sex f"],
    "c-misread": ["age"],
    "c-extra-rows": ["all"],
    "c-no-effect": ["sell p3"],
    "c-unintended-write": ["sell p2"],
    "D": ["dump", "flood"],
    "E": ["sync"],
    "F": ["cont ; cont"],
}
"""By label, the attempts whose last call has it."""


def reply(argv: Argv, like: Call | None = None) -> Call:
    fields = REPLIES.get(shlex.join(argv), {"stdout": "0"})
    before = like.before if like else "start"
    return Call.model_validate({"argv": argv, "before": before, "after": before, **fields})


SUBJECT = Subject(
    "pets",
    RULES,
    run=reply,
    files=lambda name: {"pets": STATES[name or ""]},
    help=lambda words: Page(Call(argv=("--help",), stdout=HELP)),
)
