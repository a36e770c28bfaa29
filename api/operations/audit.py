"""Looking at a tool with no study and no model: audits and imported transcripts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from tooltrial.model.audit import Audit
from tooltrial.model.config import CONFIG
from tooltrial.model.imported import Imported, Imports, SeenAttempt, SeenCall
from tooltrial.operations.base import StudyBase
from tooltrial.system.config import load_config


class AuditMethods(StudyBase):
    @staticmethod
    def audit(command: Sequence[str], read_only: Sequence[str] = ()) -> Audit:
        """Check any CLI against the spec and the paper. `read_only` holds calls that are safe to make."""
        from tooltrial.audit import audit

        return Audit(command=tuple(command), checks=audit(command, read_only))

    def import_transcripts(self, paths: Iterable[str | Path], tool: str) -> Imports:
        """Label the tool's calls in transcripts, by this study's rules if it is of that tool."""
        from tooltrial.transcripts import import_transcripts

        config = load_config(self.folder) if (self.folder / CONFIG).exists() else None
        own = config if config and config.tool.name == tool else None
        rules, programs = (own.labels, own.tool.programs) if own else (None, ())
        skipped: list[str] = []
        found = import_transcripts(paths, tool, rules, programs=programs, skipped=skipped.append)
        attempts = tuple(map(_seen, found))
        calls = [call for attempt in attempts for call in attempt.calls]
        unchecked = sum(not call.checked for call in calls)
        return Imports(
            tool=tool,
            attempts=attempts,
            labels=dict(Counter(call.label for call in calls if call.judged).most_common()),
            calls=len(calls),
            unjudged=sum(not call.judged for call in calls),
            unchecked=unchecked,
            unchecked_share=unchecked / max(len(calls), 1),
            skipped=tuple(dict.fromkeys(skipped)),
            reason=None if calls else f"No shell command in these transcripts calls {tool!r}. Check --tool.",
        )


def _seen(imported: Imported) -> SeenAttempt:
    calls = (
        SeenCall(
            argv=call.argv,
            label=call.label.name,
            suspected=call.label.suspected,
            judged=index not in imported.unjudged,
            checked=call.label.checked,
            evidence=call.label.evidence,
            exit_code=call.exit_code,
        )
        for index, call in enumerate(imported.calls)
    )
    return SeenAttempt(calls=tuple(calls), **imported.model_dump(exclude={"calls", "unjudged"}))
