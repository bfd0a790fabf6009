"""All that one prediction needs, loaded once and never changed. Every protocol predicts through it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from app.core.changes import subject
from app.core.errors import Problem
from app.deployments import store as deployments
from app.monitoring.recorder import Recorder
from app.monitoring.stream import Stream
from app.registry import store as registry
from app.serving.cache import Cache
from models.arrays import Floats
from models.decision import Decision, default_decision, default_threshold
from models.errors import Notice, Refusal
from models.explanation import Explainer
from models.reading import Read
from models.scoring import Fault, Scorer

_MOST_NUMBERS = 8_000_000
"""Rows × terms or outputs. A small body can ask a wide model for far more than the loop should wait for."""


Prediction: TypeAlias = tuple[Floats, Floats, list[Notice]]
"""The cells, what `Model.predict` makes of them, and warnings."""


@dataclass(frozen=True)
class Snapshot:
    model_id: str
    scorer: Scorer
    decision: Decision | None
    threshold: float | dict[str, float] | None
    revision: int | None = None
    stream: Stream | None = None

    def predict(self, rows: int, read: Read, ids: Sequence[Any] | None) -> Prediction:
        if rows > self._most_rows:
            detail = f"This model takes {self._most_rows} rows a request. Send fewer, or start a batch job."
            raise Problem(413, "too_many_rows", detail)
        try:
            reading = read(self.scorer.reader)
        except Refusal:
            if self.stream:
                self.stream.refuse()
            raise
        scores, refused, tolerated = self.scorer.score(reading)
        if refused:
            if self.stream:
                self.stream.refuse(refused)
            raise _refusal(refused)
        predicted = self.scorer.model.predict(scores)
        if self.stream:
            self.stream.record(reading.cells, predicted, ids, read)
        return reading.cells, predicted, list(map(Fault.notice, tolerated))

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.scorer.model)

    @cached_property
    def _most_rows(self) -> int:
        model = self.scorer.model
        return _MOST_NUMBERS // max(len(model.encoder.dense_terms), len(model.intercept))


class Snapshots:
    """Loads them into the cache."""

    def __init__(self, cache: Cache, recorder: Recorder) -> None:
        self._cache, self._recorder = cache, recorder

    async def of_model(self, id: str) -> Snapshot:
        async def make() -> Snapshot:
            model = await self._cache.query(registry.load, id)
            if not model.classes:
                return Snapshot(id, Scorer(model), None, None)
            decision = default_decision(model.kind, model.classes)
            return Snapshot(id, Scorer(model), decision, default_threshold(model.kind))

        return await self._cache.load(subject("model", id), make)

    async def of_deployment(self, name: str) -> Snapshot:
        async def make() -> Snapshot:
            now = await self._cache.query(deployments.current, name)
            bare = (await self.of_model(now.model)).scorer
            shadow = (await self.of_model(now.shadow)).scorer.model if now.shadow else None
            stream = self._recorder.stream(
                now.id, now.revision, bare.model, now.decision, shadow, now.shadow_decision
            )
            scorer = Scorer(bare.model, now.on_missing, now.on_unseen, bare.reader)
            return Snapshot(now.model, scorer, now.decision, now.threshold, now.revision, stream)

        return await self._cache.load(subject("deployment", name), make)


def _refusal(faults: list[Fault]) -> Problem:
    faults = sorted(faults, key=lambda fault: fault.rows[0])[:20]
    errors = [
        {"row": (row := int(fault.rows[0])), "input": fault.input.name, "detail": fault.describe(row)}
        for fault in faults
    ]
    detail = " ".join(f"Row {error['row']}: {error['detail']}" for error in errors[:3])
    return Problem(422, faults[0].code, detail, errors=errors)
