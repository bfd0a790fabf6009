"""One request's feedback is stored in writes so short that no change waits long for them."""

import time
from collections.abc import Mapping

import orjson

from app.core.database import Database, give_way
from app.monitoring import feedback_sums, outcome_log

_LABELS_A_WRITE = 2000
_MOST_COUNTING_WRITES = 500
"""A request counts its own labels in fewer. A longer backlog is left to the housekeeper."""


def store_feedback(database: Database, deployment_id: str, labels: Mapping[str, object]) -> None:
    """Many labels take several writes, which are safe to repeat.

    Counting waits until all are stored: it goes in order of time, and so rewrites each period's sums once.
    """
    ids = sorted(labels)
    now = time.time()
    is_behind = False
    for start in range(0, len(ids), _LABELS_A_WRITE):
        if start:
            give_way()
        texts = {id: orjson.dumps(labels[id]).decode() for id in ids[start : start + _LABELS_A_WRITE]}
        with database.write() as connection:
            outcome_log.add(connection, deployment_id, texts, now)
            if start + _LABELS_A_WRITE >= len(ids):
                is_behind = feedback_sums.count_some(connection, deployment_id)
    for _ in range(_MOST_COUNTING_WRITES):
        if not is_behind:
            break
        give_way()
        with database.write() as connection:
            is_behind = feedback_sums.count_some(connection, deployment_id)
