"""The recorder is a worker's thread that empties the buffer. It digests in batches, and writes briefly."""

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
from app.monitoring.counts import Counts
from app.monitoring.digest import AnsweredRequest, Digester
from app.monitoring.prediction_log import LogChunk
from app.monitoring.store import OpenTallies
from app.monitoring.stream import Buffer, Stream
from app.monitoring.tally import Origin, Tally

logger = logging.getLogger(__name__)

FLUSH_SECONDS = 1.0
"""Records are written this often. A worker that is killed loses those of its last interval."""
_WRITING_SECONDS = FLUSH_SECONDS / 2
"""A flood of ids is written for no longer at a stretch, so that the tallies keep to their interval."""
_RETRY_SECONDS = FLUSH_SECONDS / 4
_LAST_TRIES = 3


class Recorder:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._buffer = Buffer(settings.traffic_buffer_bytes)
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._stopping = False
        self._unwritten = False
        self._readers: deque[tuple[str, Future[None]]] = deque()
        self._tallies = OpenTallies(database)
        self._chunks: dict[str, deque[tuple[LogChunk, int]]] = {}
        """Each deployment's ids wait here to be written, with the bytes of the buffer that they hold."""

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """The worker calls this once its last request has been answered."""
        self._stopping = True
        self._buffer.wake.set()
        self._thread.join()
        # Another writer may hold the database for a while, and what is not written now is lost.
        while any(_attempt(self.flush) for _ in range(_LAST_TRIES)) and self._chunks:
            pass

    def stream(self, origin: Origin, digester: Digester) -> Stream:
        return Stream(self._buffer, origin, digester)

    @property
    def has_unwritten(self) -> bool:
        return bool(self._buffer.waiting) or self._unwritten

    async def catch_up(self, deployment_id: str) -> None:
        """What this worker answered for the deployment is written now. The caller waits a second at most."""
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
        self._write_chunks()
        self._tallies.write()
        self._unwritten = bool(self._chunks)
        for _ in range(readers):
            deployment_id, written = self._readers.popleft()
            if deployment_id in self._chunks:
                self._readers.append((deployment_id, written))
            else:
                written.set_result(None)

    def _run(self) -> None:
        while not self._stopping:
            if not self._chunks:
                self._await_flush()
            if not _attempt(self.flush):
                time.sleep(_RETRY_SECONDS)

    def _await_flush(self) -> None:
        """Meanwhile a busy worker's requests are digested, which frees their memory and costs no write."""
        due = time.monotonic() + FLUSH_SECONDS
        while not (self._readers or self._stopping) and (left := due - time.monotonic()) > 0:
            if self._buffer.wake.wait(left):
                self._buffer.wake.clear()
                self._unwritten = True
                _attempt(self._digest_all)
                if self._buffer.used > self._buffer.batch and self._chunks:  # Only writing frees the rest.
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
        chunks = [chunk for batch in (whole, sampled) if batch for chunk in self._digest_batch(stream, batch)]
        for chunk in chunks:
            kept = min(len(chunk.json), size)
            size -= kept
            self._chunks.setdefault(deployment_id, deque()).append((chunk, kept))
        self._buffer.release(deployment_id, size)

    def _digest_batch(self, stream: Stream, requests: list[AnsweredRequest]) -> list[LogChunk]:
        origin = stream.origin
        try:
            counts, sample, logged = stream.digester.digest(requests)
        except Exception as error:
            logger.error("traffic could not be digested", exc_info=error)
            rows = sum(len(request.predicted) for request in requests)
            self._count(origin, time.time(), Counts(rows=rows, dropped=rows, unbinned=rows))
            return []
        times = [request.time for request in requests]
        tally = Tally(origin.deployment_id, origin.revision, min(times), max(times), counts, sample)
        self._tallies.add(origin, tally)
        return list(prediction_log.chunks(origin, logged)) if logged else []

    def _count(self, origin: Origin, moment: float, counts: Counts) -> None:
        self._tallies.add(origin, Tally(origin.deployment_id, origin.revision, moment, moment, counts))

    def _write_chunks(self) -> None:
        """The deployments take turns, and the tallies get theirs before long, so a flood delays neither."""
        due = time.monotonic() + _WRITING_SECONDS
        while self._chunks and time.monotonic() < due:
            some = prediction_log.next_write(chunk for queue in self._chunks.values() for chunk, _ in queue)
            with self._database.write() as connection:
                results = [prediction_log.write(connection, chunk) for chunk in some]
                for chunk, result in zip(some, results, strict=True):
                    if result.found_labels:
                        feedback_sums.count_some(connection, chunk.origin.deployment_id)
            for chunk, result in zip(some, results, strict=True):
                self._settle(chunk, result.repeats)
            if self._chunks:
                give_way()

    def _settle(self, chunk: LogChunk, repeats: int) -> None:
        """A written chunk frees its room, and its deployment goes to the back of the line."""
        deployment_id = chunk.origin.deployment_id
        queue = self._chunks.pop(deployment_id)
        _, size = queue.popleft()
        self._buffer.release(deployment_id, size)
        if queue:
            self._chunks[deployment_id] = queue
        if repeats:
            logged = -repeats * np.array([not chunk.flagged, chunk.flagged])
            self._count(chunk.origin, chunk.first_at, Counts(logged=logged))


def _attempt(action: Callable[[], object]) -> bool:
    try:
        action()
    except Exception as error:
        logger.warning("monitoring will try again", extra={"cause": as_problem(error).code})
        return False
    return True
