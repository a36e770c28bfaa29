import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from studies import study_of

from tooltrial.model.errors import TooltrialError
from tooltrial.transcripts import import_transcripts, reading

SAMPLES = Path(__file__).parent / "transcripts"
FILES = sorted(path.name for path in SAMPLES.iterdir())


def rows(count):
    return "\n".join(f"{number}\tOPEN\tA title" for number in range(count))


def exchange(id, command, output, error=False):
    use = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": error}
    return [
        {"type": "assistant", "message": {"content": [use]}},
        {"type": "user", "message": {"content": [result]}},
    ]


def lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


@pytest.fixture
def load(tmp_path):
    def load(text, tool="gh", rules=None):
        (path := tmp_path / "my rün.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        [record] = import_transcripts([path], tool, rules)
        return record

    return load


def atif(*turns):
    steps = [{"step_id": n, "source": "agent", "message": "", **turn} for n, turn in enumerate(turns, 1)]
    return json.dumps({"agent": {"name": "a", "version": "1"}, "steps": steps})


def atif_call(id, command, name="bash"):
    return {"tool_call_id": id, "function_name": name, "arguments": {"command": command}}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_run(name, load):
    record = load((SAMPLES / name).read_text())
    assert name.startswith(record.format)
    assert record.question == (None if "stream" in name else "How many labels are there?")
    assert record.answer == "There are 30 labels."
    listed, failed = record.calls
    assert (listed.argv, listed.exit_code, len(listed.stdout.split())) == (("label", "list"), 0, 30)
    assert (failed.argv, failed.stderr.strip()) == (("issue", "view", "9"), "no such issue")
    assert (failed.exit_code, failed.label.name) == (None if "claude-1" in name else 1, "A")
    assert (record.unjudged, record.warnings) == ((), ())


@pytest.mark.parametrize("name", FILES)
def test_a_file_saved_on_windows_reads_the_same(name, load):
    text = (SAMPLES / name).read_text()
    assert load("\ufeff" + text.replace("\n", "\r\n") + "\r\n") == load(text)


def test_a_stream_as_one_array_reads_the_same(load):
    text = (SAMPLES / "claude-stream.jsonl").read_text()
    assert load(json.dumps([*map(json.loads, text.splitlines())], indent=2)) == load(text)


def test_a_rollout_with_only_tool_calls_reads_the_same(load):
    text = (SAMPLES / "codex-rollout.jsonl").read_text()
    assert load("\n".join(line for line in text.splitlines() if "CommandExecution" not in line)) == load(text)


def test_parallel_results_join_their_own_calls(load):
    first, second = exchange("1", "gh a", "A"), exchange("2", "gh b", "B")
    record = load(lines([first[0], second[0], second[1], first[1]]))
    assert [(call.argv, call.stdout) for call in record.calls] == [(("a",), "A"), (("b",), "B")]


def test_the_question_is_the_first_thing_the_user_typed(load):
    said = ["<command-name>/clear</command-name>", "<system-reminder>x</system-reminder>\nWhy?", "And?"]
    events = [{"type": "user", "message": {"content": text}} for text in said]
    assert load(lines([events[-1] | {"isMeta": True}, *events])).question == "Why?"


def test_damaged_lines_are_skipped_and_named(load):
    good, deep = lines(exchange("1", "gh a", "é\u2028\ud83d")), "[" * 201 + "0" + "]" * 201
    record = load(f'Warning: no stdin\n{good}\n{{"type": "assistant", "message": {{}}}}\n{deep}\n{good[:40]}')
    assert [call.stdout for call in record.calls] == ["é\u2028\ufffd"]
    assert sorted(warning.split()[1] for warning in record.warnings) == ["1", "5", "6", "7"]
    assert "200 levels" in record.warnings[1]


@pytest.mark.parametrize(
    ("command", "output", "error"),
    [
        ("gh issue list | grep x", "", False),
        ("gh issue list | head -30", rows(30), False),
        ("gh issue list; cat nothing", "Exit code 1\ncat: nothing: No such file", True),
        ("gh issue list | wc -l", "0\nbash: gh: command not found", False),
        ("gh issue list | grep x | wc -l", "30", False),
        ("gh issue list | head -30 | wc -l", "30", False),
        ("gh issue list | sort -u | wc -l", "30", False),
        ("gh issue list | wc -l > n", "", False),
        ("gh issue list | jq '.[] | select(.a) | .b'", rows(30), False),
        ("gh issue list | jq length", "Exit code 5\njq: error (at <stdin>:1): bad", True),
        ("gh issue list 2>/dev/null | wc -l", "0", False),
        ("gh issue list 2>&1 | wc -l", "1", False),
        ("gh issue list 2>&1 | head", "could not find the repository", False),
        ("gh issue list | wc -l; ls | wc -l", "30\n2", False),
        ("for r in a; do gh issue list | wc -l; done", "30", False),
        ("echo A; gh issue list; echo B", "A\nB\nlate error", False),
        ("gh issue list; echo x", "x\nx", False),
        ("gh issue list", "The user doesn't want to proceed with this tool use.", True),
        (
            "gh issue list",
            f"Output too large (45KB). Full output saved to: /f\n\nPreview:\n{rows(30)}",
            False,
        ),
        ("gh issue list", f"<persisted-output>\n{rows(29)}\n</persisted-output>", False),
        ("gh issue list", f"{rows(15)}\n[... omitted 9 of 38 lines ...]\n{rows(14)}", False),
        ("gh issue list > issues", "", False),
        ("gh issue list 2>/dev/null", "Exit code 1", True),
        ("cd nowhere && gh issue list", "Exit code 1\n/bin/bash: line 1: cd: nowhere: No such file", True),
        ("gh issue list", "Exit code 127\n(eval):1: command not found: gh", True),
        ("gh issue list", "This command requires approval", True),
        ("gh issue list", "Exit code 143\nCommand timed out after 2s", True),
        ("gh issue list", "Command running in background with ID: b1", False),
    ],
)
def test_output_that_is_not_the_calls_own_is_not_blamed_on_it(command, output, error, load):
    record = load(lines(exchange("1", command, output, error)))
    [call] = record.calls
    assert (call.argv, record.unjudged) == (("issue", "list"), (0,))
    assert call.exit_code is None or call.cut
    assert (call.label.name, call.label.suspected) == ("clean", False)
    assert call.label.evidence.startswith("Not judged")


@pytest.mark.parametrize(
    ("command", "labels"),
    [
        ("gh label list | wc -l", "c-truncated"),
        ("cd . && gh label list 2>&1 | wc -l | tr -d ' '", "c-truncated"),
        ("gh label list |& cut -f1 | sort | head -50", "c-truncated"),
        ("bash -c 'gh label list | cat' | grep -c .", "c-truncated"),
        ("gh label list --json name | jq length", "c-truncated"),
        ("gh label list --json name | jq -r '.[].name'", "c-truncated"),
        ("gh label list --json name | jq '.[] | {name}'", "c-truncated"),
        ("gh label list | head -5", "clean"),
        ("gh label list -L 100 | wc -l", "clean"),
        ("gh issue list | wc -l", "c-unknown"),
        ("gh issue list 2>&1 | head -20", "c-unknown"),
        ("gh bad 2>&1 | head -20", "A"),
        ("gh bad | wc -l", "A"),
        ("gh bad | grep x", "A"),
        ("gh bad || true", "A"),
        ("gh view || echo 'It failed'", "A"),
        ("gh label list || echo 'It failed'", "c-truncated"),
        ('gh view; echo "exit: $?"', "A"),
        ("gh view && echo done", "A"),
        (
            "echo '== A ==' && gh label list | wc -l && echo && echo '== B ==' && gh view 2>&1",
            "c-truncated A",
        ),
        ("gh label list; echo ---; ls /; echo ---; gh bad", "c-truncated A"),
        (
            "echo A && gh label list 2>&1 | head -99 && echo -e '\\nB' && gh label list -L 99",
            "c-truncated clean",
        ),
    ],
)
def test_what_a_real_shell_prints_is_judged(command, labels, load, tmp_path):
    if "jq" in command and not shutil.which("jq"):
        pytest.skip("jq is not installed.")
    (tmp_path / "gh").write_text(GH)
    (tmp_path / "gh").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    ran = subprocess.run(["bash", "-c", f"exec 2>&1; {command}"], env=env, capture_output=True, text=True)
    output = f"Exit code {ran.returncode}\n" * bool(ran.returncode) + ran.stdout.rstrip()
    record = load(lines(exchange("1", command, output, bool(ran.returncode))))
    assert ([call.label.name for call in record.calls], record.unjudged) == (labels.split(), ())


GH = """#!/bin/sh
case "$*" in
  *--json*) printf '[%s]' "$(seq -s, -f '{"name": "l%g"}' 30)";;
  *-L*) seq -f 'l%g' 45;;
  label*) seq -f 'l%g' 30;;
  bad) echo 'unknown command "bad"' >&2; exit 1;;
  view) echo 'no such issue' >&2; exit 1;;
esac"""


def test_a_table_beside_a_failing_exit_code_is_stdout(load):
    [call] = load(lines(exchange("1", "gh pr checks 7", f"Exit code 1\n{rows(2)}", True))).calls
    assert (call.stdout, call.stderr, call.label.name) == (rows(2), "", "clean")


def test_a_preview_tells_the_size_of_a_flood(load):
    preview = "<persisted-output>\nOutput too large (3MB). Full output saved to: /f\n\nPreview (first 2KB):\n"
    [call] = load(lines(exchange("1", "gh a", f"{preview}{rows(2)}\n...\n</persisted-output>"))).calls
    assert (call.stdout, call.cut, call.label.name) == (rows(2), True, "D")


def test_an_error_with_no_exit_code_is_a_failure_only_where_none_has_one(load):
    events = exchange("1", "gh a", "Denied by a rule.", True)
    assert load(lines(events)).calls[0].label.name == "A"
    assert load(lines(events + exchange("2", "gh b", "Exit code 1\nno", True))).unjudged == (0,)


def test_the_result_counts_what_was_not_checked(tmp_path, cli):
    events = exchange("1", "gh label list", rows(30)) + exchange("2", "gh a | grep x", "x")
    (tmp_path / "run.jsonl").write_text(lines(events))
    (tmp_path / "other.json").write_text('{"messages": []}')
    result = cli(tmp_path, "import", ".", "--tool", "gh")["result"]
    assert [result[key] for key in ("calls", "unjudged", "unchecked", "unchecked_share")] == [2, 1, 1, 0.5]
    shown = " ".join(cli(tmp_path, "import", ".", "--tool", "gh", "--format", "text").split())
    assert "50% of the calls are unchecked" in shown and "Skipped: other.json" in shown


def test_a_suites_calls_start_with_their_program(tmp_path):
    (tmp_path / "run.jsonl").write_text(lines(exchange("1", "cutter -c a f | looker", "x")))
    [record] = import_transcripts([tmp_path], "kit", programs=["cutter", "looker"])
    assert [call.argv for call in record.calls] == [("cutter", "-c", "a", "f"), ("looker",)]


def test_nothing_is_run(load, tmp_path):
    load(lines(exchange("1", f'touch {tmp_path}/a "$(touch {tmp_path}/b)"', "")), tool="touch")
    assert [path.name for path in tmp_path.iterdir()] == ["my rün.txt"]


def test_atif_commands_come_from_shell_tools_and_keystrokes(load):
    results = [
        {
            "source_call_id": "2",
            "content": [{"type": "text", "text": "no\n[Command finished with exit code 4]"}],
        },
        {"source_call_id": "1", "content": "yes", "extra": {"exit_code": "0"}},
    ]
    calls = [
        atif_call("1", ["bash", "-lc", "gh a"]),
        atif_call("2", "gh b"),
        atif_call("3", "gh c", "editor"),
    ]
    record = load(
        atif(
            {"tool_calls": calls, "observation": {"results": results}},
            {"tool_calls": calls, "is_copied_context": True},
            {"message": json.dumps({"commands": [{"keystrokes": "gh d\n"}]})},
        )
    )
    seen = [(*call.argv, call.exit_code, call.stdout + call.stderr) for call in record.calls]
    assert seen == [("a", 0, "yes"), ("b", 4, "no"), ("d", None, "")]
    assert record.unjudged == (2,)


def test_a_record_without_output_is_not_taken_for_an_empty_result(load):
    call = {"argv": ["gh", "issue", "list"], "exit_code": 0}
    record = load(json.dumps({"schema": "agenteval/2", "calls": [call]}))
    assert (record.calls[0].argv, record.calls[0].label.name, record.unjudged) == (
        ("issue", "list"),
        "clean",
        (0,),
    )


def test_a_folder_means_its_transcripts(tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "runs/é 1")
    (tmp_path / "runs/index.json").write_text('{"runs": 7}')
    (tmp_path / "runs/notes.md").write_text("Notes")
    (tmp_path / "runs/broken.json").write_text('{"agent": {}, "steps": [')
    (tmp_path / "runs/old.zip").write_bytes(b"PK\x03\x04\xff")
    paths, skipped = [tmp_path / "runs", tmp_path / "runs/é 1/atif.json"], []
    broken, *rest = import_transcripts(paths, "gh", skipped=skipped.append)
    for why, said in zip(
        skipped, ["index.json is not a", "notes.md is not named", "a zip archive"], strict=True
    ):
        assert said in why
    assert [Path(record.source).name for record in rest] == FILES
    assert broken.format is None
    assert "broken.json, line 1 column 24: it is not valid JSON" in broken.warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ('{"a": 1}', "is not a transcript"),
        ('{"a": 1}\n{"a": 2}', "is not a transcript"),
        ("id,question\n1,Why?", "line 1 column 1: it is not valid JSON"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04\xff", "unsupported format: it is a zip archive"),
        (b"\x1f\x8b\x08", "compressed with gzip"),
        ("[" * 100_000, "more than 200 levels"),
        (lines(exchange("1", "gh", "")) + "x\n" * 101, "more than 100 damaged lines"),
        (atif({"source": "Agent"}), "`steps.0.source`"),
        (
            '{"schema": "agenteval/2", "calls": [{"argv": [], "exit_code": 0, "duration_s": NaN}]}',
            "duration_s",
        ),
    ],
    ids=range(11),
)
def test_a_bad_file_is_named_with_its_cause(text, message, load):
    with pytest.raises(TooltrialError, match=f"my rün.txt.*{message}"):
        load(text)


def test_missing_and_oversized_input_is_refused(tmp_path):
    with pytest.raises(TooltrialError, match="holds no transcript"):
        import_transcripts([tmp_path], "gh")
    with pytest.raises(TooltrialError, match="cannot be read"):
        import_transcripts([tmp_path / "none"], "gh")
    with pytest.raises(TooltrialError, match="one word"):
        import_transcripts([SAMPLES], "")
    with (tmp_path / "big").open("w") as file:
        file.truncate(reading.LIMIT + 1)
    with pytest.raises(TooltrialError, match="larger than 128 MiB"):
        import_transcripts([tmp_path / "big"], "gh")


def test_a_command_past_a_limit_costs_only_itself(load):
    record = load(lines(exchange("1", "eval " * 9 + "gh a", "") + exchange("2", "gh b", "B")))
    assert [call.argv for call in record.calls] == [("b",)]
    assert record.warnings == ("Shell command 1 was skipped: it nests more than 8 shells, the limit.",)


@pytest.mark.parametrize("name", FILES)
def test_what_only_a_probe_could_settle_is_suspected(name, cli):
    (attempt,) = cli(SAMPLES, "import", name, "--tool", "gh")["result"]["attempts"]
    assert [(call["label"], call["suspected"]) for call in attempt["calls"]] == [
        ("c-truncated", True),
        ("A", False),
    ]


@pytest.mark.parametrize(
    ("argv", "stdout", "label"),
    [
        ("issue list --json number --jq length", "30\n", "c-truncated"),
        ("-R a/b pr list -L 100", "row\n" * 100, "c-truncated"),
        ("run list", "row\n" * 20, "c-truncated"),
        ("issue list", "row\n" * 29, "clean"),
        ("release list --limit 3", "row\n" * 3, "clean"),
        ("issue view 1", "line\n" * 30, "clean"),
        ("issue list --label bgu", "", "c-unknown"),
        ("api repos/a/b/labels --jq length", "30", "c-truncated"),
        ("api repos/a/b/labels?per_page=100", json.dumps([1] * 100), "c-truncated"),
        ("api repos/a/b/labels?per_page=100", json.dumps([1] * 30), "clean"),
        ("api repos/a/b/labels?per_page=5", json.dumps([1] * 5), "clean"),
        ("api --paginate repos/a/b/labels", json.dumps([1] * 30), "clean"),
    ],
    ids=range(12),
)
def test_the_gh_preset(argv, stdout, label, load):
    record = json.loads((SAMPLES / "record-v2.json").read_text())
    record["calls"] = [{"argv": argv.split(), "exit_code": 0, "stdout_head": stdout, "stderr_head": ""}]
    assert load(json.dumps(record)).calls[0].label.name == label


@pytest.mark.parametrize(("total", "label"), [(45, "c-truncated"), (30, "clean")])
def test_a_study_settles_a_full_page_by_asking_for_all(total, label, tmp_path):
    script = f'case "$*" in *--paginate*) n={total};; *) n=30;; esac; seq -f "row %g" $n'
    study = study_of(tmp_path, script, rest="[[labels.paging]]\ndefault = 30\nunless = '--paginate'")
    found = study.classify(["api"]).call.label
    assert (found.name, found.suspected, found.checked) == (label, False, True)


WRAPPERS = {
    "tags": lambda code, text: f"<returncode>{code}</returncode>\n<output>\n{text}\n</output>",
    "json": lambda code, text: json.dumps({"returncode": code, "output": text}, indent=2),
    "streams": lambda code, text: json.dumps({"stdout": "", "stderr": text, "exitCode": code}),
    "metadata": lambda code, text: json.dumps({"output": text, "metadata": {"exit_code": code}}),
    "header": lambda code, text: f"Exit code: {code}\nWall time: 0.1 seconds\nOutput:\n{text}",
    "footer": lambda code, text: f"{text}\n[Command finished with exit code {code}]",
}
RAN = [
    ("gh issue list --colour red", 1, "unknown flag: --colour"),
    ("gh issue list", 0, rows(30)),
    ("gh issue list --limit 100", 0, rows(41) + " with </output> in it"),
    ("gh issue list --label none", 0, ""),
]


def wrapped_run(result):
    turns = [
        {"tool_calls": [atif_call("1", command)], "observation": {"results": [result(code, text)]}}
        for command, code, text in RAN
    ]
    return atif(*turns)


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapper_is_read_as_its_exit_code_and_output(wrap, load):
    plain = load(wrapped_run(lambda code, text: {"content": text, "extra": {"exit_code": code}}))
    assert [call.label.name for call in plain.calls[:2]] == ["A", "c-truncated"]
    assert load(wrapped_run(lambda code, text: {"content": wrap(code, text)})) == plain


@pytest.mark.parametrize(
    "wrap",
    ["Status {code}\n-----\n{text}\n-----", '{{"rc": {code}, "text": "..."}}', "<rc>{code}</rc>\n\n\n{text}"],
)
def test_a_call_in_an_unknown_wrapper_is_never_called_clean(wrap, load):
    record = load(wrapped_run(lambda code, text: {"content": wrap.format(code=code, text=text)}))
    assert all(n in record.unjudged or call.label.name != "clean" for n, call in enumerate(record.calls))
    assert "no exit code" in record.calls[0].label.evidence


def test_a_wrapper_that_left_out_the_middle_is_not_judged(load):
    parts = {"returncode": 0, "output_head": rows(9), "output_tail": rows(9), "elided_chars": 70}
    assert 2 in load(wrapped_run(lambda *_: {"content": json.dumps(parts)})).unjudged


def mcp_events(kind, arguments, text, failed):
    """As the real programs write them."""
    content = [{"type": "text", "text": text}]
    asked = {"server": "depot", "tool": "list_parcels", "arguments": arguments}
    done = {
        "id": text,
        **asked,
        "result": {"content": content},
        "status": "failed" if failed else "completed",
    }
    if kind == "claude":
        events = exchange(text, "", content, failed)
        events[0]["message"]["content"][0] |= {"name": "mcp__depot__list_parcels", "input": arguments}
        return events
    if kind == "stream":
        return [{"type": "item.completed", "item": {"type": "mcp_tool_call", **done, "error": None}}]
    result = {"Ok": {"content": content, "isError": failed}}
    payload = {
        "rollout": {"type": "item_completed", "item": {"type": "McpToolCall", **done}},
        "old rollout": {"type": "mcp_tool_call_end", "call_id": text, "invocation": asked, "result": result},
    }
    return [{"type": "event_msg", "payload": payload[kind]}]


@pytest.mark.parametrize("kind", ["claude", "stream", "rollout", "old rollout"])
def test_mcp_calls_are_found_by_their_server(kind, load):
    awkward = {"state": 'it\'s $HOME; `gh x` "é"\n\\ !'}
    events = mcp_events(kind, awkward, "invalid arguments", True) + mcp_events(kind, {}, rows(3), False)
    failed, listed = (record := load(lines(events), "depot")).calls
    assert (failed.argv[0], json.loads(failed.argv[1]), failed.label.name) == ("list_parcels", awkward, "A")
    assert (listed.argv[1], listed.stdout, listed.label.name, record.unjudged) == ("{}", rows(3), "clean", ())
    assert not load(lines(events), "gh").calls


def test_an_mcp_call_that_was_denied_is_not_judged(load):
    events = mcp_events("claude", {}, "Permission to use mcp__depot__list_parcels has been denied", True)
    assert load(lines(events), "depot").unjudged == (0,)
