"""Refusals and warnings are written in words meant for the user."""

from dataclasses import dataclass


class Refusal(Exception):
    """Every error that a user is meant to read is one of these. The service adds an HTTP status to some.

    `code` is stable, for programs. `detail` names the cause and the remedy, for people.
    """

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail


@dataclass(frozen=True)
class Notice:
    """A notice is a warning that is returned with a result."""

    code: str
    message: str
    columns: tuple[str, ...] = ()
