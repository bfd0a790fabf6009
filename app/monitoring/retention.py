"""Keeping storage bounded: old tallies are merged into longer ones, and what has expired is removed."""

import random
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

from simdjson import Parser
from sqlalchemy import ColumnElement, Row, Table, delete, insert, select, tuple_

from app.core.database import Database, give_way
from app.core.ids import new_id
from app.core.tables import deployments, feedback, predictions, totals, traffic
from app.monitoring.tally import COUNTS, DAY, HOUR, MINUTE, Tally, read_counts, read_sample, thin

TIERS = ((MINUTE, HOUR // 6, HOUR), (HOUR // 6, HOUR, DAY // 4), (HOUR, DAY, 7 * DAY))
"""Tallies of the first span are merged into ones of the second, once they are as old as the third."""

_ROWS_A_DELETE = 1000
_SAMPLE_OF_A_DAY = 256
_SECONDS_A_STEP = 0.2


class Housekeeper:
    """Every worker has one. They may meet at the same chore, which is then done once."""

    def __init__(self, database: Database, retention_days: int) -> None:
        self._database, self._retention = database, retention_days * DAY
        self._due = 0.0

    def step(self) -> None:
        """Does a little of whatever is due, so that the buffer is never left waiting for long."""
        began = time.monotonic()
        if began < self._due:
            return
        for _ in self.chores(time.time()):
            if time.monotonic() - began > _SECONDS_A_STEP:
                return
            give_way()
        self._due = began + random.uniform(0.5, 1.5) * MINUTE

    def chores(self, now: float) -> Iterator[None]:
        """Pauses after each short transaction."""
        for shorter, longer, age in TIERS:
            while self._roll_up(shorter, longer, (now - age) // longer * longer):
                yield
        oldest = now - self._retention
        yield from self._remove(traffic, (traffic.c.span == DAY) & (traffic.c.first_at < oldest - DAY))
        yield from self._remove(predictions, predictions.c.predicted_at < oldest)
        yield from self._remove(feedback, feedback.c.received_at < oldest)
        with self._database.read() as connection:
            known = totals.c.deployment_id
            deleted = connection.scalars(select(known).where(known.not_in(select(deployments.c.id)))).all()
        for id in deleted:
            for table in (feedback, predictions, traffic, totals):
                yield from self._remove(table, table.c.deployment_id == id)

    def _roll_up(self, shorter: int, longer: int, before: float) -> bool:
        """Merges the oldest group. False if there was none."""
        columns = (COUNTS if column is traffic.c.counts else column for column in traffic.c)
        due = select(*columns).where(traffic.c.span == shorter, traffic.c.first_at < before)
        with self._database.read() as connection:
            first = connection.execute(due.order_by(traffic.c.first_at).limit(1)).first()
            if first is None:
                return False
            group = due.where(
                traffic.c.deployment_id == first.deployment_id,
                traffic.c.revision == first.revision,
                traffic.c.first_at < (first.first_at // longer + 1) * longer,
            )
            rows = connection.execute(group.limit(200)).all() or [first]
        merged = reduce(add, map(_as_tally, rows))
        if longer == DAY:
            merged = replace(merged, sample=thin(merged.sample, _SAMPLE_OF_A_DAY))
        ids = traffic.c.id.in_([row.id for row in rows])
        with self._database.write() as connection:
            if len(connection.execute(select(traffic.c.id).where(ids)).all()) == len(rows):
                connection.execute(delete(traffic).where(ids))
                connection.execute(insert(traffic).values(merged.as_row(new_id("t"), longer)))
        return True

    def _remove(self, table: Table, condition: ColumnElement[bool]) -> Iterator[None]:
        some = select(*table.primary_key).where(condition)
        while True:
            with self._database.read() as connection:
                if connection.execute(some.limit(1)).first() is None:
                    return
            with self._database.write() as connection:
                keys = some.limit(_ROWS_A_DELETE).correlate(None)
                connection.execute(delete(table).where(tuple_(*table.primary_key).in_(keys)))
            yield


def _as_tally(row: Row[*tuple[Any, ...]]) -> Tally:
    counts, sample = read_counts(Parser(), row.counts), read_sample(row.sample, row.sample_width)
    return Tally(row.deployment_id, row.revision, row.first_at, row.last_at, counts, sample)
