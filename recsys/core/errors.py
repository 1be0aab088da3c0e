"""The errors that a user can cause."""


class RecsysError(Exception):
    """Something a user can mend. The message names the cause and the mend."""


class Cancelled(RecsysError):
    """Raised by a progress callback to stop the work that called it."""

    def __init__(self, message: str = "Stopped.") -> None:
        super().__init__(message)
