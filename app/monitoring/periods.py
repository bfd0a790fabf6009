"""Traffic and feedback are kept by periods, which are longer the older they are."""

from typing import NamedTuple

MINUTE = 60
HOUR = 3600
DAY = 86_400


class StoredPeriod(NamedTuple):
    start: int
    span: int


class Tier(NamedTuple):
    """Periods of the `shorter` span are merged into ones of the `longer`, once they are as old as `age`."""

    shorter: int
    longer: int
    age: int

    def due_before(self, now: float) -> int:
        return int((now - self.age) // self.longer * self.longer)


TIERS = (Tier(MINUTE, 10 * MINUTE, HOUR), Tier(10 * MINUTE, HOUR, 6 * HOUR), Tier(HOUR, DAY, 7 * DAY))


def period_of(moment: float, now: float) -> StoredPeriod:
    span = max([MINUTE, *(tier.longer for tier in TIERS if moment < tier.due_before(now))])
    return StoredPeriod(int(moment // span * span), span)
