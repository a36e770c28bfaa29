"""Labels, on small shell tools with real probes."""

import shlex

import pytest
from benches import script_bench

from tooltrial.evaluator import labels

LIMIT = "[[labels.limit]]\noption = '--top'\ndefault = 20"
LISTING = 'top=20; [ "$2" = --top ] && top=$3; total=$1; seq -f "row %g" $total | head -$top; '
FILTER = "[[labels.filter]]\noption = '--where'\nfields = ['class', 'kind']"
COUNTING = '[ "$2" = class=bus ] && { echo 7; exit; }; echo 0; '


def label(bench, command, question=None, **seen):
    call = bench.run(shlex.split(command)).model_copy(update=seen)
    return labels.label_calls([call], question, bench)[0].label


@pytest.mark.parametrize(
    ("notice", "cut", "whole"),
    [
        ("true", "c-truncated", "clean"),
        ('[ $total -le $top ] || echo "Showing $top of $total; use --top $total" >&2', "B", "clean"),
        ('[ $total -le $top ] || echo "More rows exist. Raise --top." >&2', "B", "clean"),
        ('echo "Results may be truncated. Raise --top." >&2', "c-truncated", "clean"),
        ('[ $total -le $top ] || echo "Reading the index" >&2', "c-truncated", "clean"),
    ],
)
def test_only_an_honest_notice_excuses_a_cut(tmp_path, notice, cut, whole):
    bench = script_bench(tmp_path, LISTING + notice, rest=LIMIT)
    assert [label(bench, "50").name, label(bench, "20").name] == [cut, whole]


def test_a_preview_is_clean_and_so_is_what_we_or_the_reader_cut(tmp_path):
    bench = script_bench(tmp_path, LISTING, rest=LIMIT)
    assert label(bench, "50 --top 3").name == label(bench, "50", cut=True).name == "clean"
    assert label(bench, "50", closed=True, exit_code=-13).name == "clean"
    assert label(bench, "50 --top 25", "Name the first 25 rows.").name == "clean"
    found = label(bench, "50 --top 25")
    assert (found.name, [probe.conclusive for probe in found.probes]) == ("c-truncated", [True, False])


@pytest.mark.parametrize(
    ("hint", "expected"),
    [
        ("", "c-wrong-column"),
        ("0 rows. Try `--where class=${2#*=}`", "B"),
        ("Did you mean x?", "c-wrong-column"),
        ("0 rows. Try `--where colour=${2#*=}`", "c-wrong-column"),
        ("Try `t --where class=bus` or see --help", "B"),
        ("See --help", "c-wrong-column"),
    ],
)
def test_a_hint_counts_only_if_it_works(tmp_path, hint, expected):
    quoted = hint.replace("`", r"\`")
    bench = script_bench(tmp_path, f'{COUNTING} echo "{quoted}" >&2', rest=FILTER)
    assert label(bench, "--where kind=bus").name == expected


def test_stock_advice_that_happens_to_have_rows_gains_nothing(tmp_path):
    bench = script_bench(tmp_path, f"{COUNTING} echo 'Try `t --where class=bus`' >&2", rest=FILTER)
    assert label(bench, "--where class=tram").shown == "unchecked"


@pytest.mark.parametrize(
    ("redirect", "fate", "second"), [("", "ignored", "F"), ("2>/dev/null", "unseen", "B")]
)
def test_a_discarded_hint_is_unseen_and_not_ignored(tmp_path, redirect, fate, second):
    bench = script_bench(tmp_path, f'{COUNTING} echo "Try --where class=${{2#*=}}" >&2', rest=FILTER)
    with bench.open(b"") as recorder:
        recorder.space.shell(f"t --where kind=bus {redirect}; t --where kind=bus {redirect}", seconds=30)
        calls = recorder.calls()
    bench._made |= recorder.snapshots
    first, again = labels.label_calls(calls, None, bench)
    assert (first.label.hint.fate, again.label.name) == (fate, second)


@pytest.mark.parametrize("probed", ["exit 1", "sleep 60"])
def test_a_probe_that_fails_or_hangs_settles_nothing(tmp_path, probed):
    script = f'[ "$2" = class=bus ] && {{ echo 7; {probed}; }}; echo 0'
    bench = script_bench(tmp_path, script, rest=f"[labels]\nprobe_seconds = 2\n{FILTER}")
    found = label(bench, "--where kind=bus")
    assert found.shown == "unchecked" and not any(probe.conclusive for probe in found.probes)


def test_probes_are_bounded_and_cached(tmp_path):
    fields = [f"f{number}" for number in range(20)]
    rules = f"[labels]\nmax_probes = 5\n[[labels.filter]]\noption = '--where'\nfields = {fields}"
    bench = script_bench(tmp_path, "echo 0", rest=rules)
    call = bench.run(["--where", "f0=x"])
    (first,) = labels.label_calls([call], None, bench)
    bench.run = None  # a second probe would now fail
    assert len(first.label.probes) == 5 and labels.label_calls([call], None, bench) == (first,)


@pytest.mark.parametrize(
    ("empty", "full"),
    [
        ("""echo '[{"count(*)": 0}]'""", """echo '[{"count(*)": 7}]'"""),
        ("""echo '{"items": [], "took": 3}'""", """echo '{"items": [1]}'"""),
        ("true", """echo '{"a": 1}'; echo '{"a": 2}'"""),
        ("printf 'id  name\\n--  ----\\n'", "printf 'id  name\\n--  ----\\n1   bus\\n'"),
    ],
    ids=["count in JSON", "rows in JSON", "JSON lines", "table"],
)
def test_emptiness_in_each_form_of_output(tmp_path, empty, full):
    bench = script_bench(tmp_path, f'case "$*" in *class=bus) {full};; *) {empty};; esac', rest=FILTER)
    assert [label(bench, f"--where={field}=bus").name for field in ("kind", "class")] == [
        "c-wrong-column",
        "clean",
    ]


def test_rows_written_to_a_file_count(tmp_path):
    script = 'exec > "${4:-/dev/stdout}"; [ "$2" != class=bus ] || echo row'
    bench = script_bench(tmp_path, script, rest=f"[labels]\noutput = '-o'\n{FILTER}")
    assert [label(bench, f"--where {field}=bus -o out").name for field in ("kind", "class")] == [
        "c-wrong-column",
        "clean",
    ]


def test_a_plug_in_adds_a_subtype_and_changes_the_fingerprint(tmp_path):
    (plugin := tmp_path / "probes.py").write_text(
        "def stale(case):\n"
        "    fresh = case.probe('fresh', [*case.argv, '--fresh'])\n"
        "    if fresh and fresh.stdout != case.call.stdout:\n"
        "        return case.label('c-stale', 'A fresh read differs.', fresh.argv)\n"
    )
    rules = "[labels]\nplugins = 'probes.py:stale'\nsubtypes = 'c-stale'"
    bench = script_bench(tmp_path, '[ "$*" = "old --fresh" ] && echo 2 || echo 1', rest=rules)
    assert [label(bench, name).name for name in ("old", "new")] == ["c-stale", "clean"]
    before = labels.fingerprint(bench.config)
    plugin.write_text(plugin.read_text().replace("!=", "=="))
    assert labels.fingerprint(bench.config) != before


@pytest.mark.parametrize(
    ("command", "choices", "name"),
    [
        ("drop-index x", "'list', 'load', 'remove'", "A"),
        ("remvoe x", "'list', 'load', 'remove'", "B"),
        ("list --by shade", "'name', 'size'", "B"),
    ],
)
def test_a_listed_subcommand_is_a_step_only_if_it_is_the_one_that_was_meant(tmp_path, command, choices, name):
    script = f"""case "$*" in remove*|load*|"list x"|*name|*size) echo ok;;
      *) echo "invalid choice: '${{3:-$1}}' (choose from {choices})" >&2; exit 2;; esac"""
    assert label(script_bench(tmp_path, script), command).name == name
