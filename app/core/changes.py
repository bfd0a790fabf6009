"""The change log keeps any request from seeing state that is older than the last acknowledged change.

Code that alters a key, a model or a deployment must call `announce` in the same transaction. Workers read
the log, and drop from their caches whatever it names.
"""

import secrets
from typing import Literal, TypeAlias

from sqlalchemy import Connection, delete, func, insert, select

from app.core.tables import changes

Topic: TypeAlias = Literal["key", "model", "deployment"]

_ENTRIES_KEPT = 1000
"""A worker reads the log each second. A worker that falls further behind than this clears its cache."""


def subject(topic: Topic, name: str) -> str:
    """Returns the name under which the log, and a worker's cache, know one key, model or deployment."""
    return f"{topic}:{name}"


def announce(connection: Connection, topic: Topic, name: str) -> None:
    """Appends an entry. Writers take turns, so counters rise in the order of their commits.

    A restored database reuses counters, so each entry also gets a random token that fits a signed BIGINT.
    """
    counter = connection.execute(select(func.max(changes.c.counter))).scalar_one() + 1
    entry = {"counter": counter, "token": secrets.randbits(63), "subject": subject(topic, name)}
    connection.execute(insert(changes), entry)
    connection.execute(delete(changes).where(changes.c.counter <= counter - _ENTRIES_KEPT))
