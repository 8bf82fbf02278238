"""Failures that the gate expects. Each says what went wrong and, in `hint`, what to do about it."""


class GateError(Exception):
    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class UsageError(GateError):
    """Bad arguments, settings or repository state: exit 2."""


class SameModelError(UsageError):
    """Every named reviewer is the model that wrote the change."""


class GitError(GateError):
    """A git command failed."""


class EditError(GateError):
    """An edit does not fit its file, or names a file that may not be edited."""


class ReviewerError(GateError):
    """A model gave no usable answer."""

    # Input tokens, output tokens, cost and cached tokens of a reply that was paid for and then discarded.
    spent: tuple[int, int, float | None, int] = (0, 0, None, 0)
    was_sent = True


class PromptTooLongError(ReviewerError):
    """The prompt does not fit the model's context; a smaller one may."""


class CutOffError(ReviewerError):
    """The reply reached its token limit. A second try gets a higher one, where that is allowed."""


class LimitError(ReviewerError):
    """The run has used up its calls, tokens or time, whichever model would be asked."""


class CannotRunError(GateError):
    """Tests cannot be run here: no sandbox, interpreter or runner."""


class OutOfTimeError(GateError):
    """The run's deadline passed, or the run was stopped, while tests were running."""


class ForbiddenError(CannotRunError):
    """This review may run none of the change's code."""
