import random

import pytest

from tooltrial.standins.advice import ShellLine, from_hint, from_listing, from_manual, lookups

LISTING = "t tags --in 'New York' --top 20 2>&1 | grep -i vpn | cut -f1"
COUNT = "t --json count -t land --where subtype=beach"


def first(found):
    return found[0] if found else None


def hinted(command, hint, troubled=False, question="How many?"):
    return first(from_hint(ShellLine.parse(command, "t"), hint, question, troubled=troubled))


@pytest.mark.parametrize(
    ("hint", "options"),
    [
        ("t: showing 20 of 57 rows. Use --top 57 to see them all.", "--top 57"),
        ("[t] This list is truncated; rerun with\n`--top 57` or a larger --top first.", "--top 57"),
        ("warning: 37 more rows (pass '--top=57')", "--top 57"),
        ("Output capped at --top 20; raise --top to see the rest", "--top 10000"),
        ("Results truncated. Increase --top N.", "--top 10000"),
        ("37 rows not shown. Try: t tags --in 'New York' --top 57", "--top 57"),
        ("Partial list. Run `t tags --in 'New York' --top 57`.", "--top 57"),
        ("Partial list. Run 't tags --in \"New York\" --top 57'.", "--top 57"),
        ("37 omitted, add --all for everything", "--top 20 --all"),
        ("20 of 57 shown; narrow it with --search <term>", "--top 20 --search vpn"),
        ("There are more. Try `t tags --match TEXT`", "--top 20 --match vpn"),
    ],
)
def test_a_hint_changes_the_call_inside_its_pipeline(hint, options):
    assert hinted(LISTING, hint) == LISTING.replace("--top 20", options)


@pytest.mark.parametrize(
    ("hint", "args"),
    [
        ("0 rows for subtype='beach', but class='beach' returns 38.", "-t land --where class=beach"),
        ("No rows. Try `--where class=beach` first.", "-t land --where class=beach"),
        ("Nothing under -t land. Try -t water instead.", "-t water --where subtype=beach"),
        ("hint: use -t water --where class=beach", "-t water --where class=beach"),
        ("Did you mean: beaches, bench?", "-t land --where subtype=beaches"),
        ("Unknown subtype. Valid values: sand, Beach, rock", "-t land --where subtype=Beach"),
        ("Did you mean --where 'subtype=sandy beach'?", "-t land --where 'subtype=sandy beach'"),
    ],
)
def test_a_hint_corrects_a_field_a_type_or_a_value(hint, args):
    assert hinted(COUNT, hint, troubled=True) == f"t --json count {args}"


@pytest.mark.parametrize("troubled", [False, True])
@pytest.mark.parametrize(
    "remark",
    [
        "t: reading from tickets.tsv",
        "[t] Reading release 2026-07-22.0.",
        "t finished in 3 ms",
        "Try 't tags --help' for help.",
        "Ambiguous --in 'New York': picked the city. Run `t where 'New York' --all` to see all.",
        "Showing 20 of 57.",
    ],
)
def test_a_remark_with_no_next_step_changes_nothing(remark, troubled):
    assert hinted(LISTING, remark, troubled) is None


def test_after_a_fair_result_a_hint_must_fit_the_question_better():
    hint = "Took Harbor Bakery. Did you mean --customer 'Harbor Books'?"
    command = "t count --customer Harbor"
    assert hinted(command, hint, question="Tickets of Harbor Books?") == "t count --customer 'Harbor Books'"
    assert hinted(command, hint, question="Tickets of Harbor Bakery?") is None


def test_a_pointer_to_a_listing_leads_to_the_listed_spelling():
    command = ShellLine.parse("t count --where tag=passwords", "t")
    assert lookups(command, "No such tag. Run t values tag to see them.") == ["t values tag"]
    assert from_listing(command, "login\t11\npassword\t7\n") == ["t count --where tag=password"]


@pytest.mark.parametrize("command", ["t --json tags{} | grep -c id", "t tags{} --json | grep -c id"])
def test_a_whole_command_keeps_the_format_that_the_pipeline_reads(command):
    assert hinted(command.format(""), "20 of 57. Try: t tags --top 57") == command.format(" --top 57")


def test_a_hint_is_never_run_as_shell():
    assert hinted("t ls | wc -l", "Try `t ls ; touch x`", True) == "t ls ';' touch x | wc -l"


@pytest.mark.parametrize(
    ("manual", "options"),
    [
        ("To find a tag, use `t tags --search TERM`.", "--top 20 --search vpn"),
        ("```\nt --json tags --in Paris --contains bike\n```", "--top 20 --contains vpn"),
        ("- Prefer `tags --match <word>` to grep.", "--top 20 --match vpn"),
        ("`t tags` stops at 20 rows.\nAlways pass `--top 1000`.", "--top 1000"),
        ("Listings are capped: raise --top before you trust one.", "--top 10000"),
        ("Usage: t tags [OPTIONS]\n\n  --top INTEGER  [default: 20]", "--top 10000"),
        ("Usage: t tags\n  --top N\n  --search TERM  Only these.", "--top 20 --search vpn"),
        ("    t tags --in Paris --top 30", None),
        ("Use `t users --search TERM` or `t users --top 5000`.", None),
        ("Tags are useful. Read them with care.", None),
    ],
)
def test_a_manual_counts_where_it_bears_on_the_call(manual, options):
    advised = first(from_manual(ShellLine.parse(LISTING, "t"), manual))
    assert advised == (options and LISTING.replace("--top 20", options))


def test_a_manual_corrects_a_field_only_for_the_same_value():
    command = ShellLine.parse(COUNT, "t")
    assert from_manual(command, "Beaches: `t count --where class=beach`") == [
        COUNT.replace("subtype", "class")
    ]
    assert from_manual(command, "Lakes: `t count --where class=lake`") == []


def test_any_text_leaves_the_pipeline_whole():
    pieces = [
        *"`'\"\\\n:=<>()|;$",
        "t",
        "tags",
        "--top",
        "-x",
        "Try",
        "more",
        "did you mean",
        "²",
        "a=b",
        "N",
    ]
    rng = random.Random(0)
    command = ShellLine.parse(LISTING, "t")
    offers = []
    for _ in range(2000):
        text = "".join(rng.choice(pieces) + rng.choice(["", " ", " "]) for _ in range(12))
        offers += from_hint(command, text, "?", troubled=True) + from_manual(command, text)
    assert offers
    assert all(offer.startswith("t ") and offer.endswith(command.after) for offer in offers)


@pytest.mark.parametrize("command", ["t list | wc -l", "t list --limit 20 | wc -l"])
@pytest.mark.parametrize(
    ("hint", "limit"),
    [
        ("Output limited to 20 rows; pass --limit 31", 31),
        ("Only the first 20 are printed. --limit 31 prints the lot.", 31),
        ("note: 31 matches, 20 displayed (--limit=31)", 31),
        ("stopped at --limit 20, while --limit 31 would cover them", 31),
        ("20/31. Next: t list --limit 31", 31),
        ("Nur 20 von 31 Zeilen. Mit --limit 31 erscheinen alle.", 31),
        ("Se muestran 20 filas; use «--limit 31».", 31),
        ("31件中20件を表示。--limit 31 で全件。", 31),
        ('{"warning": "page_end", "retry_with": "--limit 31"}', 31),
        ("\x1b[33mThe list goes on: \x1b[1m--limit 31\x1b[0m", 31),
        ("The list goes on. Set **--limit 1,200**.", 1200),
        ("20 is the default; --limit 0 lifts it", 0),
        ("20 is the default; --limit -1 lifts it", -1),
    ],
)
def test_a_higher_limit_is_followed_in_any_words(command, hint, limit):
    assert hinted(command, hint) == f"t list --limit {limit} | wc -l"


@pytest.mark.parametrize(
    "hint", ["Tip: --limit 5 is quicker.", "Ran with --limit 20.", "Tip: try --color 256."]
)
def test_a_remark_that_would_give_no_more_rows_is_passed_over(hint):
    assert hinted("t list --limit 20 | wc -l", hint) is hinted("t list | wc -l", hint) is None


@pytest.mark.parametrize(
    ("manual", "options"),
    [
        ("Always pass `--limit 999` to `t list`.", "--limit 999"),
        ("Always pass --limit 999.", "--limit 999"),
        ("```sh\nt list --limit=500\n```", "--limit 500"),
        ("`list` prints 20 rows unless you give it `--limit 50`.", "--limit 50"),
        ("| `list` | Give it **--limit 200** |", "--limit 200"),
        ("Immer `--limit 999` angeben.", "--limit 999"),
        ("`--limit 0` turns paging off.", "--limit 0"),
        ("Never forget `--all`.", "--all"),
        ("For a quick look, `t list --limit 5`.", None),
        ("`list` prints 20 rows, and `--limit 5` fewer.", None),
        ("`t users --limit 999` names the staff.", None),
    ],
)
def test_a_skills_limit_is_followed_in_any_words(manual, options):
    advised = first(from_manual(ShellLine.parse("t list | wc -l", "t"), manual))
    assert advised == (options and f"t list {options} | wc -l")


def test_a_usage_line_and_a_preview_are_no_advice():
    command = ShellLine.parse("t count --in Oslo", "t")
    assert (
        from_hint(command, "Usage: t count [OPTIONS] [--all]\nError: no such place", "", troubled=True) == []
    )
    assert from_manual(command, "Preview with `sample -n 5`, or any verb with `-n`.") == []
