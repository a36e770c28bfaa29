"""The bench, where the evaluator runs calls of its own: probes, replays and `classify`."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from tooltrial.candidates.build import Build
from tooltrial.evaluator import shim
from tooltrial.evaluator.judgements import Judgements
from tooltrial.evaluator.mcp import recorder_for
from tooltrial.evaluator.recorder import Recorder
from tooltrial.model.call import Call
from tooltrial.model.config import Config
from tooltrial.model.errors import TooltrialError
from tooltrial.system import places, snapshots
from tooltrial.system.workspace import Workspace


def fixture(config: Config) -> bytes:
    """The snapshot that every attempt starts from."""
    folder, home = (
        path and (config.folder / path).resolve() for path in (config.tool.fixture, config.tool.home)
    )
    if home and (not home.is_dir() or config.folder.is_relative_to(home)):
        raise TooltrialError(f"{home} is no folder, or holds the study. Give tool.home a folder of its own.")
    try:
        return snapshots.pack(folder, home=home)
    except OSError as error:
        raise TooltrialError(
            f"{error.filename} cannot be read: {error.strerror}. Fix tool.fixture or tool.home."
        ) from None
    except snapshots.TooLarge:
        names, limit = " with ".join(map(str, filter(None, (folder, home)))), snapshots.LIMIT >> 20
        raise TooltrialError(f"The fixture {names} is larger than {limit} MiB, the limit. Trim it.") from None


class Bench:
    """Runs calls on one build, each in a fresh workspace. Nothing here is charged to an agent."""

    def __init__(
        self,
        config: Config,
        build: Build,
        start: bytes = b"",
        stored: Callable[[str], bytes | None] = lambda name: None,
        backend: Mapping[str, str] | None = None,
        data_version: str = "",
    ) -> None:
        """`start` is the fixture's snapshot, and `stored` finds those of recorded calls."""
        self.config, self.build, self.start = config, build, start
        self.backend, self.data_version = backend or {}, data_version
        self.judgements = Judgements()
        self._stored = stored
        self._made: dict[str, bytes] = {}

    def snapshot(self, name: str | None) -> bytes | None:
        """A snapshot that a call names in `before` or `after`."""
        if name is None:
            return None
        return self._made[name] if name in self._made else self._stored(name)

    def read_only(self, argv: Sequence[str]) -> bool:
        return shim.read_only(argv, self.config.tool.read_only, self.config.tool.global_options)

    def run(self, argv: Sequence[str], like: Call | None = None, *, seconds: float = 30) -> Call | None:
        """Make a call as `like` was made: in its folder as it was before it, with its stdin and variables.

        None if that is not safe or not possible. A call that runs out of time has no exit code.
        """
        if self.config.kind != "fixture" and not self.read_only(argv):
            return None
        folder = self.snapshot(like.before) if like else self.start
        like = like or Call(argv=())
        if folder is None or like.stdin is None or like.cwd.startswith(".."):
            return None
        with self.open(folder) as recorder:
            recorder.run(argv, like, seconds)
            calls = recorder.calls()
            self.keep(recorder)
        as_typed = like.model_dump(include={"env", "stdout_piped", "stdout_saved", "stderr_discarded"})
        return calls[0].model_copy(update=as_typed) if calls else None

    def borrowing(self, other: "Bench") -> "Bench":
        """This bench with the other's snapshots. Those that it makes last only as long as it does."""
        bench = copy.copy(self)
        bench._made, bench._stored = {}, other.snapshot
        return bench

    def hold(self, name: str, snapshot: bytes) -> None:
        """Hold on to a snapshot that was made elsewhere."""
        self._made[name] = snapshot

    def keep(self, recorder: Recorder) -> None:
        """Hold on to a recorder's snapshots, so that its calls can be probed."""
        self._made |= recorder.snapshots

    @contextmanager
    def open(self, folder: bytes, *, examiner: bool = False) -> Iterator[Recorder]:
        """A workspace that holds a snapshot, with the build behind the shim. An examiner sees the study."""
        with Workspace(places.sandbox_for(self.config, examiner=examiner)) as space:
            recorder = recorder_for(self.config.tool)(self.config, self.build, space, self.backend)
            recorder.restore(folder)
            yield recorder
