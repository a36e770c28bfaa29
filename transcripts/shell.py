"""Finding a tool's calls in a shell command, by parsing it. Nothing is run or expanded."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

LENGTH = 1 << 18
SHELLS = 8
"""How deep `bash -c` and `eval` may nest."""

_BASH = Language(tree_sitter_bash.language())
_SPACE = "\ue000"
"""Stands for an escaped space, which the grammar drops at the start of a word."""
_SEQUENCES = ("program", "list", "subshell", "compound_statement")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_SILENT = (":", "cd", "set", "mkdir", "sleep")
_CHAINED = "it is one of several commands"
_PIPED = "its output went into another program"
# Programs that run the command after them, and those of their options that take a word as a value.
_WRAPPERS = {
    **dict.fromkeys(("command", "exec", "nohup", "nice", "stdbuf", "bunx", "pnpm exec", "pnpm dlx"), ""),
    **dict.fromkeys(("uv run", "uvx"), "--with --from --python -p --project --directory --extra --group"),
    **dict.fromkeys(("python -m", "python3 -m", "pipx run", "poetry run", "bundle exec"), ""),
    "env": "-u -C",
    "npx": "-p --package",
    "sudo": "-u -g",
    "time": "-f -o",
    "timeout": "-s -k --signal",
    "xargs": "-I -d -a -E",
}


class TooComplex(Exception):
    """The command is beyond a limit, which the message names."""


@dataclass(frozen=True)
class Invocation:
    argv: tuple[str, ...] = ()
    """As written: an expansion stays as its source."""
    doubt: str | None = None
    """Why the whole command's output and exit code are not this call's. None if they are."""
    piped: bool = False
    stdout_away: bool = False
    stderr_away: bool = False
    filters: tuple[tuple[str, ...], ...] = ()
    """The commands that it is piped into, if that is the only doubt."""
    merged: bool = False
    """Its stderr goes where its stdout does."""

    def doubted(self, why: str) -> "Invocation":
        return replace(self, doubt=self.doubt or why, filters=())


@dataclass(frozen=True)
class Statement:
    """One of a script's commands, between two of `;`, `&&` and the end of a line."""

    source: str
    after_success: bool
    silent: bool
    echoes: str | None
    """If it only prints a fixed text, a pattern for that. A group stands for `$?`."""
    fallback: str | None = None
    """If `|| echo ...` follows, a pattern for what that prints. Empty for `|| true`."""


def statements(script: str) -> list[Statement]:
    """Empty if the script has a syntax error, or does more than run its commands in turn."""
    root = Parser(_BASH).parse(script.encode()).root_node
    found: list[Statement] = []
    operator = ";"
    for node, source in [] if root.has_error else _in_turn(root):
        if not node.is_named:
            operator = node.type
            continue
        echoes = _echoes(node)
        if operator == "||" and (echoes or source in ("true", ":")) and not found[-1].after_success:
            found[-1] = replace(found[-1], fallback=echoes or "")
        elif operator in ("||", "&") or _name(node) in ("exec", "exit"):
            return []
        else:
            blank = _name(node) == "echo" and not any(map(_value, node.children_by_field_name("argument")))
            quiet = _silent(node) or (blank and source == _source(node))
            found.append(Statement(": " if blank and quiet else source, operator == "&&", quiet, echoes))
        operator = ";"
    return [] if operator == "&" else found


def _in_turn(root: Node) -> Iterator[tuple[Node, str]]:
    """Commands and the operators between them, each with its source.

    The grammar hangs a redirect or a pipe after `a && b` on the whole list, where it belongs to `b`.
    """
    text = root.text or b""
    waiting = [(child, child.end_byte) for child in reversed(root.children)]
    while waiting:
        node, end = waiting.pop()
        first = node
        while first.type in ("redirected_statement", "pipeline"):
            first = first.children[0]
        if first.type == "list":
            *earlier, last = first.children
            waiting += [(last, end), *((child, child.end_byte) for child in reversed(earlier))]
        elif node.type != "comment":
            start = root.start_byte
            yield node if end == node.end_byte else root, text[node.start_byte - start : end - start].decode()


def _echoes(node: Node) -> str | None:
    if _name(node) != "echo" or node.children_by_field_name("redirect"):
        return None
    words = [_value(word) for word in node.children_by_field_name("argument")]
    text = " ".join(words[1:]).replace("\\n", "\n") if words[:1] == ["-e"] else " ".join(words)
    if re.search(r"\$(?!\?)|[`\\]|^-n ", text) or text.count("$?") > 1:
        return None
    return r"(\d+)".join(map(re.escape, text.strip("\n").rstrip().split("$?"))) or None


def invocations(script: str, tool: str) -> list[Invocation]:
    """Each place where the script calls the tool. A call in a loop is one."""
    if tool not in script:
        return []
    if len(script) > LENGTH:
        raise TooComplex(f"is longer than {LENGTH:,} characters")
    found = list(_in_script(script, tool, Invocation(), SHELLS))
    return [each.doubted(_CHAINED) for each in found] if len(found) > 1 else found


def _in_script(script: str, tool: str, around: Invocation, shells: int) -> Iterator[Invocation]:
    if shells < 0:
        raise TooComplex(f"nests more than {SHELLS} shells")
    script = re.sub(r"(\\\\)|\\ ", lambda found: found[1] or f"\\{_SPACE}", script)
    root = Parser(_BASH).parse(script.encode()).root_node
    waiting = [(root, around.doubted("the command has a syntax error") if root.has_error else around)]
    commands = []
    while waiting:
        node, place = waiting.pop()
        if node.type in ("command", "redirected_statement"):
            place = _redirected(node, place)
        if node.type == "command":
            commands.append((node, place))
        waiting += _inside(node, place)
    for node, place in sorted(commands, key=lambda command: command[0].end_byte):
        words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        if any(word.type in ("simple_expansion", "expansion", "command_substitution") for word in words):
            place = place.doubted("an unquoted expansion may hold further arguments")
        values = [value.replace(_SPACE, " ") for value in (*map(_value, words), *place.argv)]
        yield from _in_words(values, tool, replace(place, argv=()), shells)


def _inside(node: Node, place: Invocation) -> list[tuple[Node, Invocation]]:
    """A node's children, each with what becomes of its output."""
    children = [child for child in node.named_children if child.type != "comment"]
    bare = replace(place, argv=())
    if node.type in _SUBSTITUTIONS:
        return [(child, Invocation(doubt="its output was substituted", piped=True)) for child in children]
    if node.type == "redirected_statement":
        body = node.child_by_field_name("body")
        return [(child, place if child == body else Invocation(doubt=_CHAINED)) for child in children]
    if node.type == "pipeline" and children:
        feeds = replace(bare, piped=True, doubt=_PIPED, stderr_away=False, filters=(), merged=False)
        fed = place if all(_name(child) in ("echo", "printf") for child in children[:-1]) else None
        first = replace(feeds, filters=_filters(node, place), merged=node.children[1].type == "|&")
        middle = ((child, feeds) for child in children[1:-1])
        return [(children[0], first), *middle, (children[-1], fed or place.doubted(_CHAINED))]
    if node.type in _SEQUENCES and children:
        forks = any(child.type in ("||", "&") for child in node.children)
        alone = (not place.doubt or bool(place.filters)) and not forks and all(map(_silent, children[:-1]))
        earlier = Invocation(doubt=place.doubt or _CHAINED, piped=place.piped)
        last = place if alone else place.doubted(_CHAINED)
        return [*((child, earlier) for child in children[:-1]), (children[-1], last)]
    return [(child, bare.doubted("it is in a loop, a condition or a function")) for child in children]


def _filters(pipeline: Node, place: Invocation) -> tuple[tuple[str, ...], ...]:
    """The words of each command after the first. None of them if what the pipe prints is not all its own."""
    stages, waiting = [], pipeline.named_children[1:]
    while waiting:
        node = waiting.pop(0)
        if node.type == "pipeline":
            waiting[:0] = node.named_children
        elif node.type == "command" and not node.children_by_field_name("redirect"):
            stages.append((_name(node) or "", *map(_value, node.children_by_field_name("argument"))))
        elif node.type != "comment":
            return ()
    return () if (place.doubt and not place.filters) or place.argv else (*stages, *place.filters)


def _silent(statement: Node) -> bool:
    """Whether a statement only sets the scene, as `cd` and `export` do."""
    waiting = [statement]
    while waiting:
        node = waiting.pop()
        if node.type == "||" or node.type == "command" and _name(node) not in _SILENT:
            return False
        waiting += node.children
    return True


def _redirected(node: Node, place: Invocation) -> Invocation:
    redirects = node.children_by_field_name("redirect")
    for redirect in redirects:
        if redirect.type == "heredoc_redirect":  # the grammar puts the rest of the line inside it
            redirects += redirect.children_by_field_name("redirect")
            if any(child.type == "pipeline" for child in redirect.children):
                place = replace(place, piped=True, doubt=_PIPED, filters=())
            elif redirect.child_by_field_name("right"):
                place = place.doubted(_CHAINED)
        elif targets := redirect.children_by_field_name("destination"):
            operator = (
                _source(redirect).encode()[: targets[0].start_byte - redirect.start_byte].decode().strip()
            )
            target = _value(targets[0])
            away = {"&1": place.stdout_away, "&2": place.stderr_away}.get(operator[-1:] + target, True)
            if re.fullmatch(r"1?>[>|&]?|&>>?", operator):
                place = replace(place, stdout_away=away)
            if re.fullmatch(r"2>[>|&]?|&>>?", operator):
                place = replace(place, stderr_away=away, merged=target == "1")
            place = replace(place, argv=(*place.argv, *map(_value, targets[1:])))  # as in `tool >file word`
    return place


def _in_words(words: Sequence[str], tool: str, place: Invocation, shells: int) -> Iterator[Invocation]:
    while words:
        program, *rest = words
        name = program.rpartition("/")[2]
        if tool in (name, name.rpartition("@")[0]):
            yield replace(place, argv=tuple(rest))
        elif name == "eval":
            yield from _in_script(" ".join(rest), tool, place, shells - 1)
        elif name in ("bash", "sh", "zsh", "dash"):
            flags = (at for at, word in enumerate(rest[:-1]) if re.fullmatch(r"-[a-z]*c[a-z]*", word))
            if (at := next(flags, None)) is not None:
                yield from _in_script(rest[at + 1], tool, place, shells - 1)
        elif name == "find" and "-exec" in rest:
            words = [word for word in rest[rest.index("-exec") + 1 :] if word not in (";", "+")]
            place = place.doubted("`find` may have run it many times")
            continue
        elif (pair := " ".join((name, *rest[:1]))) in _WRAPPERS or name in _WRAPPERS and pair != "command -v":
            wrapper = pair if pair in _WRAPPERS else name
            words = _wrapped(words[len(wrapper.split()) :], _WRAPPERS[wrapper].split())
            place = place.doubted("`xargs` may have run it many times") if name == "xargs" else place
            continue
        return


def _wrapped(words: Sequence[str], valued: Sequence[str]) -> Sequence[str]:
    """The command that follows a wrapper's options, variables and numbers."""
    at = 0
    while at < len(words) and re.fullmatch(r"(?s)-.*|\w+=.*|[\d.]+[smhd]?", words[at]):
        at += 2 if words[at] in valued else 1
    return words[at:]


def _name(node: Node) -> str | None:
    name = node.child_by_field_name("name") if node.type == "command" else None
    return _value(name) if name else None


def _source(node: Node) -> str:
    return (node.text or b"").decode()


def _value(node: Node) -> str:
    """A word without its quotes."""
    text = _source(node)
    match node.type:
        case "command_name" | "concatenation":
            return "".join(map(_value, node.children))
        case "word":
            return re.sub(r"\\\n|\\(.)", r"\1", text)
        case "string":
            return re.sub(r'\\\n|\\([$`"\\])', r"\1", text[1:-1])
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string":
            escape = r"\\(?:[abfnrtv\\'\"]|x[0-9a-fA-F]{2}|[0-3][0-7]{2})"
            return re.sub(escape, lambda found: codecs.decode(found[0], "unicode_escape"), text[2:-1])
    return text
