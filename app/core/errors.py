"""Every error reaches a client as a `Problem`, which is written as an RFC 9457 problem document."""

import errno
import logging
import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel, ConfigDict
from sqlalchemy import exc
from starlette.requests import ClientDisconnect

from models.errors import Refusal

log = logging.getLogger(__name__)

_RETRY_SOON = {"Retry-After": "1"}
_POSTGRES_DISK_FULL = "53100"


class ProblemDocument(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str


class Problem(Refusal):
    """A problem is a refusal with its HTTP status. Any other refusal is a 422."""

    def __init__(
        self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **extra: Any
    ) -> None:
        super().__init__(code, detail)
        self.args = status, code, detail  # Pickle calls the constructor with these.
        self.status = status
        self.headers = dict(headers or {})
        self.extra = extra

    def document(self) -> dict[str, Any]:
        # A detail may quote a lone surrogate from a request, which no encoder would take.
        detail = self.detail.encode(errors="backslashreplace").decode()
        title = HTTPStatus(self.status).phrase
        head = {"type": "about:blank", "title": title, "status": self.status}
        return head | {"code": self.code, "detail": detail} | self.extra


def invalid(code: str, detail: str) -> Problem:
    return Problem(422, code, detail)


def not_found(kind: str, name: str) -> Problem:
    return Problem(404, f"{kind}_not_found", f"There is no {kind} {name!r}.")


def unavailable(code: str, detail: str) -> Problem:
    return Problem(503, code, detail, _RETRY_SOON)


def client_gone() -> Problem:
    return Problem(400, "client_gone", "The client left before its request was carried out.")


def as_problem(error: BaseException) -> Problem:
    """Returns the problem to tell a client of. The text of an unexpected error goes only to the log."""
    match error:
        case Problem():
            return error
        case Refusal():
            return invalid(error.code, error.detail)
        case MemoryError():
            return invalid("memory_limit", "This needs more memory than the machine has.")
        case ClientDisconnect():
            return client_gone()
        case exc.DataError() | UnicodeEncodeError():
            return invalid("unstorable_value", "The request holds a NUL, a lone surrogate or a huge number.")
        case OSError() if _errno(error) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return _disk_full()
        case exc.OperationalError() if _is_disk_full(error.orig):
            return _disk_full()
        case (
            exc.OperationalError()
            | exc.InterfaceError()
            | exc.TimeoutError()
            | exc.DBAPIError(connection_invalidated=True)
        ):
            log.warning("database unavailable", extra={"cause": str(getattr(error, "orig", "pool is busy"))})
            return unavailable("database_unavailable", "The database is locked or out of reach. Try again.")
    log.error("unexpected error", exc_info=error)
    return Problem(500, "internal_error", "linserve failed on its own account. The log has the cause.")


def _errno(error: OSError) -> int | None:
    """Returns the error's number, which Polars gives only in the text of its message."""
    in_text = re.search(r"\(os error (\d+)\)", str(error))
    return int(in_text[1]) if in_text else error.errno


def _is_disk_full(cause: BaseException | None) -> bool:
    """Returns whether this error of SQLite's or PostgreSQL's driver means that the disk is full."""
    return (
        getattr(cause, "sqlite_errorname", "") == "SQLITE_FULL"
        or getattr(cause, "sqlstate", "") == _POSTGRES_DISK_FULL
    )


def _disk_full() -> Problem:
    return unavailable("disk_full", "The server's disk is full, so nothing was stored. Free some space.")
