"""A worker's thread that empties the buffer: it digests requests in batches, and writes in short turns."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

import numpy as np

from app.core.database import Database, give_way
from app.core.errors import as_problem
from app.core.settings import Settings
from app.monitoring import feedback_sums, prediction_log
from app.monitoring.digest import AnsweredRequest, Digester
from app.monitoring.prediction_log import Parcel
from app.monitoring.store import OpenTallies
from app.monitoring.stream import Buffer, Stream
from app.monitoring.tally import Counts, Origin, Tally

logger = logging.getLogger(__name__)

FLUSH_SECONDS = 1.0


class Recorder:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._buffer = Buffer(settings.traffic_buffer_bytes)
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._stopping = False
        self._unwritten = False
        self._readers: deque[tuple[str, Future[None]]] = deque()
        self._tallies = OpenTallies(database)
        self._parcels: dict[str, deque[tuple[Parcel, int]]] = {}
        """Each deployment's ids that wait to be written, with the buffer's bytes that they hold."""

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Call it once the last request has been answered."""
        self._stopping = True
        self._buffer.wake.set()
        self._thread.join()
        # Another writer may hold the database for a while, and what is not written now is lost.
        while any(_attempt(self.flush) for _ in range(3)) and self._parcels:
            pass

    def stream(self, origin: Origin, digester: Digester) -> Stream:
        return Stream(self._buffer, origin, digester)

    @property
    def has_unwritten(self) -> bool:
        return bool(self._buffer.waiting) or self._unwritten

    async def catch_up(self, deployment_id: str) -> None:
        """Has what this worker answered for the deployment written now, and waits unless that takes long."""
        if self.has_unwritten:
            written = Future[None]()
            written.set_running_or_notify_cancel()  # So that giving up on it does not cancel it.
            self._readers.append((deployment_id, written))
            self._buffer.wake.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.wrap_future(written), FLUSH_SECONDS)

    def flush(self) -> None:
        """What a failure or a flood leaves is written next time."""
        self._unwritten = True
        readers = len(self._readers)
        self._digest_all()
        self._write_parcels()
        self._tallies.write()
        self._unwritten = bool(self._parcels)
        for _ in range(readers):
            deployment_id, written = reader = self._readers.popleft()
            if deployment_id in self._parcels:
                self._readers.append(reader)
            else:
                written.set_result(None)

    def _run(self) -> None:
        while not self._stopping:
            if not self._parcels:
                self._await_flush()
            if not _attempt(self.flush):
                time.sleep(FLUSH_SECONDS / 4)

    def _await_flush(self) -> None:
        """Meanwhile a busy worker's requests are digested, which frees their memory and costs no write."""
        due = time.monotonic() + FLUSH_SECONDS
        while not (self._readers or self._stopping) and (left := due - time.monotonic()) > 0:
            if self._buffer.wake.wait(left):
                self._buffer.wake.clear()
                self._unwritten = True
                _attempt(self._digest_all)
                if self._buffer.used > self._buffer.batch and self._parcels:  # Only writing frees the rest.
                    return

    def _digest_all(self) -> None:
        for _ in range(len(self._buffer.waiting)):
            self._digest(self._buffer.waiting.popleft())

    def _digest(self, stream: Stream) -> None:
        requests, size, counts = stream.take()
        deployment_id = stream.origin.deployment_id
        if counts:
            self._count(stream.origin, time.time(), counts)
        whole = [request for request in requests if request.faults is None]
        sampled = [request for request in requests if request.faults is not None]
        parcels = [
            parcel for batch in (whole, sampled) if batch for parcel in self._digest_batch(stream, batch)
        ]
        for parcel in parcels:
            kept = min(len(parcel.json), size)
            size -= kept
            self._parcels.setdefault(deployment_id, deque()).append((parcel, kept))
        self._buffer.release(deployment_id, size)

    def _digest_batch(self, stream: Stream, requests: list[AnsweredRequest]) -> list[Parcel]:
        origin = stream.origin
        try:
            counts, sample, logged = stream.digester.digest(requests)
        except Exception as error:
            logger.error("traffic could not be digested", exc_info=error)
            rows = sum(len(request.predicted) for request in requests)
            self._count(origin, time.time(), {"rows": rows, "dropped": rows, "unbinned": rows})
            return []
        times = [request.time for request in requests]
        tally = Tally(origin.deployment_id, origin.revision, min(times), max(times), counts, sample)
        self._tallies.add(origin, tally)
        return list(prediction_log.parcels(origin, logged)) if logged else []

    def _count(self, origin: Origin, moment: float, counts: Counts) -> None:
        self._tallies.add(origin, Tally(origin.deployment_id, origin.revision, moment, moment, counts))

    def _write_parcels(self) -> None:
        """The deployments take turns, and the tallies get theirs before long, so a flood delays neither."""
        due = time.monotonic() + FLUSH_SECONDS / 2
        while self._parcels and time.monotonic() < due:
            some = prediction_log.next_write(
                parcel for queue in self._parcels.values() for parcel, _ in queue
            )
            with self._database.write() as connection:
                results = [prediction_log.write(connection, parcel) for parcel in some]
                for parcel, result in zip(some, results, strict=True):
                    if result.found_labels:
                        feedback_sums.count_some(connection, parcel.origin.deployment_id)
            for parcel, result in zip(some, results, strict=True):
                self._settle(parcel, result.repeats)
            if self._parcels:
                give_way()

    def _settle(self, parcel: Parcel, repeats: int) -> None:
        """Frees a written parcel's room, and sends its deployment to the back of the line."""
        deployment_id = parcel.origin.deployment_id
        queue = self._parcels.pop(deployment_id)
        _, size = queue.popleft()
        self._buffer.release(deployment_id, size)
        if queue:
            self._parcels[deployment_id] = queue
        if repeats:
            logged = -repeats * np.array([not parcel.flagged, parcel.flagged])
            self._count(parcel.origin, parcel.first_at, {"logged": logged})


def _attempt(action: Callable[[], object]) -> bool:
    try:
        action()
    except Exception as error:
        logger.warning("monitoring will try again", extra={"cause": as_problem(error).code})
        return False
    return True
