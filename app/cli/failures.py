"""A command that fails prints one line for people, and exits with a code for scripts."""

from enum import IntEnum

from typer.exceptions import TyperException


class ExitCode(IntEnum):
    REFUSED = 1
    USAGE = 2
    UNAVAILABLE = 3
    NOT_ALLOWED = 4
    CONFLICT = 5
    SOME_ROWS = 6

    @classmethod
    def of_status(cls, status: int) -> "ExitCode":
        known = {401: cls.NOT_ALLOWED, 403: cls.NOT_ALLOWED, 409: cls.CONFLICT, 412: cls.CONFLICT}
        return cls.UNAVAILABLE if status >= 500 or status == 429 else known.get(status, cls.REFUSED)


class Failure(Exception):
    def __init__(self, exit: ExitCode, message: str, code: str | None = None) -> None:
        """If the service refused the request, `code` is the code in its problem document."""
        super().__init__(message)
        self.exit = exit
        self.code = code


def as_failure(error: Exception) -> Failure | None:
    """Returns None for an error that is a bug in linserve, so that its traceback is printed."""
    match error:
        case Failure():
            return error
        case TyperException():
            return Failure(ExitCode.USAGE, f"{error.format_message()} See --help.")
        case OSError():
            return Failure(
                ExitCode.REFUSED, f"{error.filename}: {error.strerror}" if error.filename else str(error)
            )

    # These imports are slow, and only the commands that run the service can raise their errors.
    from pydantic import ValidationError

    from app.core.errors import Problem

    match error:
        case Problem():
            return Failure(ExitCode.REFUSED, error.detail)
        case ValidationError(title="Settings"):
            faults = (f"LINSERVE_{str(each['loc'][0]).upper()}: {each['msg']}." for each in error.errors())
            return Failure(ExitCode.USAGE, " ".join(faults))
    return None
