"""The commands that change nothing."""

import store
from usage import FIELDS, fail

DEFAULT_LIMIT = 20
TYPES = ("bug", "request", "incident")


def list_tickets(options):
    emit(limited(select(options), options), options)


def count(options):
    options.pop("--since", None)
    total = len(select(options))
    print(f'{{"count": {total}}}' if "--json" in options else total)


def values(options, field):
    check_field(field)
    counts = {}
    for ticket in select(options):
        counts[ticket[field]] = counts.get(ticket[field], 0) + 1
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    emit(limited([{"value": value, "count": counts[value]} for value in ranked], options), options)


def show(options, ticket_id):
    emit([store.find(store.load(), ticket_id)], options)


def customer(options, name):
    emit([{"name": store.resolve(store.load(), name)}], options)


def export(options):
    emit(store.load(), options)


def select(options):
    """The tickets that pass every filter."""
    tickets = store.load()
    wanted = [condition.partition("=")[::2] for condition in options["--where"]]
    if "--type" in options:
        if options["--type"] not in TYPES:
            fail(f"there is no type {options['--type']!r}. Choose from: {', '.join(TYPES)}.")
        wanted.append(("type", options["--type"]))
    if "--customer" in options:
        wanted.append(("customer", store.resolve(tickets, options["--customer"])))
    for field, _ in wanted:
        check_field(field)
    recent = [ticket for ticket in tickets if ticket["opened"] >= options.get("--since", "")]
    found = [ticket for ticket in recent if all(ticket[field] == value for field, value in wanted)]
    return found


def check_field(field):
    if field not in FIELDS:
        fail(f"there is no field {field!r}. Choose from: {', '.join(FIELDS)}.")


def limited(rows, options):
    limit = int(options.get("--limit", DEFAULT_LIMIT))
    return rows[:limit]


def emit(rows, options):
    if "--json" in options:
        import json  # slow to import, and seldom needed

        print(json.dumps(rows, indent=1))
    else:
        print("".join("\t".join(map(str, row.values())) + "\n" for row in rows), end="")
