"""Playing back what a real model said. Its commands run again, on the real tool."""

import json
from pathlib import Path

from tooltrial.standins.scripted_model import Reply


def recorded(*names):
    """A script that gives the recorded conversations in turn."""
    files = (Path(__file__).parent / f"recorded/{name}.json" for name in names)
    left = [each for file in files for each in json.loads(file.read_text())["conversations"]]
    current = []

    def script(request):
        if not request.step:
            current[:] = left.pop(0)
        return Reply(**current[request.step])

    return script
