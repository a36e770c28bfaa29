"""The names that skill-creator, mcp-builder, inspect_ai and promptfoo give to the parts of a question."""

import re
from collections.abc import Iterator
from typing import Any

QUESTION = ("question", "input", "prompt", "query")
_NAMES = {
    **dict.fromkeys(QUESTION, "question"),
    **dict.fromkeys(("answer", "target"), "expect"),
    **dict.fromkeys(("description", "__description"), "notes"),
    "should_trigger": "skill",
}
_CRITERIA = {
    **dict.fromkeys(("llm-rubric", "grade", "model-graded-closedqa"), "{}"),
    "factuality": "The reply agrees with this: {}",
    **dict.fromkeys(("contains", "contains-all"), "The reply holds exactly this text: {}"),
    **dict.fromkeys(("icontains", "icontains-all"), "The reply holds this text, in any case: {}"),
    **dict.fromkeys(("contains-any", "icontains-any"), "The reply holds at least one of these: {}"),
    **dict.fromkeys(("not-contains", "not-icontains"), "The reply does not hold this text: {}"),
}
"""Assertions on the whole reply, as lines of a rubric."""
_ASSERTION = re.compile(
    r"(?s)([a-z][a-z-]*)(?:\([\d.]+\))?:(?!//)(.*)|((?:not-)?(?:is|contains)-\w+|file://.*)"
)


def translated(given: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """A row under our own keys, and what had to be left out of it."""
    if isinstance(variables := given.get("vars"), dict):
        only = {"question": next(iter(variables.values()))} if len(variables) == 1 else variables
        given = only | {key: value for key, value in given.items() if key != "vars"}
    row = {
        key: value
        for key, value in given.items()
        if value not in (None, "") and (value != [] or key == "expect")
    }
    match row.get("target"):
        case [one]:
            row["target"] = one
        case [*_]:  # any one of them is right
            row["pattern"] = "(?i)" + "|".join(re.escape(str(each)) for each in row.pop("target"))
    for theirs, ours in _NAMES.items():
        if theirs in row and ours not in row:
            row[ours] = row.pop(theirs)
    match row.get("question"):
        case [{"role": "user", "content": str(content)}]:
            row["question"] = content
    if isinstance(row.get("choices"), list) and isinstance(row.get("question"), str):
        choices = (f"\n{chr(ord('A') + n)}) {choice}" for n, choice in enumerate(row.pop("choices")))
        row["question"] += "".join(choices) + "\nAnswer with the letter."
    criteria, left_out = [], []
    for kind, value in list(_assertions(row)):
        if kind == "equals" and "expect" not in row:
            row["expect"] = value
        elif kind in _CRITERIA and value:
            criteria.append(_CRITERIA[kind].format(value))
        else:
            left_out.append(f"the assertion `{kind}` is left out, since tooltrial cannot apply it.")
    if criteria:
        row["rubric"] = "\n".join(map(str, filter(None, [row.get("rubric"), *criteria])))
    return row, left_out


def _assertions(row: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Takes them out of the row, each as its type and value. The order of the keys does not matter."""
    for key in sorted(row, key=lambda key: (key != "expected_output", key)):
        if re.fullmatch(r"_*expected\d*", key) and isinstance(row[key], str):
            cell = row.pop(key)
            typed = _ASSERTION.fullmatch(cell)
            yield (typed[1] or typed[3], (typed[2] or "").strip()) if typed else ("equals", cell)
        elif key in ("expected_output", "expectations", "assertions", "assert"):
            listed = row.pop(key)
            for each in listed if isinstance(listed, list) else [listed]:
                fields = each if isinstance(each, dict) else {"text": each}
                if "text" in fields:
                    yield "llm-rubric", fields["text"]
                else:
                    yield str(fields.get("type", key)), fields.get("value")
