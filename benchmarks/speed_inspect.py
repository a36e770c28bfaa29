"""inspect-ai's side of speed.py: SAMPLES CALLS WIDTH. A mock model asks for `echo hi` in a plain shell."""

import sys
import tempfile

import inspect_ai
from inspect_ai import dataset, model, scorer, solver, tool, util

samples, calls, width = map(int, sys.argv[1:])


@tool.tool
def shell():
    async def run(command: str) -> str:
        """Run a shell command.

        Args:
            command: What to run.
        """
        return (await util.sandbox().exec(["bash", "-c", command])).stdout

    return run


def reply(messages, *_):
    results = [message.text.strip() for message in messages if message.role == "tool"]
    if len(results) < calls:
        output = model.ModelOutput.for_tool_call("mock", "shell", {"command": "echo hi"})
    else:
        output = model.ModelOutput.from_content("mock", "done" if set(results) == {"hi"} else "no")
    output.usage = model.ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)  # or it gets a tokenizer
    return output


task = inspect_ai.Task(
    [dataset.Sample(f"Say hi {number}", target="done") for number in range(samples)],
    solver=[solver.use_tools(shell()), solver.generate()],
    scorer=scorer.exact(),
    sandbox="local",
)
with tempfile.TemporaryDirectory() as logs:
    mock = model.get_model("mockllm/model", custom_outputs=reply)
    (log,) = inspect_ai.eval(
        task, mock, log_dir=logs, display="none", max_samples=width, max_connections=width
    )
    assert (log.results.completed_samples, log.results.scores[0].metrics["mean"].value) == (samples, 1), (
        log.error
    )
