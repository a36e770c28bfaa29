"""Rules on `schema`: the catalog, a category, a leaf and the search."""

import re
from collections.abc import Callable, Iterator

from tooltrial.audit.output import first, listed, named, result, strings
from tooltrial.audit.rule import AuditRule, Seen, Sights, Test, judged
from tooltrial.audit.subject import BAD_WORD, AuditedTool, Leaf
from tooltrial.evaluator.labels.help_page import Page

PLACEHOLDER = re.compile(r"<[a-zA-Z][\w -]*>|\[[A-Z-]{2}[^\]]*\]")
_PRESCRIPTION = re.compile(r"(?i)\b(?:you (?:should|must|need)|make sure|be sure|be careful|please)\b")
_META = {"help", "version", "schema", "skill", "completion"}
_COUNT = ("action_count", "count")


def _catalog(tool: AuditedTool) -> Sights:
    if "schema" not in tool.root.commands:
        yield Seen("fail", tool.root.call, "The help lists no `schema` command.")
    elif (call := tool.schema()) and not tool.has_catalog:
        yield Seen("fail", call, "`schema` does not print JSON with `categories`.")
    else:
        for name, category in tool.catalog.items():
            fault = None if isinstance(first(category, *_COUNT), int) else f"`{name}` has no `action_count`."
            if re.search(r'"param(eter)?s"\s*:', call.stdout):
                fault = "The catalog holds the actions' parameters."
            yield judged(call, fault, f"It lists {len(tool.catalog)} categories.")


def _category(tool: AuditedTool) -> Sights:
    for name, category in tool.catalog.items():
        actions, count, fault = tool.actions(*name.split()), first(category, *_COUNT), None
        families = any("action_count" in action for action in actions.values())
        if not actions:
            fault = f"`schema {name}` lists no `actions`."
        elif bare := [each for each in actions if not first(actions[each], "summary", "description")]:
            fault = f"`{bare[0]}` has no `summary` in `schema {name}`."
        elif count not in (None, len(actions)) and not families:
            fault = f"`schema {name}` lists {len(actions)} actions, and the catalog says {count}."
        yield judged(tool.schema(*name.split()), fault, "Each category does.")


def _coverage(tool: AuditedTool) -> Sights:
    known = {word for leaf in tool.leaves for word in leaf.call.argv} | _META
    for name in tool.root.commands:
        fault = None if name in known else f"`{name}` is in the help and not in the schema."
        yield judged(tool.schema(), fault, "Each command is in the schema.")


def _each_leaf(faults: Callable[[AuditedTool, Leaf], Iterator[str]]) -> Test:
    def test(tool: AuditedTool) -> Sights:
        for leaf in tool.leaves:
            if not leaf.data and faults is not _parameters:
                yield Seen("unknown", leaf.call, f"{leaf.title} gives no leaf.")
            else:
                fault = next((f"{leaf.title} {fault}." for fault in faults(tool, leaf)), None)
                yield judged(leaf.call, fault, f"All {len(tool.leaves)} leaves do.")

    return test


def _page(tool: AuditedTool, leaf: Leaf) -> Page | None:
    """The help of a leaf's action, whether or not its category is a word of the command."""
    words = leaf.call.argv[1:]
    return tool.pages.get(words) or tool.pages.get(words[1:])


def _flag(name: str) -> str:
    return "--" + name.lstrip("-").replace("_", "-")


def _parameters(tool: AuditedTool, leaf: Leaf) -> Iterator[str]:
    if not isinstance(first(leaf.data, "parameters", "params"), list | dict):
        yield "has no `parameters`"
    yield from (f"gives `{name}` no `type`" for name, each in leaf.parameters.items() if not each.get("type"))


def _defaults(tool: AuditedTool, leaf: Leaf) -> Iterator[str]:
    for name, each in leaf.parameters.items():
        if not each.get("required") and "default" not in each:
            yield f"gives `{name}` neither `required` nor a `default`"


def _enums(tool: AuditedTool, leaf: Leaf) -> Iterator[str]:
    flags = page.flags if (page := _page(tool, leaf)) else {}
    for name, each in leaf.parameters.items():
        values = first(each, "enum", "choices", "values")
        shown = flags[_flag(name)].choices if _flag(name) in flags else ()
        if each.get("type") in ("enum", "choice") and not listed(values):
            yield f"gives `{name}` no `enum`"
        if missing := set(shown) - set(map(str, values if listed(values) else ())):
            yield f"leaves {', '.join(sorted(missing))} out of the `enum` of `{name}`"


def _examples(tool: AuditedTool, leaf: Leaf) -> Iterator[str]:
    if not listed(examples := leaf.data.get("examples")):
        yield "has no `examples`"
        return
    page = _page(tool, leaf)
    known = {*map(_flag, leaf.parameters), *tool.root.flags, *(page.flags if page else ())}
    for example in examples or ():
        line = str(first(example, "command", "cmd", "run") or example)
        start = re.search(rf"(?<![\w-])(?:{'|'.join(map(re.escape, tool.names))}) (.*)", line)
        own = re.split(r" (?:--|\||&&) |;", re.sub(r"'[^']*'|\"[^\"]*\"", "''", start[1]))[0] if start else ""
        if leaf.call.argv[-1] not in own.split():
            yield f"has the example `{line}`, which does not call the action"
        elif PLACEHOLDER.search(own):
            yield f"has a placeholder in the example `{line}`"
        elif unknown := set(re.findall(r"(?<!\S)--[\w-]+", own)) - known:
            yield f"has an example with the unknown flag `{min(unknown)}`"


def _errors(tool: AuditedTool, leaf: Leaf) -> Iterator[str]:
    if not isinstance(leaf.data.get("errors"), list | dict):
        yield "has no `errors`"


def _effects(tool: AuditedTool, leaf: Leaf) -> Iterator[str]:
    if not isinstance(effects := leaf.data.get("effects"), list):
        yield "has no `effects`"
    elif leaf.data.get("destructive") is True and not effects:
        yield "is destructive and lists no effect"
    yield from (f'prescribes: "{effect}"' for effect in strings(effects) if _PRESCRIPTION.search(effect))


def _destructive(tool: AuditedTool, leaf: Leaf) -> Iterator[str]:
    if not isinstance(leaf.data.get("destructive"), bool) and leaf.data.get("effects") != []:
        yield "does not say whether it is `destructive`"


def _search(tool: AuditedTool) -> Sights:
    def finds(query: str) -> bool:
        data = result(tool.schema("--search", query))
        lists = [data] if isinstance(data, list) else [first(data, "matches", "results", "actions")]
        return any(word in text for each in lists for text in (*strings(each), *named(each)))

    call = tool.schema("--search", word := tool.search_word)
    if call.exit_code or not finds(word):
        yield Seen("fail", call, f"A search for `{word}` does not find that action.")
    elif finds(BAD_WORD):
        yield Seen("fail", tool.schema("--search", BAD_WORD), "A search for nonsense finds it too.")
    else:
        yield Seen("pass", call, f"A search for `{word}` finds it, and one for nonsense does not.")


def _rule(id: str, rule: str, fix: str, test: Test, label: str | None) -> AuditRule:
    return AuditRule(id, rule, "spec, What an AI-native CLI looks like, 2", fix, test, label, "7.5")


RULES = (
    _rule(
        "schema-catalog",
        "`schema` lists categories, each with its count of actions, and no more.",
        'Add a `schema` command that prints {"categories": [{"name": "items", "action_count": 3}]}.',
        _catalog,
        "D",
    ),
    _rule(
        "schema-category",
        "`schema CATEGORY` lists its actions, each with a summary.",
        'Print {"actions": [{"name": "list", "summary": "Lists the items."}]} for each category.',
        _category,
        "D",
    ),
    _rule(
        "schema-coverage",
        "Each command in the help is in the schema.",
        "Generate the schema from the same definitions as the parser.",
        _coverage,
        "D",
    ),
    _rule(
        "schema-parameters",
        "`schema CATEGORY ACTION` names the parameters and their types.",
        "Give each leaf `parameters`, each with a `name` and a `type`.",
        _each_leaf(_parameters),
        "A",
    ),
    _rule(
        "schema-defaults",
        "Each optional parameter states its default.",
        'Give each parameter `"required": true` or a `default`, which may be null.',
        _each_leaf(_defaults),
        "c-truncated",
    ),
    _rule(
        "schema-enums",
        "A parameter with a closed set of values lists them.",
        "Put the values under `enum`.",
        _each_leaf(_enums),
        "c-vocabulary",
    ),
    _rule(
        "schema-examples",
        "Each leaf has examples that can be run as they stand.",
        "Give each leaf `examples`: whole command lines with real values.",
        _each_leaf(_examples),
        "A",
    ),
    _rule(
        "schema-errors",
        "Each leaf lists its errors.",
        "Give each leaf `errors`, with the kind and the cause of each.",
        _each_leaf(_errors),
        "A",
    ),
    _rule(
        "schema-effects",
        "Each leaf lists its effects as facts, not as advice.",
        'Give each leaf `effects`, such as ["Deletes the item."]. The list is empty for one that only reads.',
        _each_leaf(_effects),
        "c-unintended-write",
    ),
    _rule(
        "schema-destructive",
        "A leaf with effects says whether it is destructive.",
        "Give each leaf `destructive`, true or false.",
        _each_leaf(_destructive),
        "c-unintended-write",
    ),
    _rule(
        "schema-search",
        "`schema --search QUERY` finds actions across categories.",
        'Print {"query": "list", "matches": [{"category": "items", "name": "list"}]}.',
        _search,
        "D",
    ),
)
