"""The prediction path does no more for monitoring than append to a bounded buffer."""

import threading
from collections import defaultdict, deque
from collections.abc import Sequence
from random import randrange
from time import time

import numpy as np

from app.monitoring.counts import Counts
from app.monitoring.digest import AnsweredRequest, Digester
from app.monitoring.prediction_log import Ids
from app.monitoring.tally import Origin
from models.features.reading import Read
from models.prediction import Prediction
from models.scoring import Fault

# About how much memory the buffer keeps alive for each of these.
_REQUEST_BYTES = 512
_ID_BYTES = 80
_RAW_CELL_BYTES = 96

_BATCH_BYTES = 3 * 2**20
"""Smaller batches cost more to digest, and larger ones more memory."""
_LARGE = 32
"""Of a request with at least so many rows, a crowded buffer keeps only a sample of the cells, for drift."""
_FIRST_STRIDE = 8
"""The sample thins from one row in so many as the buffer fills, so a short burst is still judged well."""
_SHARE = 4
"""A deployment may hold so many times what is still free, so one that floods leaves room for the others."""


class Buffer:
    """A worker's streams share this room. Its lock also guards what each stream holds."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.batch = min(capacity // 4, _BATCH_BYTES)
        self.used = 0
        self.held = defaultdict[str, int](int)
        """Each deployment holds so many bytes."""
        self.lock = threading.Lock()
        self.waiting: deque[Stream] = deque()
        self.wake = threading.Event()
        """This event is set when a batch is ready to be digested."""

    def release(self, deployment_id: str, size: int) -> None:
        with self.lock:
            self.used -= size
            self.held[deployment_id] -= size
            if not self.held[deployment_id]:
                del self.held[deployment_id]


class Stream:
    """A stream collects what one worker answers under one revision."""

    def __init__(self, buffer: Buffer, origin: Origin, digester: Digester) -> None:
        self.origin = origin
        self.digester = digester
        self._buffer = buffer
        self._requests: list[AnsweredRequest] = []
        self._counts: Counts | None = None
        """These count the requests that were dropped or refused."""
        self._size = 0
        self._waiting = False
        self._needs_raw = digester.needs_raw
        self._width = len(digester.model.encoder.inputs)
        self._cell_bytes = self._width * (_RAW_CELL_BYTES if self._needs_raw else 8)
        self._row_bytes = self._cell_bytes + 8 * max(1, len(digester.model.classes))
        self._crowded = buffer.capacity // 2 if digester.shadow else buffer.batch // 4
        # A request of any size is let into an empty buffer, and still leaves room for others.
        self._most_bytes = buffer.capacity // 2

    def record(self, prediction: Prediction, ids: Ids | None, read: Read) -> None:
        buffer = self._buffer
        rows = len(prediction.reading.cells)
        size = _REQUEST_BYTES + rows * (self._row_bytes + _ID_BYTES if ids else self._row_bytes)
        request = AnsweredRequest(
            time(),
            prediction.reading.cells,
            prediction.predicted,
            prediction.verdicts,
            ids,
            read if self._needs_raw else None,
        )
        if rows >= _LARGE and buffer.used > self._crowded:
            self._thin(request)
            size -= (rows - len(request.cells)) * self._cell_bytes
        if size > self._most_bytes:
            size = self._most_bytes
        deployment_id = self.origin.deployment_id
        with buffer.lock:
            if has_room := buffer.held[deployment_id] + size <= _SHARE * (
                buffer.capacity - buffer.used - size
            ):
                buffer.used += size
                buffer.held[deployment_id] += size
                self._size += size
                self._requests.append(request)
                if not self._waiting:
                    self._enlist()
        if not has_room:
            self._note(self.digester.count_dropped(prediction))
        elif buffer.used > buffer.batch and not buffer.wake.is_set():
            buffer.wake.set()

    def refuse(self, faults: Sequence[Fault] = ()) -> None:
        """A refused request is counted against the inputs at fault, if those are known."""
        refusals = np.zeros(self._width, int)
        for fault in faults:
            refusals[fault.position] += len(fault.rows)
        self._note(Counts(refused=1, refusals=refusals))

    def take(self) -> tuple[list[AnsweredRequest], int, Counts | None]:
        """The recorder takes the new requests, the bytes that it must release, and the other counts."""
        with self._buffer.lock:
            taken = self._requests, self._size, self._counts
            self._requests = []
            self._size = 0
            self._counts = None
            self._waiting = False
        return taken

    def _thin(self, request: AnsweredRequest) -> None:
        """Large requests would fill any buffer in moments. Their faults are counted now, on all cells."""
        request.faults = self.digester.baseline.faults(request.cells)
        stride = min(len(request.cells), _FIRST_STRIDE * max(self._buffer.used // self._crowded, 1) ** 2)
        request.cells = request.cells[randrange(stride) :: stride].copy()
        request.read = None

    def _note(self, counts: Counts) -> None:
        with self._buffer.lock:
            self._counts = self._counts + counts if self._counts else counts
            if not self._waiting:
                self._enlist()

    def _enlist(self) -> None:
        self._waiting = True
        self._buffer.waiting.append(self)
