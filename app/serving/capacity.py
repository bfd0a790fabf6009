"""These bounds keep large requests from taking a worker's memory, or its time, from the small ones."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from app.core.errors import unavailable
from app.core.settings import MiB

Result = TypeVar("Result")

SMALL_BYTES = 64 * 1024
"""A body or an answer of this size is not counted, so a change or a few rows always get through."""
BULKY_BYTES = MiB
"""A body of this size takes some milliseconds to parse, and waits for its turn to be."""

_PARSED_BYTES_A_SECOND = 40 * MiB
"""FastAPI parses and validates JSON at about this rate."""
_LOOK_SECONDS = 0.002
_RIGHT_OF_WAY_SECONDS = 0.5
"""A request that takes longer is a wait for a job or a download, and is in no hurry."""


class InFlight:
    """This counts the bytes of the large bodies and answers that a worker holds."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._held = 0
        self._lock = threading.Lock()

    def claim(self, size: int, own: int) -> None:
        """`own` is what the request holds already. One that is alone may take more than the capacity."""
        with self._lock:
            if self._held + size > self._capacity and self._held > own:
                detail = "The worker holds all the large bodies and answers that it may. Try again."
                raise unavailable("busy", f"{detail} (LINSERVE_MAX_IN_FLIGHT_BYTES)")
            self._held += size

    def release(self, size: int) -> None:
        with self._lock:
            self._held -= size


class BulkWork:
    """Bulky requests take turns. Parsing holds the interpreter's lock, so turns leave gaps for others."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1)
        self._others = 0
        self._other_began = 0.0

    @contextmanager
    def other_request(self) -> Iterator[None]:
        """Within this block, a request that is no prediction is under way, and has the right of way."""
        self._others += 1
        self._other_began = time.monotonic()
        try:
            yield
        finally:
            self._others -= 1

    def takes(self, size: int) -> bool:
        """A body that is not small is parsed here if it is bulky, or if it would be in another's way."""
        return size > BULKY_BYTES or self._is_in_the_way()

    async def run(self, work: Callable[[], Result]) -> Result:
        """The work runs on a thread. While other requests are under way, the next turn waits as long."""
        await self._turn.acquire()
        began = time.monotonic()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        finally:
            self._end_turn(latest=2 * time.monotonic() - began)

    async def pace(self, size: int) -> None:
        """A body that FastAPI is about to parse on the event loop takes a turn for as long as that needs."""
        await self._turn.acquire()
        asyncio.get_running_loop().call_later(size / _PARSED_BYTES_A_SECOND, self._turn.release)

    def _is_in_the_way(self) -> bool:
        return self._others > 0 and time.monotonic() - self._other_began < _RIGHT_OF_WAY_SECONDS

    def _end_turn(self, latest: float) -> None:
        if self._is_in_the_way() and time.monotonic() < latest:
            asyncio.get_running_loop().call_later(_LOOK_SECONDS, self._end_turn, latest)
        else:
            self._turn.release()
