"""A background process that cannot outlive us, however we end."""

import shlex
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path


class Tethered:
    """In a session of its own, so that Ctrl-C at the terminal spares it until we are done with it."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str], log: Path) -> None:
        # `cat` returns when our end of its pipe closes, which the kernel does even after SIGKILL.
        script = f"exec 3<&0; (cat <&3 >/dev/null; kill -KILL 0) & exec {shlex.join(argv)} </dev/null"
        with log.open("wb") as file:
            self._process = subprocess.Popen(
                ["sh", "-c", script],
                cwd=log.parent,
                env=env,
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def stop(self, seconds: float = 20) -> None:
        """Ask it to end, and then kill whatever is left of its group."""
        self._process.send_signal(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        self._process.communicate()
