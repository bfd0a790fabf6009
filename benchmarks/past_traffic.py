"""A past for deployments: the rows that days of steady traffic would have left, without the wait."""

import time
from contextlib import closing

from sqlalchemy import insert, select

from app.core.database import Database
from app.core.ids import new_id
from app.core.settings import Settings
from app.core.tables import deployments, traffic
from app.monitoring.periods import DAY, MINUTE, TIERS

WORKERS = 2


def keep_busy(service, names, days):
    """Repeats each deployment's latest tally in every period that housekeeping would have kept."""
    latest = select(traffic).join(deployments, deployments.c.id == traffic.c.deployment_id)
    periods = list(_periods(time.time(), days))
    with closing(Database(Settings(data_dir=service.data_dir))) as database:
        for name in names:
            with database.write() as connection:
                its = latest.where(deployments.c.name == name).order_by(traffic.c.last_at.desc()).limit(1)
                tally = connection.execute(its).one()._asdict()
                connection.execute(insert(traffic), [tally | each | {"id": new_id("t")} for each in periods])


def _periods(now, days):
    end = now // MINUTE * MINUTE
    for span, longer, age in (*TIERS, (DAY, DAY, days * DAY)):
        oldest = max((now - age) // longer * longer, now - days * DAY)
        while end > oldest:
            period = {"span": span, "first_at": end - span, "last_at": end - 1}
            yield from [period] * (WORKERS if span == MINUTE else 1)
            end -= span
