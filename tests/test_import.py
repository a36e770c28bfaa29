import json
import shutil
from pathlib import Path

import pytest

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
    assert (failed.argv, failed.exit_code, failed.stderr.strip()) == (
        ("issue", "view", "9"),
        1,
        "no such issue",
    )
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
    assert (call.argv, call.exit_code, record.unjudged) == (("issue", "list"), None, (0,))
    assert (call.label.name, call.label.suspected) == ("clean", False)
    assert call.label.evidence.startswith("Not judged")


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
    broken, *rest = import_transcripts([tmp_path / "runs", tmp_path / "runs/é 1/atif.json"], "gh")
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
        ("[" * 100_000, "more than 200 levels"),
        (lines(exchange("1", "gh", "")) + "x\n" * 101, "more than 100 damaged lines"),
        (atif({"source": "Agent"}), "`steps.0.source`"),
        (
            '{"schema": "agenteval/2", "calls": [{"argv": [], "exit_code": 0, "duration_s": NaN}]}',
            "duration_s",
        ),
    ],
    ids=range(9),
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
    ],
    ids=range(7),
)
def test_the_gh_preset(argv, stdout, label, load):
    record = json.loads((SAMPLES / "record-v2.json").read_text())
    record["calls"] = [{"argv": argv.split(), "exit_code": 0, "stdout_head": stdout, "stderr_head": ""}]
    assert load(json.dumps(record)).calls[0].label.name == label
