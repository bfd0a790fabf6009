"""Snapshots are loaded from the database into the cache here."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from app.core.changes import subject
from app.core.urgent import UrgentWork
from app.deployments import store as deployments
from app.monitoring.digest import Digester
from app.monitoring.recorder import Recorder
from app.monitoring.shadow import Shadow
from app.monitoring.tally import Origin
from app.registry import store as registry
from app.serving.cache import Cache, Cached
from app.serving.loaded import LoadedModel
from app.serving.snapshot import Snapshot
from models.kinds import default_policy

_COST_BYTES = 50
"""One entry of a softmax's cost matrix takes so many bytes."""


class SnapshotLoader:
    def __init__(self, cache: Cache, urgent: UrgentWork, recorder: Recorder) -> None:
        self._cache = cache
        self._urgent = urgent
        self._recorder = recorder
        self._thread = ThreadPoolExecutor(1)
        """Models load one at a time, as a wide one briefly takes several times its size."""

    async def of_model(self, id: str) -> Snapshot:
        snapshot: Snapshot = await self._cache.load(subject("model", id), lambda: self._model(id))
        return snapshot

    async def of_deployment(self, name: str) -> Snapshot:
        snapshot: Snapshot = await self._cache.load(
            subject("deployment", name), lambda: self._deployment(name)
        )
        return snapshot

    async def _model(self, id: str) -> Cached:
        loaded = await asyncio.get_running_loop().run_in_executor(self._thread, self._load, id)
        model = loaded.model
        policy = default_policy(model.kind, model.classes)
        return Cached(Snapshot(id, id, loaded, loaded.scorer("reject", "average"), policy), loaded.size)

    def _load(self, id: str) -> LoadedModel:
        with self._urgent.database.read() as connection:
            model = registry.load(connection, id)
        return LoadedModel(model)

    async def _deployment(self, name: str) -> Cached:
        now = await self._urgent.read(lambda connection: deployments.current(connection, name))
        serving = now.serving
        loaded = (await self.of_model(serving.model)).loaded
        shadow = None
        if now.shadow:
            second = (await self.of_model(now.shadow.model)).loaded
            shadow = Shadow(second.scorer("impute", "average"), now.shadow.policy)
        digester = Digester(loaded.model, loaded.baseline, serving.policy, shadow)
        stream = self._recorder.stream(Origin(now.id, now.revision, now.created_at), digester)
        scorer = loaded.scorer(now.on_missing, now.on_unseen)
        snapshot = Snapshot(name, serving.model, loaded, scorer, serving.policy, now.revision, stream)
        size = _COST_BYTES * len(now.classes) ** 2 if now.rule else 0
        return Cached(snapshot, size, tuple(subject("model", variant.model) for variant in now.variants))
