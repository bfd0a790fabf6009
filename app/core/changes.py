"""The change log, behind the promise that no request sees state older than the last acknowledged change.

Whatever alters something that workers keep in memory announces it here, in the same transaction.
"""

import secrets
from typing import Literal, TypeAlias

from sqlalchemy import Connection, delete, func, insert, select

from app.core.tables import changes

Topic: TypeAlias = Literal["key", "model", "deployment"]

_ENTRIES_KEPT = 1000
"""A worker reads the log each second. One that falls further behind than this drops all that it keeps."""


def subject(topic: Topic, name: str) -> str:
    return f"{topic}:{name}"


def announce(connection: Connection, topic: Topic, name: str) -> None:
    """Appends an entry. Writers take turns, so counters rise in the order of their commits."""
    counter = connection.execute(select(func.max(changes.c.counter))).scalar_one() + 1
    entry = {"counter": counter, "token": secrets.randbits(63), "subject": subject(topic, name)}
    connection.execute(insert(changes), entry)
    connection.execute(delete(changes).where(changes.c.counter <= counter - _ENTRIES_KEPT))
