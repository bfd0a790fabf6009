"""The periods by which traffic and feedback are kept: the older, the longer."""

from typing import NamedTuple

MINUTE = 60
HOUR = 3600
DAY = 86_400


class Period(NamedTuple):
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


def period_of(moment: float, now: float) -> Period:
    span = max([MINUTE, *(tier.longer for tier in TIERS if moment < tier.due_before(now))])
    return Period(int(moment // span * span), span)
