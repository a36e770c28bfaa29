"""Known-bad and known-good calls for every label, on two made-up tools: one with rules, and one with none."""

import shlex
from collections.abc import Callable
from typing import NamedTuple

from tooltrial.evaluator.labels import flawed_tool
from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.case import Subject
from tooltrial.evaluator.labels.data import Data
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
            }
        ],
    }
)
STATES = {"start": b"p1 here\np2 here", "one": b"p1 sold\np2 here", "both": b"p1 sold\np2 sold"}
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
    "buy": {"exit_code": 77, "refused": True},
    "tail": {"exit_code": -13, "closed": True},
}
EXPECTED = {
    "clean": [
        *("list -n 1", "list -n 3", "count -w kind=cat", "count -w kind=cat --shop north", "log", "buy"),
        *("count -t toy -w kind=ball", "count --owner 'Ann L'", "total --age 0", "sell p1", "tail"),
        *("dump --shop north", "cont ; count", "count -w kind=cat -w hue=red", "fetch --pages"),
    ],
    "A": ["crash", "oops", "lost", "oops ; oops"],
    "B": ["cont", "told", "count -w hue=cat"],
    "c-truncated": ["list", "wolf", "fetch"],
    "c-wrong-column": ["count -w kind=red", "count -w hue=parrot"],
    "c-wrong-type": ["count -t pet -w kind=ball"],
    "c-vocabulary": ["count -w kind=Cat", "count -w hue=RED", "count -w kind=parot"],
    "c-wrong-entity": ["count --owner Ann"],
    "c-dropped-input": ["count --age 3"],
    "c-misread": ["age"],
    "c-no-effect": ["sell p3"],
    "c-unintended-write": ["sell p2"],
    "c-unknown": ["count -w kind=yeti"],
    "D": ["dump"],
    "E": ["sync"],
    "F": ["cont ; cont"],
}
"""By label, the attempts whose last call has it."""
EXPECTED_WITH_NO_RULES = {
    "clean": [
        *(
            "list --all",
            "list --hue red",
            "list --hue red --kind catfish",
            "list --kind yeti",
            "top-up --limit 9",
        ),
        *("count --kind parrot", "sell p1", "sell p5", "sell p1 p5", "sell p1 ; sell p1", "paint p2 blue"),
        *("count --owner 'Ann Lee'", "add dog 2024-01-31", "sql 'count pets'"),
    ],
    "A": ["show -x", "paint p9 red", "sql 'count pests'"],
    "c-truncated": ["top-up", "list", "list --hue green"],
    "c-wrong-column": ["list --kind red"],
    "c-vocabulary": ["list --hue Red", "count --kind parrots"],
    "c-wrong-entity": ["count --owner Ann", "evict cat"],
    "c-dropped-input": [
        "count --since 2022-01-01",
        "list --all --json",
        "show --fields id,colour",
        "sql 'count shops; count pets'",
    ],
    "c-misread": [
        "list --hue NA",
        "list --hue 'red|blue'",
        "ls",
        "list --all --since 31/12/2022",
        "add dog --born 2024-01-31",
        "add dog 31/01/2024",
    ],
    "c-extra-rows": ["list --all --kind cat"],
    "c-no-effect": ["sell p3", "sell p1 p3"],
    "c-unintended-write": ["paint p3 grey"],
    "D": ["dump"],
}


def reply(argv: Argv, like: Call | None = None) -> Call:
    fields = REPLIES.get(shlex.join(argv), {"stdout": "0"})
    before = like.before if like else "start"
    return Call.model_validate({"argv": argv, "before": before, "after": before, **fields})


class Fixture(NamedTuple):
    subject: Subject
    call: Callable[[Argv, Call | None], Call]
    expected: dict[str, list[str]]


TOOLS = (
    Fixture(
        Subject("pets", RULES, run=reply, data=lambda name: Data({"pets": STATES[name or ""]})),
        reply,
        EXPECTED,
    ),
    Fixture(
        Subject(
            "pets", Rules(), run=flawed_tool.run, data=flawed_tool.data, help=flawed_tool.page, on_copy=True
        ),
        flawed_tool.run,
        EXPECTED_WITH_NO_RULES,
    ),
)
