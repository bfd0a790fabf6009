"""The prediction path's side of monitoring: it only appends to a bounded buffer."""

import threading
from collections import deque
from collections.abc import Sequence
from random import randrange
from time import time
from typing import Any

import numpy as np

from app.monitoring.digest import Digester, Entry
from app.monitoring.tally import Counts
from models.arrays import Floats
from models.reading import Read
from models.scoring import Fault

# About how much memory the buffer keeps alive for each of these.
_ENTRY_BYTES = 512
_ID_BYTES = 80
_RAW_CELL_BYTES = 96

_BATCH_BYTES = 3 * 2**20
"""Smaller batches cost more to digest, and larger ones more memory."""
_LARGE = 32
"""Rows. Of such a request, a crowded buffer keeps only a sample of the cells, for drift."""
_FIRST_STRIDE = 8
"""The sample thins from one row in so many as the buffer fills, so a short burst is still judged well."""


class Buffer:
    """Shared by a worker's streams. The loop adds and the recorder removes, so neither takes a lock."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.batch = min(capacity // 4, _BATCH_BYTES)
        self.added = 0
        self.removed = 0
        self.waiting: deque[Stream] = deque()
        self.wake = threading.Event()
        """Set when a batch is ready to be digested."""


class Stream:
    """What one worker answers under one revision. Call it from one thread."""

    def __init__(self, buffer: Buffer, deployment_id: str, revision: int, digester: Digester) -> None:
        self.deployment_id, self.revision, self.digester = deployment_id, revision, digester
        width = len(digester.model.encoder.inputs)
        self._buffer = buffer
        self._entries: list[Entry] = []
        self._waiting = False
        self._added = self._taken = 0
        self._needs_raw = digester.needs_raw
        self._cell_bytes = width * (_RAW_CELL_BYTES if self._needs_raw else 8)
        self._row_bytes = self._cell_bytes + 8 * max(1, len(digester.model.classes))
        self._crowded = buffer.capacity // 2 if digester.shadow else buffer.batch // 4
        self._drops_and_refusals: Counts = {"dropped": 0, "refused": 0, "refusals": np.zeros(width, int)}
        self._reported = self._drops_and_refusals

    def record(self, cells: Floats, predicted: Floats, ids: Sequence[str | int] | None, read: Read) -> None:
        buffer, rows, faults = self._buffer, len(cells), None
        used = buffer.added - buffer.removed
        size = _ENTRY_BYTES + rows * (self._row_bytes + _ID_BYTES if ids else self._row_bytes)
        if used >= buffer.capacity:
            self._note(dropped=rows)
            return
        if rows >= _LARGE and used > self._crowded:
            # Such requests would fill any buffer in moments. Count while their cells are in the cache.
            faults = self.digester.baseline.faults(cells)
            stride = min(rows, _FIRST_STRIDE * (used // self._crowded) ** 2)
            cells = cells[randrange(stride) :: stride].copy()
            size -= (rows - len(cells)) * self._cell_bytes
        buffer.added += size
        self._added += size
        kept = read if self._needs_raw and faults is None else None
        self._entries.append((time(), cells, predicted, ids, kept, faults))
        if not self._waiting:
            self._enlist()
        if used + size > buffer.batch and not buffer.wake.is_set():
            buffer.wake.set()

    def refuse(self, faults: Sequence[Fault] = ()) -> None:
        """Counts a request that was not answered, against the inputs at fault if those are known."""
        refusals = np.zeros_like(self._drops_and_refusals["refusals"])
        for fault in faults:
            refusals[fault.position] += len(fault.rows)
        self._note(refused=1, refusals=refusals)

    def take(self) -> tuple[list[Entry], Counts]:
        """For the recorder: the requests, and the drops and refusals, since it last asked."""
        self._waiting = False
        added, entries, drops_and_refusals = self._added, self._entries[:], self._drops_and_refusals
        del self._entries[: len(entries)]
        self._buffer.removed += added - self._taken
        reported, self._reported, self._taken = self._reported, drops_and_refusals, added
        if drops_and_refusals is reported:
            return entries, {}
        return entries, {name: total - reported[name] for name, total in drops_and_refusals.items()}

    def _note(self, **more: Any) -> None:
        self._drops_and_refusals = {
            name: total + more.get(name, 0) for name, total in self._drops_and_refusals.items()
        }
        if not self._waiting:
            self._enlist()

    def _enlist(self) -> None:
        self._waiting = True
        self._buffer.waiting.append(self)
