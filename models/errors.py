"""How the maths says no, or urges care, in words meant for the user."""

from dataclasses import dataclass


class Refusal(Exception):
    """What was asked cannot be done with this data. The message names the cause and the remedy."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message


@dataclass(frozen=True)
class Notice:
    """A warning that travels with a result."""

    code: str
    message: str
    columns: tuple[str, ...] = ()
