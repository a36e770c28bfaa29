"""Writing rows and attempts in other programs' formats, one at a time."""

import csv
import json
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any, TextIO

from tooltrial.model.attempt import Attempt
from tooltrial.model.call import Call
from tooltrial.model.label import CLEAN, class_of
from tooltrial.model.sharing import Row
from tooltrial.model.version import VERSION
from tooltrial.reports.rows import Stored
from tooltrial.reports.text import plain
from tooltrial.reports.traces import turns

Json = dict[str, Any]
HEAD = 2000
"""Characters of a stream that record-v2 keeps."""
# A spreadsheet set to another separator starts a new cell at a semicolon, a tab or a line break.
_FORMULA = re.compile(r"(^|[;\t\n])(?=[\s\"]*[=+\-@＝＋－＠])")


def write_csv(rows: Iterable[Row], columns: Sequence[str], file: TextIO) -> int:
    writer = csv.DictWriter(file, columns)
    writer.writeheader()
    written = 0
    for row in rows:
        writer.writerow(
            {k: _FORMULA.sub(r"\1'", plain(v)) if isinstance(v, str) else v for k, v in row.items()}
        )
        written += 1
    return written


def write_jsonl(rows: Iterable[Row], file: TextIO) -> int:
    return sum(bool(file.write(f"{json.dumps(row)}\n")) for row in rows)


def records(stored: Iterable[Stored]) -> Iterator[tuple[PurePosixPath, Json]]:
    """record-v2. Each purpose, agent and commit has a folder, laid out as one of the paper's runs."""
    repeats = Counter[tuple[str, str]]()
    for each in stored:
        attempt = each.attempt
        run = re.sub(r"[^\w.@-]", "_", f"{each.entry.purpose}-{attempt.agent}-{attempt.commit[:8]}")
        repeats[run, attempt.question] += 1
        repeat = repeats[run, attempt.question]
        yield PurePosixPath(run, f"{attempt.question}__r{repeat}", "record-v2.json"), _record(each, repeat)


def _record(stored: Stored, repeat: int) -> Json:
    attempt, transcript = stored.attempt, stored.attempt.transcript
    return {
        "schema": "agenteval/2",
        "question_id": attempt.question,
        "repeat": repeat,
        "question": stored.question,
        "calls": [_recorded(call) for call in attempt.calls],
        "agent_side": [
            {"kind": "ignored_hint", "call": number, "evidence": call.label.evidence}
            for number, call in enumerate(attempt.calls)
            if call.label.name == "F"
        ],
        "tools_used": {"Bash": len(transcript.steps)},
        "botmap_calls": len(attempt.calls),  # the format's name for it, whatever the tool
        "answer": {"text": attempt.answer, "verified": attempt.summary.grade == "right"},
        "attempt": None,
        "completed": attempt.complete,
        "total_tokens": transcript.usage.total,
        "duration_ms": round(attempt.seconds * 1000),
        "cost_usd": transcript.cost,
        "tooltrial": _about(stored),
    }


def _recorded(call: Call) -> Json:
    name, kind = call.label.name, class_of(call.label.name)
    empty = name in ("c-wrong-column", "c-wrong-type", "c-vocabulary", "c-unknown") or not call.stdout.strip()
    worked = "degenerate" if kind in ("C", "D") else "ok"
    return {
        "argv": call.argv,
        "exit_code": call.exit_code,
        "stdout_head": call.stdout[:HEAD],
        "stderr_head": call.stderr[:HEAD],
        "duration_s": call.seconds,
        "outcome": "error" if call.exit_code != 0 else "empty" if empty and name != CLEAN else worked,
        "blame": {"E": "environment", "F": "agent"}.get(kind, "tool"),
        "recovery": {"A": "unguided", "B": "guided", "C": "unguided"}.get(kind, "n/a"),
        "class": None if name == CLEAN else kind,
        "subtype": name if kind == "C" else None,
        "evidence": call.label.evidence,
        "probes": [
            {"kind": p.kind, "ran": shlex.join(p.argv), "result": p.result, "conclusive": p.conclusive}
            for p in call.label.probes
        ],
    }


def trajectories(stored: Iterable[Stored]) -> Iterator[tuple[PurePosixPath, Json]]:
    """ATIF. It rejects keys that it does not know, so exit codes and labels go in `extra`."""
    for each in stored:
        attempt, usage = each.attempt, each.attempt.transcript.usage
        steps = [
            {"source": "user", "message": each.question or ""},
            *_steps(attempt),
            {"source": "agent", "message": attempt.transcript.final},
        ]
        yield (
            PurePosixPath(f"attempt-{attempt.id}.json"),
            {
                "schema_version": "ATIF-v1.8",
                "session_id": f"attempt-{attempt.id}",
                "agent": {
                    "name": attempt.agent,
                    "version": "unknown",
                    "model_name": attempt.transcript.model,
                },
                "steps": [{"step_id": number} | step for number, step in enumerate(steps, 1)],
                "final_metrics": {
                    "total_prompt_tokens": usage.input_tokens,
                    "total_completion_tokens": usage.output_tokens,
                    "total_cached_tokens": usage.cache_read_tokens,
                    "total_cost_usd": attempt.transcript.cost,
                    "total_steps": len(steps),
                },
                "extra": {"tooltrial": _about(each)},
            },
        )


def _steps(attempt: Attempt) -> Iterator[Json]:
    for number, turn in enumerate(turns(attempt), 1):
        step, id_ = turn.step, f"call-{number}"
        calls = [call.model_dump(mode="json", include={"argv", "exit_code", "label"}) for call in turn.calls]
        extra = {"exit_code": step.exit_code, "calls": calls}
        yield {
            "source": "agent",
            "message": step.thought,
            "tool_calls": [
                {"tool_call_id": id_, "function_name": "bash", "arguments": {"command": step.command}}
            ],
            "observation": {"results": [{"source_call_id": id_, "content": step.output, "extra": extra}]},
        }


def _about(stored: Stored) -> Json:
    attempt = stored.attempt
    return attempt.model_dump(include={"id", "question", "commit", "agent", "seed", "sandboxed"}) | {
        "version": VERSION,
        "purpose": stored.entry.purpose,
        "grade": stored.entry.summary.grade,
        "ending": attempt.transcript.ending,
        "given_calls": [call.argv for call in attempt.calls[: attempt.given]],
        "simulated": attempt.transcript.model == "simulated",
    }
