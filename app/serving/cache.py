"""A worker keeps keys, models and deployments in memory, within a bound in bytes."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple

_ENTRY_BYTES = 4096
"""Each entry counts as at least this much, which bounds their number too."""


class Cached(NamedTuple):
    value: Any
    size: int = 0
    needs: tuple[str, ...] = ()
    """The entry holds on to the entries with these subjects, so evicting those would free nothing."""


class Cache:
    """Entries go by subject. Trust one only after `Freshness` has said that the cache is current."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._entries = OrderedDict[str, Cached]()
        """The least recently used entry comes first."""
        self._size = 0
        self._needed = Counter[str]()
        self._loading: dict[str, asyncio.Task[Cached]] = {}

    def get(self, subject: str) -> Any:
        """A subject that is not here gives None."""
        if entry := self._entries.get(subject):
            self._entries.move_to_end(subject)
            return entry.value
        return None

    async def load(self, subject: str, make: Callable[[], Coroutine[Any, Any, Cached]]) -> Any:
        """The value, made once however many ask. A failure is not remembered."""
        if (value := self.get(subject)) is not None:
            return value
        if subject not in self._loading:
            self._loading[subject] = asyncio.create_task(make())
            self._loading[subject].add_done_callback(lambda task: self._keep(subject, task))
        return (await asyncio.shield(self._loading[subject])).value

    def drop(self, subject: str) -> None:
        self._loading.pop(subject, None)
        if entry := self._entries.pop(subject, None):
            self._size -= entry.size + _ENTRY_BYTES
            self._needed -= Counter(entry.needs)

    def clear(self) -> None:
        self._loading.clear()
        self._entries.clear()
        self._needed.clear()
        self._size = 0

    def _keep(self, subject: str, task: asyncio.Task[Cached]) -> None:
        failed = task.cancelled() or task.exception()
        # A load that a change overtook serves those who were waiting for it, and nobody later.
        if self._loading.get(subject) is not task:
            return
        del self._loading[subject]
        if not failed:
            entry = task.result()
            self._entries[subject] = entry
            self._size += entry.size + _ENTRY_BYTES
            self._needed.update(entry.needs)
            self._evict(sparing=subject)

    def _evict(self, sparing: str) -> None:
        """The newest entry stays whatever its size, and so does each model that a deployment here uses."""
        while self._size > self._capacity:
            unneeded = (each for each in self._entries if each != sparing and each not in self._needed)
            if (oldest := next(unneeded, None)) is None:
                return
            self.drop(oldest)
