"""Errors that say whose fault it was."""


class XappError(Exception):
    """A fault that the command line shows as one message, with no traceback."""


class InputError(XappError):
    """A user's file, option or policy is wrong. The text names the place and the remedy."""


class MessageError(XappError):
    """A peer sent bytes that are malformed, unsupported or past a limit."""


class PlatformError(XappError):
    """A service of the RIC cannot be reached or refused a request."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status of a refusal; None when there was no answer."""
