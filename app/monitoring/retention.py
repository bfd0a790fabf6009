"""Storage stays bounded: old periods are merged into longer ones, and what has expired is removed."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

from simdjson import Parser
from sqlalchemy import ColumnElement, Row, Table, delete, insert, select, tuple_

from app.core.database import Database, give_way
from app.core.errors import as_problem
from app.core.ids import new_id
from app.core.space import reclaim
from app.core.tables import deployments, feedback, feedback_sums, predictions, totals, traffic, uncounted
from app.monitoring.counts import Counts
from app.monitoring.feedback_sums import add as add_sums
from app.monitoring.feedback_sums import count_some
from app.monitoring.periods import DAY, TIERS, StoredPeriod, Tier
from app.monitoring.tally import COUNTS, Tally, read_sample, thin

log = logging.getLogger(__name__)

_ROWS_A_DELETE = 2000
_LARGE_ROWS_A_DELETE = 20
"""A wide model's tally is a megabyte."""
_TALLIES_A_MERGE = 200
_SAMPLE_OF_A_DAY = 256
"""No preview reads a tally of a whole day, so its sample need only draw a regression's histogram."""
_REST_SECONDS = 5


class Housekeeper:
    """Every server has a housekeeper. Two may meet at the same chore, which is then done once."""

    def __init__(self, database: Database, retention_days: int) -> None:
        self._database = database
        self._retention = retention_days * DAY

    def run(self) -> None:
        while True:
            try:
                for _ in self.chores(time.time()):
                    give_way()
            except Exception as error:
                log.warning("housekeeping will try again", extra={"cause": as_problem(error).code})
            time.sleep(_REST_SECONDS)

    def chores(self, now: float) -> Iterator[None]:
        """The generator pauses after each short transaction."""
        with self._database.read() as connection:
            known = totals.c.deployment_id
            deleted = connection.scalars(select(known).where(known.not_in(select(deployments.c.id)))).all()
        for id in deleted:
            for table in (uncounted, feedback_sums, feedback, predictions, traffic, totals):
                yield from self._remove(table, table.c.deployment_id == id)
        while self._count_labels():
            yield
        for tier in TIERS:
            while self._roll_up(tier.shorter, tier.longer, tier.due_before(now)) | self._roll_up_sums(
                tier, now
            ):
                yield
        oldest = now - self._retention
        yield from self._remove(traffic, (traffic.c.span == DAY) & (traffic.c.first_at < oldest - DAY))
        yield from self._remove(
            feedback_sums, (feedback_sums.c.span == DAY) & (feedback_sums.c.start < int(oldest - DAY))
        )
        yield from self._remove(predictions, predictions.c.predicted_at < oldest)
        yield from self._remove(feedback, feedback.c.received_at < oldest)
        yield from reclaim(self._database)

    def _count_labels(self) -> bool:
        """A migration or a killed request leaves labels uncounted. The result says whether any were."""
        with self._database.read() as connection:
            id = connection.scalar(select(uncounted.c.deployment_id).limit(1))
        if id is not None:
            with self._database.write() as connection:
                count_some(connection, id)
        return id is not None

    def _roll_up_sums(self, tier: Tier, now: float) -> bool:
        """The oldest group of feedback sums is merged. The result says whether there was one."""
        due = feedback_sums.c.span == tier.shorter, feedback_sums.c.start < tier.due_before(now)
        with self._database.read() as connection:
            first = connection.execute(select(*feedback_sums.primary_key).where(*due).limit(1)).first()
        if first:
            period = StoredPeriod(first.start // tier.longer * tier.longer, tier.longer)
            with self._database.write() as connection:
                add_sums(connection, first.deployment_id, first.revision, period)
        return first is not None

    def _roll_up(self, shorter: int, longer: int, before: float) -> bool:
        """The oldest group of tallies is merged. The result says whether there was one."""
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
            rows = connection.execute(group.limit(_TALLIES_A_MERGE)).all() or [first]
        merged = reduce(add, map(_as_tally, rows))
        if longer == DAY:
            merged = replace(merged, sample=thin(merged.sample, _SAMPLE_OF_A_DAY))
        ids = traffic.c.id.in_([row.id for row in rows])
        row = merged.as_row(new_id("t"), longer)
        with self._database.write() as connection:
            if len(connection.execute(select(traffic.c.id).where(ids)).all()) == len(rows):
                connection.execute(delete(traffic).where(ids))
                connection.execute(insert(traffic).values(row))
        return True

    def _remove(self, table: Table, condition: ColumnElement[bool]) -> Iterator[None]:
        some = select(*table.primary_key).where(condition)
        most = _LARGE_ROWS_A_DELETE if table in (traffic, feedback_sums) else _ROWS_A_DELETE
        while True:
            with self._database.read() as connection:
                if connection.execute(some.limit(1)).first() is None:
                    return
            with self._database.write() as connection:
                keys = some.limit(most).correlate(None)
                connection.execute(delete(table).where(tuple_(*table.primary_key).in_(keys)))
            yield


def _as_tally(row: Row[*tuple[Any, ...]]) -> Tally:
    counts = Counts.from_json(Parser(), row.counts)
    sample = read_sample(row.sample, row.sample_width)
    return Tally(row.deployment_id, row.revision, row.first_at, row.last_at, counts, sample)
