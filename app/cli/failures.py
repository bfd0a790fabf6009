"""How a command ends badly: one line for people, and an exit code for scripts."""

from enum import IntEnum

from typer.exceptions import TyperException


class Exit(IntEnum):
    REFUSED = 1
    USAGE = 2
    UNAVAILABLE = 3
    NOT_ALLOWED = 4
    CONFLICT = 5
    SOME_ROWS = 6

    @classmethod
    def of_status(cls, status: int) -> "Exit":
        known = {401: cls.NOT_ALLOWED, 403: cls.NOT_ALLOWED, 409: cls.CONFLICT, 412: cls.CONFLICT}
        return cls.UNAVAILABLE if status >= 500 or status == 429 else known.get(status, cls.REFUSED)


class Failure(Exception):
    def __init__(self, exit: Exit, message: str, code: str | None = None) -> None:
        """`code` is the service's, where it was the service that refused."""
        super().__init__(message)
        self.exit, self.code = exit, code


def as_failure(error: Exception) -> Failure | None:
    """None for an error that is linserve's own fault, which deserves its traceback."""
    match error:
        case Failure():
            return error
        case TyperException():
            return Failure(Exit.USAGE, f"{error.format_message()} See --help.")
        case OSError():
            return Failure(
                Exit.REFUSED, f"{error.filename}: {error.strerror}" if error.filename else str(error)
            )

    from pydantic import ValidationError

    from app.core.errors import Problem

    match error:
        case Problem():
            return Failure(Exit.REFUSED, error.detail)
        case ValidationError(title="Settings"):
            faults = (f"LINSERVE_{str(each['loc'][0]).upper()}: {each['msg']}." for each in error.errors())
            return Failure(Exit.USAGE, " ".join(faults))
    return None
