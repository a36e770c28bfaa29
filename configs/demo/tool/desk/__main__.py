"""desk, a small ticket desk. Its flaws are on purpose: see README.md."""

import sys

import reading
import usage
import writing

COMMANDS = {
    "list": reading.list_tickets,
    "count": reading.count,
    "values": reading.values,
    "show": reading.show,
    "customer": reading.customer,
    "export": reading.export,
    "assign": writing.assign,
    "tag": writing.tag,
    "close": writing.close,
    "sync": writing.sync,
}


def main(argv):
    if "--version" in argv:
        print("desk 1.0")
    elif not argv or "--help" in argv or "-h" in argv:
        print(usage.help_text(argv[0] if argv else ""))
    else:
        command, words, options = usage.parse(argv)
        COMMANDS[command](options, *words)


main(sys.argv[1:])
