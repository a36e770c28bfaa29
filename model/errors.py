"""The errors that a user can meet. Each message names the cause and the fix."""


class TooltrialError(Exception):
    """Bad input. `code` is the command's exit code, and `kind` goes in the envelope."""

    kind = "user_error"
    code = 1

    def __init__(self, message: str, result: object = None) -> None:
        """`result` is what the command found all the same."""
        super().__init__(message)
        self.result = result


class UsageError(TooltrialError):
    """The command line itself is wrong."""

    kind = "usage_error"
    code = 2


class BuildError(TooltrialError):
    """A commit does not build or start."""

    kind = "build_error"
    code = 3


class Stopped(TooltrialError):
    """A run stopped early for a reason outside the study. `tooltrial resume` finishes it."""

    kind = "stopped"
    code = 4


class OverBudget(Stopped):
    """A model was needed, and the budget is spent. The same command goes on, with a new one."""


class Harm(TooltrialError):
    """A candidate did harm, and the user asked for that to be an error."""

    kind = "harm"
    code = 5
