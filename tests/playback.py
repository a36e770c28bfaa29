"""Playing back what a real model said. Its commands run again, on the real tool."""

import json
from pathlib import Path

from tooltrial.standins.scripted_model import Reply


def recorded(name):
    """A script that gives the recorded conversations in turn."""
    left = json.loads((Path(__file__).parent / f"recorded/{name}.json").read_text())["conversations"]
    current = []

    def script(request):
        if not request.step:
            current[:] = left.pop(0)
        return Reply(**current[request.step])

    return script
