"""The counter behind the promise that no request sees state older than the last acknowledged change.

Whatever alters something that workers keep in memory announces it here, in the same transaction.
"""

from typing import Literal, TypeAlias

from sqlalchemy import Connection, func, select

from app.core.database import upsert
from app.core.tables import changes

Topic: TypeAlias = Literal["key", "model", "deployment"]


def subject(topic: Topic, name: str) -> str:
    return f"{topic}:{name}"


def announce(connection: Connection, topic: Topic, name: str) -> None:
    """Writers take turns, so counters rise in the order of their commits."""
    counter = connection.execute(select(func.coalesce(func.max(changes.c.counter), 0) + 1)).scalar_one()
    insert = upsert(connection, changes).values(subject=subject(topic, name), counter=counter)
    connection.execute(insert.on_conflict_do_update(index_elements=["subject"], set_={"counter": counter}))
