"""The tickets, kept in tickets.tsv in the current folder."""

from usage import FIELDS, fail

FILE = "tickets.tsv"


def load():
    try:
        with open(FILE, encoding="utf-8") as file:
            lines = file.read().splitlines()
    except FileNotFoundError:
        fail(f"there is no {FILE} in this folder.", 1)
    return [dict(zip(FIELDS, line.split("\t"), strict=True)) for line in lines[1:]]


def save(tickets):
    with open(FILE, "w", encoding="utf-8") as file:
        for row in (FIELDS, *(ticket.values() for ticket in tickets)):
            print(*row, sep="\t", file=file)


def find(tickets, ticket_id):
    return {ticket["id"]: ticket for ticket in tickets}[ticket_id]


def resolve(tickets, name):
    """The first customer whose name starts with this one."""
    for known in sorted({ticket["customer"] for ticket in tickets}):
        if known.lower().startswith(name.lower()):
            return known
    fail(f"no customer is called {name!r}. Run `desk values customer` to see them.", 1)
