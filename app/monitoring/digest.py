"""From a batch of answered requests to counts, in a fixed number of array steps however many there are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from app.monitoring.prediction_log import Logged
from app.monitoring.shadow import Shadow
from app.monitoring.tally import Counts, draw, thin
from models import verdicts
from models.arrays import Floats, Integers
from models.decision import Decision
from models.drift import Baseline
from models.model import Model
from models.reading import Read

Entry: TypeAlias = tuple[float, Floats, Floats, Sequence[str | int] | None, Read | None, Integers | None]
"""A request's time, cells, predictions, ids and body; and its faults, if the cells are only a sample."""

_BINNED_CELLS = 32_768
"""Drift is judged on a sample of each batch. Every other count is exact."""


class Digest(NamedTuple):
    counts: Counts
    sample: Floats
    logged: Logged | None


@dataclass(frozen=True)
class Digester:
    model: Model
    decision: Decision | None
    shadow: Shadow | None

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline(self.model.encoder.inputs)

    @cached_property
    def needs_raw(self) -> bool:
        return self.shadow is not None and not self.shadow.reads_like(self.model)

    def digest(self, entries: Sequence[Entry]) -> Digest:
        """The entries must all be whole, or all be samples."""
        times, blocks, answers, ids, reads, faults = zip(*entries, strict=True)
        cells, predicted = _stack(blocks), _stack(answers)
        whole = faults[0] is None
        counts: Counts = {"requests": len(entries), "rows": len(predicted)}
        counts["faults"] = self.baseline.faults(cells) if whole else np.sum(faults, axis=0)
        counts |= self._bins(cells, None if whole else _stands_for(blocks, answers))

        decided = self.decision.decide(predicted) if self.decision else np.zeros(len(predicted), bool)
        flags = verdicts.flags(self.decision, decided) if self.decision else np.zeros(len(predicted), bool)
        counts |= self._outputs(predicted, decided) | {"flagged": np.count_nonzero(flags)}

        sample = table = predicted.reshape(len(predicted), -1)
        if self.shadow:
            second = np.full_like(table, np.nan)
            if whole:
                cells = self.shadow.reread(reads, _sizes(answers)) if self.needs_raw else cells
                agreement, second = self.shadow.compare(cells, table, decided)
                counts |= agreement
            sample = np.hstack([table, second])

        if not any(ids):
            return Digest(counts, thin(sample), None)
        sizes = _sizes(answers)
        named = np.repeat(list(map(bool, ids)), sizes)
        counts["logged"] = np.bincount(flags[named], minlength=2)
        names = list(map(str, chain.from_iterable(compress(ids, ids))))
        logged = Logged(names, np.repeat(times, sizes)[named], table[named], decided[named])
        return Digest(counts, thin(sample), logged)

    def _bins(self, cells: Floats, weights: Floats | None) -> Counts:
        weights = np.ones(len(cells)) if weights is None else weights
        total = weights.sum()
        picked = draw(len(cells), max(64, _BINNED_CELLS // cells.shape[1]))
        weights = weights[picked] * (total / weights[picked].sum())
        # Σw² adds up across batches, and gives the number of rows that all their samples are worth.
        return {"bins": self.baseline.bins(cells[picked], weights), "squares": weights @ weights}

    def _outputs(self, predicted: Floats, decided: verdicts.Verdicts) -> Counts:
        if self.decision is None:
            return {"sum": predicted.sum()}
        scores = verdicts.gauged(self.decision, predicted)
        return {
            "verdicts": verdicts.spread(self.decision, decided),
            "histogram": np.array([verdicts.histogram(column) for column in scores.T]),
        }


def _stack(blocks: Sequence[Floats]) -> Floats:
    """np.concatenate would give up the interpreter's lock for each block, and queue for it again."""
    contiguous: Iterable[Any] = map(np.ascontiguousarray, blocks)
    return np.frombuffer(b"".join(contiguous)).reshape(-1, *blocks[0].shape[1:])


def _sizes(blocks: Sequence[Floats]) -> Integers:
    return np.fromiter(map(len, blocks), np.intp, len(blocks))


def _stands_for(samples: Sequence[Floats], answers: Sequence[Floats]) -> Floats:
    kept = _sizes(samples)
    return np.repeat(_sizes(answers) / kept, kept)
