"""One request's feedback is stored in writes so short that no change waits long for them."""

import time
from collections.abc import Mapping

import orjson

from app.core.database import Database, give_way
from app.monitoring import feedback_sums, outcome_log

_LABELS_A_WRITE = 2000
"""A change of threshold waits only milliseconds for a write of so many."""


def store_feedback(database: Database, deployment_id: str, labels: Mapping[str, object]) -> None:
    """Many labels take several writes, which are safe to repeat.

    Counting waits until all are stored: it goes in order of time, and so rewrites each period's sums once.
    """
    ids = sorted(labels)
    now = time.time()
    counted = 0
    for start in range(0, len(ids), _LABELS_A_WRITE):
        if start:
            give_way()
        texts = {id: orjson.dumps(labels[id]).decode() for id in ids[start : start + _LABELS_A_WRITE]}
        with database.write() as connection:
            outcome_log.add(connection, deployment_id, texts, now)
            if start + _LABELS_A_WRITE >= len(ids):
                counted = feedback_sums.count_some(connection, deployment_id, len(ids))
    # A request counts no more labels than it brought. Any backlog beyond that is the housekeeper's.
    left = len(ids) - counted
    while counted and left:
        give_way()
        with database.write() as connection:
            counted = feedback_sums.count_some(connection, deployment_id, left)
        left -= counted
