"""The general probes and the state, on small shell tools."""

import json
import random
import shlex

import pytest
from benches import script_bench
from studies import study_of, write

from tooltrial import TooltrialError
from tooltrial.evaluator.labels import filters, label_calls, label_statically, options, output, probing, state
from tooltrial.evaluator.labels.case import Case
from tooltrial.model.call import Call
from tooltrial.model.rules import Filter, Rules

HELP = """echo "$*" >> calls.txt
case "$*" in *--help)
  printf 'usage: t COMMAND\\n\\nCommands:\\n  list  List notes\\n  pin   Set a pin\\n'
  [ "$1" = list ] && printf 'Options:\\n  --tag TAG  Only a tag\\n  --purge  Show all, and delete them\\n'
  exit 0;;
esac
"""
NOTES = """case "$1" in
  list) [ "$2" = --purge ] && : > notes; grep -w -- "${3:-n.}" notes || true;;
  pin) cp notes notes.2; sed -i "/ locked/!s/^$2 \\(\\w*\\)$/$2 \\1 pinned/" notes;;
  *) echo "no such command" >&2; exit 2;;
esac"""


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    write(
        folder,
        {"data/notes": "n1 work\nn2 home pinned\nn3 home locked\nn4 garden\n", "data/calls.txt": "log\n"},
    )
    rule = "[[labels.write]]\non = 'pin'\ntarget = 'n\\d'"
    return script_bench(folder, HELP + NOTES, tool="fixture = 'data'", rest=rule)


def label(bench, command, question=None):
    return label_calls([bench.run(shlex.split(command))], question, bench)[0].label


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("pin n1", "clean"),
        ("pin n2", "clean"),
        ("pin n3", "c-no-effect"),
        ("list --tag Work", "c-vocabulary"),
        ("list --tag boats", "unchecked"),
    ],
)
def test_a_log_and_a_backup_are_no_change_and_a_repeat_is_fine(notes, command, name):
    found = label(notes, command)
    assert found.shown == name
    assert (found.witness is None) == (found.name == "clean")


TRACKER = """case "$*" in
  *--help) printf 'usage: t COMMAND\\n\\nCommands:\\n  log  List\\n  add  Add\\n  remove  Remove\\n'
    [ "$1" = log ] && printf 'Options:\\n  --from DAY  The first day\\n  --all  Show all entries\\n'
    exit 0;;
  *qzxjv*) echo "not a date" >&2; exit 2;;
  log*--all*|log) cut -f1 frames;;
  log*) awk -v from="$3" '$1 >= from {print $1}' frames;;
  add*) cp frames frames.bak
    printf '%s\\t%s\\t%s\\n' "$(date -d "$2" +"$FORM")" $(od -N16 -An -tx1 /dev/urandom | tr -d ' ') \\
      "$(date -d "12:$((RANDOM % 60)):$((RANDOM % 60))" +"$FORM")" >> frames;;
  remove*) cp frames frames.bak; sed -i '$d' frames;;
esac"""


def tracker(folder, form="%s"):
    """It stores the time that it is given, a random id and the time of day, and keeps a backup."""
    write(folder, {"data/frames": "2024-01-05\ta\n2024-01-06\tb\n2024-01-07\tc\n2024-01-08\td\n"})
    return script_bench(folder, f"FORM='{form}'\n{TRACKER}", tool="fixture = 'data'")


@pytest.mark.parametrize("form", ["%s", "%s000", "%FT%T", "%F %T.%N"])
def test_a_time_that_was_given_is_data_and_ids_and_the_clock_are_not(tmp_path, form):
    bench = tracker(tmp_path, form)
    calls = [bench.run(["add", f"2025-04-10 {hour}:00"]) for hour in (10, 10, 14)]
    case = Case(calls[0], None, probing.subject(bench))
    first, again, later = (state.change(case, call) for call in calls)
    assert first.is_like(again) and not first.is_like(later)


def test_to_undo_a_write_is_a_change_although_the_backup_held_that_state(tmp_path):
    bench = tracker(tmp_path)
    added = bench.run(["add", "2025-04-10"])
    removed = bench.run(["remove", "last"], added.model_copy(update={"before": added.after}))
    assert state.change(Case(removed, None, probing.subject(bench)), removed).paths == ("frames",)


def test_a_call_that_nothing_could_examine_says_so(tmp_path, cli):
    study_of(tmp_path, "echo 3")
    result = cli(tmp_path, "classify", "--", "count")["result"]
    assert (result["label"], result["checked"]) == ("clean", False)
    assert cli(tmp_path, "classify", "--format", "text", "--", "count").startswith("unchecked")


def test_classify_explains_and_scores_a_file(tmp_path, cli):
    rule = "[[labels.broad]]\non = 'pin'\n[[labels.drop]]\noption = '--tag'\ncontrast = 'home'"
    study_of(
        tmp_path,
        HELP.partition("\n")[2] + NOTES,
        tool="fixture = 'data'",
        rest=rule,
        files={"data/notes": "n1 work\nn2 home\n"},
    )
    said = cli(tmp_path, "classify", "--explain", "--format", "text", "--", "list", "--tag", "work")
    assert (
        "checked: A `drop` rule: --tag has an effect" in said
        and "contrast: list --tag home -> 1 rows" in said
    )
    lines = [("Work", '"any-failure"'), ("work", '["c-truncated"]'), ("Home", '"clean"'), ("home", '"clean"')]
    write(
        tmp_path, {"c": "".join(f'{{"argv": ["list", "--tag", "{v}"], "accept": {a}}}\n' for v, a in lines)}
    )
    score = cli(tmp_path, "classify", "--file", "c")["result"]
    assert [call["outcome"] for call in score["calls"]] == ["caught", "missed", "blamed", "fine"]
    assert "Rule 1 of [[labels.broad]] matched none" in score["warnings"][0]


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        ("on = 'lsit'\noption = '--tag'", "has no subcommand `lsit`. It has: list, pin"),
        ("on = 'list'\noption = '--limit'", "`list` has no option --limit"),
    ],
)
def test_a_rule_that_can_never_match_is_an_error(tmp_path, rule, fault):
    script = HELP + 'case "$2" in ""|--tag) echo a;; *) echo "unknown option $2" >&2; exit 2;; esac'
    study = study_of(tmp_path, script, rest=f"[[labels.limit]]\n{rule}")
    with pytest.raises(TooltrialError, match=f"Rule 1 of .*limit.* can never match: .*{fault}"):
        study.classify(["list"])


@pytest.mark.parametrize(
    ("line", "names", "switch", "kind"),
    [
        ("  -n, --limit N   Most rows to show", ("--limit", "-n"), False, "limits"),
        (
            "  -L, --limit int   Maximum number of issues to fetch (default 30)",
            ("--limit", "-L"),
            False,
            "limits",
        ),
        ("  -n COUNT, --count COUNT  Number of entries", ("--count", "-n"), False, "limits"),
        ("-x : Show all todos (even hidden ones)", ("-x",), True, None),
        ("  --all     Show all columns", ("--all",), True, None),
        ("  --max-width <N>   Most columns of text", ("--max-width",), False, None),
    ],
)
def test_an_options_purpose_is_read_from_its_help(line, names, switch, kind):
    (option,) = options.options([line])
    assert (option.names, option.switch) == (names, switch)
    assert option.limits == bool(kind)


@pytest.mark.parametrize(
    ("document", "rows", "is_count"),
    [
        ({"count": 35, "where": [{"key": "k"}]}, 35, True),
        ({"count": 35, "version": 1, "total_area": 9, "where": [{"key": "k"}]}, 35, True),
        ({"total": 1, "where": [{"key": "k"}, {"key": "l"}]}, 1, True),
        ({"count": 0, "similar": [{"id": 1}]}, 0, True),
        ({"count": 2, "where": [{"key": "k"}], "notes": [{"id": 1}, {"id": 2}]}, 2, False),
        ({"count": 35, "items": [{"id": 1}]}, 1, False),
        ({"total": 35, "notes": [{"id": 1}]}, 1, False),
        ({"count": 35, "paging": {"next_cursor": "b"}, "notes": [{"id": 1}]}, 1, False),
        ({"notes": [{"id": 1}, {"id": 2}]}, 2, False),
    ],
)
def test_a_list_beside_a_count_is_the_rows_only_if_it_fits_the_count(document, rows, is_count):
    found = output.read(json.dumps(document), Rules())
    assert (found.rows, found.is_count) == (rows, is_count)


def test_any_call_and_output_can_be_labelled_and_a_swap_changes_only_its_term():
    rng = random.Random(0)
    pieces = [
        "-n",
        "--a=b",
        "--",
        "x='y z'",
        "+t",
        "a:b",
        "(",
        "'",
        '"',
        "\\",
        "é",
        "",
        " ",
        "1/2/2024",
        "[{",
        "\n",
    ]
    for _ in range(400):
        argv = tuple("".join(rng.choices(pieces, k=rng.randint(1, 2))) for _ in range(rng.randint(0, 4)))
        stdout, stderr = ("".join(rng.choices([*pieces, "t ", "Error: "], k=8)) for _ in "12")
        call = Call(argv=argv, stdout=stdout, stderr=stderr, exit_code=rng.choice([0, 1]))
        assert label_statically([call], None, Rules(queries=("x",)), "t")[0].argv == argv
        for term in filters.terms(argv, Filter(pattern="(?P<field>[a-z])[:=](?P<value>.+)")):
            assert term.swapped(value=term.value, field=term.field) == argv
            assert sum(a != b for a, b in zip(term.swapped(value="?"), argv, strict=True)) == 1
