"""Digesting turns a batch of answered requests into counts, in a fixed number of array steps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.monitoring.counts import Counts
from app.monitoring.prediction_log import Ids, Logged
from app.monitoring.shadow import Shadow
from app.monitoring.tally import draw, thin
from models.arrays import Flags, Floats, Integers
from models.decisions.histogram import histogram
from models.decisions.policies.base import Policy, Verdicts
from models.evaluation.drift import Baseline
from models.features.reading import Read, Reading
from models.model import Model
from models.prediction import Prediction

_BINNED_CELLS = 32_768
"""Drift is judged on a sample of each batch. Every other count is exact."""
_FEWEST_BINNED_ROWS = 64


@dataclass(slots=True)
class AnsweredRequest:
    time: float
    cells: Floats
    predicted: Floats
    verdicts: Verdicts | None
    ids: Ids | None
    read: Read | None
    """The raw rows are kept only for a shadow that reads its inputs in another way."""
    faults: Integers | None = None
    """The faults are counted in advance if `cells` is only a sample."""


class Digest(NamedTuple):
    counts: Counts
    sample: Floats
    logged: Logged | None


@dataclass(frozen=True)
class Digester:
    model: Model
    baseline: Baseline
    policy: Policy | None
    shadow: Shadow | None

    @cached_property
    def needs_raw(self) -> bool:
        return self.shadow is not None and not self.shadow.reads_like(self.model)

    def digest(self, requests: Sequence[AnsweredRequest]) -> Digest:
        """The requests must all be whole, or all be samples."""
        blocks = [request.cells for request in requests]
        answers = [request.predicted for request in requests]
        cells = _stack(blocks)
        predicted = _stack(answers)
        sizes = _sizes(answers)
        whole = requests[0].faults is None
        verdicts = _stack([request.verdicts for request in requests]) if self.policy else None
        flags, counts = self._count_answers(predicted, verdicts)
        counts.requests = len(requests)
        counted = [request.faults for request in requests if request.faults is not None]
        counts.faults = self.baseline.faults(cells) if whole else np.sum(counted, axis=0)
        counts += self._bins(cells, None if whole else _stands_for(blocks, answers))

        table = predicted.reshape(len(predicted), -1)
        sample = table
        if self.shadow:
            second = np.full_like(table, np.nan)
            if whole:
                reads = [request.read for request in requests if request.read]
                reading = self.shadow.reread(reads, sizes) if self.needs_raw else Reading(cells)
                agreement, second = self.shadow.compare(reading, table, verdicts)
                counts += agreement
            sample = np.hstack([table, second])

        ids = [request.ids for request in requests if request.ids]
        if not ids:
            return Digest(counts, thin(sample), None)
        named = np.repeat([request.ids is not None for request in requests], sizes)
        times = np.repeat([request.time for request in requests], sizes)
        decided = flags if verdicts is None else verdicts
        counts.logged = np.bincount(flags[named], minlength=2)
        return Digest(
            counts, thin(sample), Logged(ids, times[named], table[named], decided[named], flags[named])
        )

    def count_dropped(self, prediction: Prediction) -> Counts:
        """A request that finds no room in the buffer still counts by what was answered."""
        _, counts = self._count_answers(prediction.predicted, prediction.verdicts)
        return counts + Counts(requests=1, dropped=counts.rows, unbinned=counts.rows)

    def _bins(self, cells: Floats, weights: Floats | None) -> Counts:
        weights = np.ones(len(cells)) if weights is None else weights
        total = weights.sum()
        picked = draw(len(cells), max(_FEWEST_BINNED_ROWS, _BINNED_CELLS // cells.shape[1]))
        weights = weights[picked] * (total / weights[picked].sum())
        # Σw² adds up across batches, and gives the number of rows that all their samples are worth.
        return Counts(bins=self.baseline.bins(cells[picked], weights), squares=float(weights @ weights))

    def _count_answers(self, predicted: Floats, verdicts: Verdicts | None) -> tuple[Flags, Counts]:
        """The result also says which rows were flagged."""
        if self.policy is None or verdicts is None:
            return np.zeros(len(predicted), bool), Counts(rows=len(predicted), sum=float(predicted.sum()))
        flags = self.policy.flags(verdicts)
        return flags, Counts(
            rows=len(predicted),
            flagged=int(np.count_nonzero(flags)),
            verdicts=np.asarray(self.policy.count(verdicts), int),
            histogram=np.array([histogram(column) for column in self.policy.compared(predicted).T]),
        )


def _stack(blocks: Sequence[Any]) -> NDArray[Any]:
    """np.concatenate would give up the interpreter's lock for each block, and queue for it again."""
    contiguous: Iterable[Any] = map(np.ascontiguousarray, blocks)
    return np.frombuffer(b"".join(contiguous), blocks[0].dtype).reshape(-1, *blocks[0].shape[1:])


def _sizes(blocks: Sequence[Floats]) -> Integers:
    return np.fromiter(map(len, blocks), np.intp, len(blocks))


def _stands_for(samples: Sequence[Floats], answers: Sequence[Floats]) -> Floats:
    kept = _sizes(samples)
    return np.repeat(_sizes(answers) / kept, kept)
