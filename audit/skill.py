"""Rules on the skill that a tool ships, and on the commands that show and install it."""

import re
from collections.abc import Iterator

import yaml

from tooltrial.audit.helps import VERSION
from tooltrial.audit.output import first, parsed, prose, result, strings
from tooltrial.audit.rule import AuditRule, Seen, Sights, judged
from tooltrial.audit.subject import AuditedTool, CannotTell
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.evaluator.labels.output import plain
from tooltrial.model.call import Call

HARNESSES = ("claude", "cursor", "cline", "codex", "gemini", "windsurf", "copilot", "pi")
DESCRIPTION = 1024
HINGE = 50
_ALIAS = re.compile(rf"\b(?:github-copilot|openai-codex|(?:{'|'.join(HARNESSES)})-(?:code|cli|agent))\b")


def _show(tool: AuditedTool) -> Sights:
    if "skill" not in tool.root.commands:
        yield Seen("fail", tool.root.call, "The help lists no `skill` command.")
    elif "show" not in (page := Page(tool.call("skill", "--help"))).commands:
        yield Seen("fail", page.call, "The help of `skill` lists no `show` command.")
    else:
        works = (call := tool.skill()).stdout.strip() and not call.exit_code
        yield judged(call, None if works else "`skill show` prints no skill.", "It does.")


def _parts(tool: AuditedTool) -> tuple[str, str]:
    """The skill's front matter and its body."""
    if (call := tool.skill()).exit_code or not call.stdout.strip():
        raise CannotTell("`skill show` prints no skill.", call)
    text = max(strings(result(call)), key=len, default=plain(call.stdout)).strip()
    found = re.match(r"(?s)---\n(.*?)\n---(?:\n|$)(.*)", text)
    return (found[1], found[2].strip()) if found else ("", text)


def _description(tool: AuditedTool) -> Sights:
    try:
        description = first(yaml.safe_load(_parts(tool)[0]), "description")
    except (yaml.YAMLError, ValueError, RecursionError):
        description = None
    if not isinstance(description, str) or not description.strip():
        yield Seen("fail", tool.skill(), "The skill has no valid YAML front matter with a `description`.")
    else:
        size = len(description)
        yield Seen("pass" if size <= DESCRIPTION else "fail", tool.skill(), f"It has {size} characters.")


def _length(tool: AuditedTool) -> Sights:
    lines = len(_parts(tool)[1].splitlines())
    yield Seen("pass" if lines <= HINGE else "fail", tool.skill(), f"The body has {lines} lines.")


def _doors(tool: AuditedTool) -> Sights:
    for door in ("schema", "--help"):
        fault = None if door in _parts(tool)[1] else f"The skill does not mention `{door}`."
        yield judged(tool.skill(), fault, "It mentions both.")


def _hinge(tool: AuditedTool) -> Sights:
    body = _parts(tool)[1]
    flags = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", body)) - {"--help", "--search", "--version", "--for"}
    code = "\n".join(re.findall(r"(?ms)^```.*?^```|`[^`\n]+`|^(?: {4}|\$ )[^\n]+", body))
    called = set(re.findall(rf"(?:{'|'.join(map(re.escape, tool.names))}) ([\w-]+)", code))
    listed = sorted(flags | (called & set(tool.root.commands)) - {"schema", "skill", "help", "version"})
    fault = f"The skill lists {', '.join(f'`{each}`' for each in listed)}." if listed else None
    yield judged(tool.skill(), fault, "It lists none.")


def _lockstep(tool: AuditedTool) -> Sights:
    text = "\n".join(_parts(tool))
    if not (version := VERSION.search(tool.version().stdout)) or tool.version().exit_code:
        raise CannotTell("The tool prints no version.", tool.version())
    fault = None if version[0] in VERSION.findall(text) else f"The skill does not name {version[0]}."
    yield judged(tool.skill(), fault, f"Both say {version[0]}.")


def _about_install(tool: AuditedTool) -> Iterator[Call]:
    """What may describe `skill install`. Its own help comes last, being nearest to running it."""
    if "skill" not in tool.root.commands:
        raise CannotTell("The help lists no `skill` command.", tool.root.call)
    if tool.has_catalog:
        yield from (leaf.call for leaf in tool.leaves if leaf.call.argv[-2:] == ("skill", "install"))
    yield (page := Page(tool.call("skill", "--help"))).call
    if "install" in page.commands:
        yield tool.call("skill", "install", "--help")


def _install_text(tool: AuditedTool) -> Call:
    for call in _about_install(tool):
        if re.search(r'--for\b|"for"', call.stdout) and len(_harnesses(call)) > 1:
            break
    return call


def _harnesses(call: Call) -> set[str]:
    return set(HARNESSES).intersection(re.findall(r"[\w-]+", prose(call)))


def _install(tool: AuditedTool) -> Sights:
    call = _install_text(tool)
    missing = [name for name in HARNESSES if name not in _harnesses(call)]
    fault = f"`--for` does not offer {', '.join(missing)}." if missing else None
    if not re.search(r'--for\b|"for"', call.stdout):
        fault = "Neither the schema nor the help shows `skill install --for`."
    yield judged(call, fault, "It offers all eight.")


def _short_names(tool: AuditedTool) -> Sights:
    if _harnesses(call := _install_text(tool)):
        alias = _ALIAS.search(call.stdout)
        yield judged(call, alias and f"It shows the alias `{alias[0]}`.", "It shows no alias.")


def _meta_text(tool: AuditedTool) -> Sights:
    calls = [tool.version(), *([tool.skill()] if "skill" in tool.root.commands else [])]
    for call in (call for call in calls if call.stdout.strip() and not call.exit_code):
        fault = None if parsed(call.stdout) is None else f"`{' '.join(call.argv)}` prints JSON."
        yield judged(call, fault, f"`{' '.join(call.argv)}` prints text.")


def _meta_json(tool: AuditedTool) -> Sights:
    if _parts(tool):
        works = parsed((call := tool.skill("--format", "json")).stdout) and not call.exit_code
        yield judged(call, None if works else "It prints no JSON.", "It does.")


_SKILL = "spec, What an AI-native CLI looks like, 1"
_HUMANS = "spec, What an AI-native CLI looks like, 4"
_INSTALL = "spec, What an AI-native CLI looks like"
RULES = (
    AuditRule(
        "skill-show",
        "`skill show` prints the skill that ships with the tool.",
        _SKILL,
        "Embed a short SKILL.md, and add `skill show` to print it.",
        _show,
        label="D",
    ),
    AuditRule(
        "skill-description",
        f"The skill has a YAML description of at most {DESCRIPTION} characters.",
        _SKILL,
        "Open the skill with front matter whose `description` says when to use the tool.",
        _description,
    ),
    AuditRule(
        "skill-length",
        f"The skill's body has at most {HINGE} lines.",
        _SKILL,
        "Move the detail into the schema and the help.",
        _length,
        label="D",
    ),
    AuditRule(
        "skill-doors",
        "The skill points at `schema` and `--help`.",
        _SKILL,
        "Say in the skill that `schema` and `--help` are where to find commands and flags.",
        _doors,
        label="A",
        principle="7.5",
    ),
    AuditRule(
        "skill-hinge",
        "The skill lists no actions and no flags.",
        _SKILL,
        "Move commands, flags and examples into the schema's leaves.",
        _hinge,
        label="D",
    ),
    AuditRule(
        "skill-version",
        "The skill carries the tool's own version.",
        "spec, Core principles",
        "Fill the skill's version from the constant that `--version` prints.",
        _lockstep,
    ),
    AuditRule(
        "skill-install",
        f"`skill install --for` offers {', '.join(HARNESSES)}.",
        _INSTALL,
        "Add `skill install --for`, and list its values in the help and the schema.",
        _install,
    ),
    AuditRule(
        "skill-short-names",
        "Only the short name of each harness is shown.",
        _INSTALL,
        "Accept aliases such as `claude-code`, and leave them out of the help and the schema.",
        _short_names,
        blind="No harness is shown.",
    ),
    AuditRule(
        "meta-text",
        "The version and the skill are plain text by default.",
        _HUMANS,
        "Print text from these commands unless `--format json` is given, even into a pipe.",
        _meta_text,
    ),
    AuditRule(
        "meta-json",
        "`skill show --format json` prints JSON.",
        _HUMANS,
        "Give `skill show` the option `--format json`.",
        _meta_json,
    ),
)
