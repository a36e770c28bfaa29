"""The command line. argparse would double the time that desk takes to start."""

import sys

FILTERS = ("--type", "--where", "--customer", "--since")
COMMANDS = {
    "list": ((), (*FILTERS, "--limit", "--json"), "Print tickets, oldest first."),
    "count": ((), (*FILTERS, "--json"), "Count tickets."),
    "values": (("FIELD",), (*FILTERS, "--limit", "--json"), "Print a field's values, commonest first."),
    "show": (("ID",), ("--json",), "Print one ticket."),
    "customer": (("NAME",), ("--json",), "Print the customer that a name stands for."),
    "export": ((), ("--json",), "Print every ticket."),
    "assign": (("ID", "TEAM"), (), "Hand a ticket to a team."),
    "tag": (("ID", "TAG"), (), "Set a ticket's tag."),
    "close": (("ID",), (), "Close a ticket."),
    "sync": ((), (), "Fetch new tickets from the mail server."),
}
OPTIONS = {
    "--type": ("TYPE", "bug, request or incident"),
    "--where": ("FIELD=VALUE", "keep tickets with this value; may be repeated"),
    "--customer": ("NAME", "keep one customer's tickets"),
    "--since": ("DATE", "keep tickets opened on or after a day, as 2025-03-01"),
    "--limit": ("N", "the most rows to print"),
    "--json": ("", "print JSON"),
}
FIELDS = ("id", "type", "status", "priority", "team", "tag", "customer", "opened", "title")


def note(message):
    print(f"desk: {message}", file=sys.stderr)


def fail(message, code=2):
    note(message)
    sys.exit(code)


def help_text(command):
    if command not in COMMANDS:
        rows = [f"  {name:10}{summary}" for name, (_, _, summary) in COMMANDS.items()]
        return "\n".join(["Usage: desk COMMAND [OPTIONS]", "", "Commands:", *rows])
    words, options, summary = COMMANDS[command]
    rows = [f"  {f'{name} {OPTIONS[name][0]}':22}{OPTIONS[name][1]}" for name in options]
    return "\n".join([" ".join(["Usage: desk", command, *words, "[OPTIONS]"]), "", summary, "", *rows])


def parse(argv):
    """The command, its words, and its options by name."""
    command, *rest = argv
    if command not in COMMANDS:
        fail("no such command. See desk --help.")
    wanted, allowed, _ = COMMANDS[command]
    words, options = [], {"--where": []}
    while rest:
        word = rest.pop(0)
        if not word.startswith("-"):
            words.append(word)
            continue
        name, equals, value = word.partition("=")
        if not equals and name != "--json" and rest:
            value = rest.pop(0)
        if name not in allowed:
            if "--where" in allowed and name[2:] in FIELDS and value:
                fail(f"there is no option {name}. Use --where {name[2:]}={value} instead.")
            fail("bad option. See desk --help.")
        if name == "--where":
            options[name].append(value)
        else:
            options[name] = value
    if len(words) != len(wanted):
        fail("wrong number of arguments. See desk --help.")
    return command, words, options
