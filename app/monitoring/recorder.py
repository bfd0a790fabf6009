"""A worker's thread that empties the buffer: it digests requests in batches, and writes in short turns."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from app.core.database import Database, give_way
from app.core.errors import as_problem
from app.core.ids import new_id
from app.core.settings import Settings
from app.monitoring import prediction_log, store
from app.monitoring.digest import Digester, Entry
from app.monitoring.retention import Housekeeper
from app.monitoring.shadow import Shadow
from app.monitoring.stream import Buffer, Stream
from app.monitoring.tally import MINUTE, Tally, add
from models.decision import Decision
from models.model import Model

logger = logging.getLogger(__name__)

FLUSH_SECONDS = 1.0
_TALLIES_A_WRITE = 100


class Recorder:
    """Each worker owns a row for each revision and minute, which it overwrites as the minute goes on."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._buffer = Buffer(settings.traffic_buffer_bytes)
        self._housekeeper = Housekeeper(database, settings.retention_days)
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._stopping = False
        self._unwritten = False
        self._readers: deque[threading.Event] = deque()
        self._drafts: dict[tuple[str, int], store.Draft] = {}
        self._parcels: deque[prediction_log.Parcel] = deque()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Call it once the last request has been answered."""
        self._stopping = True
        self._buffer.wake.set()
        self._thread.join()
        # Another writer may hold the database for a while, and what is not written now is lost.
        any(_attempt(self._flush) for _ in range(3))

    def stream(
        self,
        deployment_id: str,
        revision: int,
        model: Model,
        decision: Decision | None,
        shadow: Model | None,
        shadow_decision: Decision | None = None,
    ) -> Stream:
        second = Shadow(shadow, shadow_decision or decision) if shadow else None
        return Stream(self._buffer, deployment_id, revision, Digester(model, decision, second))

    def catch_up(self) -> None:
        """Has all that this worker has answered written now, and waits for that unless it takes long."""
        if self._buffer.waiting or self._unwritten:
            self._readers.append(written := threading.Event())
            self._buffer.wake.set()
            written.wait(FLUSH_SECONDS)

    def _flush(self) -> None:
        """What a failure leaves is written next time."""
        self._unwritten = True
        readers = [self._readers.popleft() for _ in range(len(self._readers))]
        self._digest_all()
        self._write_tallies()
        self._write_parcels()
        self._unwritten = False
        for reader in readers:
            reader.set()

    def _run(self) -> None:
        while not self._stopping:
            self._await_flush()
            if _attempt(self._flush):
                _attempt(self._housekeeper.step)
            else:
                time.sleep(FLUSH_SECONDS / 4)

    def _await_flush(self) -> None:
        """Meanwhile a busy worker's requests are digested, which frees their memory and costs no write."""
        buffer, due = self._buffer, time.monotonic() + FLUSH_SECONDS
        while not (self._readers or self._stopping) and (left := due - time.monotonic()) > 0:
            if buffer.wake.wait(left):
                buffer.wake.clear()
                self._unwritten = True
                _attempt(self._digest_all)
                if buffer.added - buffer.removed > buffer.batch:  # Only writing frees the rest.
                    return

    def _digest_all(self) -> None:
        for _ in range(len(self._buffer.waiting)):
            self._digest(self._buffer.waiting.popleft())

    def _digest(self, stream: Stream) -> None:
        entries, drops_and_refusals = stream.take()
        if drops_and_refusals:
            self._count(
                Tally(stream.deployment_id, stream.revision, now := time.time(), now, drops_and_refusals)
            )
        whole = [entry for entry in entries if entry[-1] is None]
        sampled = [entry for entry in entries if entry[-1] is not None] if len(whole) < len(entries) else []
        for batch in filter(None, (whole, sampled)):
            self._digest_batch(stream, batch)

    def _digest_batch(self, stream: Stream, entries: list[Entry]) -> None:
        origin = stream.deployment_id, stream.revision
        try:
            counts, sample, logged = stream.digester.digest(entries)
        except Exception as error:
            logger.error("traffic could not be digested", exc_info=error)
            counts, sample, logged = (
                {"dropped": sum(len(entry[2]) for entry in entries)},
                np.empty((0, 0)),
                None,
            )
        self._count(Tally(*origin, entries[0][0], entries[-1][0], counts, sample))
        for parcel in prediction_log.parcels(*origin, logged) if logged else ():
            self._parcels.append(parcel)
            self._buffer.removed -= len(parcel.json)  # It takes up room until it is written.

    def _count(self, tally: Tally) -> None:
        key = tally.deployment_id, tally.revision
        if draft := self._drafts.get(key):
            unwritten = add([draft.unwritten, tally.counts], *store.TOTALS)
            self._drafts[key] = store.Draft(draft.id, draft.tally + tally, unwritten)
        else:
            self._drafts[key] = store.Draft(new_id("t"), tally, add([tally.counts], *store.TOTALS))

    def _write_tallies(self) -> None:
        changed = [(key, draft) for key, draft in self._drafts.items() if draft.unwritten]
        for start in range(0, len(changed), _TALLIES_A_WRITE):
            some = changed[start : start + _TALLIES_A_WRITE]
            store.save(self._database, [draft for _, draft in some])
            self._drafts |= {key: draft._replace(unwritten={}) for key, draft in some}
        # Only what is written is let go, so while writes fail a draft grows longer and takes no more memory.
        minute = time.time() // MINUTE * MINUTE
        self._drafts = {key: draft for key, draft in self._drafts.items() if draft.tally.first_at >= minute}

    def _write_parcels(self) -> None:
        while self._parcels:
            some = prediction_log.next_write(self._parcels)
            with self._database.write() as connection:
                for parcel in some:
                    prediction_log.write(connection, parcel)
            for _ in some:
                self._buffer.removed += len(self._parcels.popleft().json)
            if self._parcels:
                give_way()


def _attempt(action: Callable[[], object]) -> bool:
    try:
        action()
    except Exception as error:
        logger.warning("monitoring will try again", extra={"cause": as_problem(error).code})
        return False
    return True
