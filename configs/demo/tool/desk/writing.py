"""The commands that change tickets."""

import store
from usage import fail


def assign(options, ticket_id, team):
    tickets = store.load()
    store.find(tickets, ticket_id)["team"] = team
    store.save(tickets)


def tag(options, ticket_id, name):
    tickets = store.load()
    ticket = store.find(tickets, ticket_id)
    if ticket["status"] != "closed":
        ticket["tag"] = name
    store.save(tickets)


def close(options, ticket_id):
    tickets = store.load()
    title = store.find(tickets, ticket_id)["title"]
    for ticket in tickets:
        if ticket["title"] == title:
            ticket["status"] = "closed"
    store.save(tickets)


def sync(options):
    """There is no mail server, so this fails as it would with no network. It opens no socket."""
    fail("cannot reach the mail server: [Errno 101] Network is unreachable", 1)
