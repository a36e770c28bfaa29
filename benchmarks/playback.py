"""Play recorded attempts back through real agents on the real botmap, and check that nothing is lost.

    .ci/install-agents
    uv run python benchmarks/playback.py ATTEMPTS.jsonl QUESTIONS.yaml [--categories FILE.csv]

Each line of ATTEMPTS has `question_id`, `answer` and `calls`, each with `argv`, `exit_code`, `stdout_piped`
and `stderr_discarded`. The scripted model asks for each call in turn. It then gives the recorded answer, and
an answer line with the first number in it. The bank's own answers are used only to grade. This checks the
plumbing, and says nothing about any model.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
import time
from pathlib import Path

import yaml

from tooltrial import Study
from tooltrial.model.transcript import Usage
from tooltrial.standins.scripted_model import Reply, ScriptedModel

PROGRAMS = Path(__file__).resolve().parents[1] / ".agents-bin/node_modules/.bin"
MODELS = {"claude": "claude-sonnet-4-5", "dspy": "anthropic/claude-sonnet-4-5", "codex": "gpt-5.5"}


def playing(recorded, questions):
    def script(request):
        text = request.text
        (attempt,) = (recorded[id] for id in recorded if questions[id] in text)
        read = len(text) // 4  # differs for every reply, so that a miscount cannot cancel out
        usage = Usage(input_tokens=read, cache_read_tokens=read // 2, output_tokens=20 + request.step)
        if request.step == len(attempt["calls"]):
            number = re.search(r"\d[\d,]*", attempt["answer"])[0].replace(",", "")
            return Reply(f"{attempt['answer']}\nANSWER: {number}", usage=usage)
        call = attempt["calls"][request.step]
        tail = " 2>/dev/null" * call["stderr_discarded"] + " | cat" * call["stdout_piped"]
        return Reply(command=shlex.join(["botmap", *call["argv"]]) + tail, usage=usage)

    return script


def baseline(folder, kind, recorded, questions, stored):
    """Run one agent's baseline, after `stored` earlier attempts. Gives whether every check held."""
    with ScriptedModel(playing(recorded, questions)) as model:
        table = {"kind": kind, "model": MODELS[kind], "endpoint": model.url}
        if kind != "dspy":
            table["command"] = shlex.quote(str(PROGRAMS / kind))
        with (folder / "tooltrial.toml").open("a") as config:
            config.write(
                f"\n[agents.{kind}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in table.items())
            )
        study, began = Study(folder, agent=kind), time.monotonic()
        result = study.baseline(repeats=1)
    attempts = [study.attempt(stored + 1 + n) for n in range(result.attempts)]
    made = {
        attempt.question: [call.model_dump(mode="json") for call in attempt.calls] for attempt in attempts
    }
    wanted = sum(len(attempt["calls"]) for attempt in recorded.values())
    same = sum(
        all(ours[key] == theirs[key] for key in ("argv", "exit_code", "stdout_piped", "stderr_discarded"))
        for id, attempt in recorded.items()
        for ours, theirs in zip(made.get(id, ()), attempt["calls"], strict=False)
    )
    calls = sum(map(len, made.values()))
    graded = sum(attempt.complete and attempt.grade != "ungraded" for attempt in attempts)
    usage = sum((attempt.transcript.usage for attempt in attempts), Usage())
    print(f"{kind}, against the scripted model: {time.monotonic() - began:.0f} s")
    print(f"  calls    {calls} recorded, {same} of {wanted} with the same arguments, exit code and pipes")
    print(f"  answers  {graded} of {len(recorded)} graded: {result.answers}")
    print(f"  billed   {model.usage}\n  stored   {usage}\n  labels   {result.labels}")
    return calls == same == wanted and graded == len(recorded) and usage == model.usage


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("attempts", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument(
        "--categories", type=Path, help="the vocabulary that the attempts' data was made from"
    )
    parser.add_argument("--agents", nargs="+", choices=MODELS, default=["claude", "dspy"])
    args = parser.parse_args()
    if args.categories:
        os.environ["BOTMAP_CATEGORIES"] = str(args.categories.resolve())
    recorded = {each["question_id"]: each for each in map(json.loads, args.attempts.read_text().splitlines())}
    questions = {each["id"]: each["question"] for each in yaml.safe_load(args.questions.read_text())}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        study = Study.init(Path(scratch, "study"), example="botmap")
        shutil.copyfile(args.questions, study.folder / "questions.yaml")
        held = [
            baseline(study.folder, kind, recorded, questions, study.status().spend.attempts)
            for kind in args.agents
        ]
    sys.exit(0 if all(held) else "A check failed.")


if __name__ == "__main__":
    main()
