"""A second model, scored on live requests after they have been answered."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from app.monitoring.counts import Counts
from models.arrays import Floats, Integers
from models.decisions.policies.base import Policy, Verdicts, differ
from models.errors import Refusal
from models.features.base import UNREADABLE
from models.features.reading import Read, Reading
from models.model import Model
from models.prediction import predict
from models.scoring import Scorer


@dataclass(frozen=True)
class Shadow:
    scorer: Scorer
    """The scorer must impute what is missing, as a shadow cannot refuse a request."""
    policy: Policy | None

    def reads_like(self, other: Model) -> bool:
        """If every request gives both models the same cells, a request need not be read twice."""
        own = [input.reading_rules for input in self.scorer.model.encoder.inputs]
        return own == [input.reading_rules for input in other.encoder.inputs]

    def reread(self, reads: Sequence[Read], sizes: Integers) -> Reading:
        """A request that lacks one of the shadow's inputs gives rows that cannot be scored."""
        reader = self.scorer.reader
        start = 0
        cells = np.full((sizes.sum(), len(reader.inputs)), UNREADABLE)
        texts: dict[int, list[object]] = {at: [None] * len(cells) for at in reader.text_positions}
        for read, size in zip(reads, sizes.tolist(), strict=True):
            with suppress(Refusal):
                reading = read(reader)
                cells[start : start + size] = reading.cells
                for at, values in reading.texts.items():
                    texts[at][start : start + size] = values
            start += size
        return Reading(cells, texts=texts)

    def compare(self, reading: Reading, served: Floats, verdicts: Verdicts | None) -> tuple[Counts, Floats]:
        """The result has the counts of agreement, and the shadow's predictions, which are NaN for none."""
        own = predict(self.scorer, self.policy, reading)
        second = own.predicted.reshape(served.shape)
        scored = np.ones(len(served), bool)
        for fault in own.refused:
            scored[fault.rows] = False
        counts = Counts(
            shadow_rows=int(scored.sum()),
            shadow_failed=int((~scored).sum()),
            shadow_gap=np.abs(second - served).max(axis=1)[scored].sum(),
        )
        if self.policy and own.verdicts is not None and verdicts is not None:
            counts.shadow_agreed = int((scored & ~differ(own.verdicts, verdicts)).sum())
            counts.shadow_flagged = int((scored & self.policy.flags(own.verdicts)).sum())
        second[~scored] = np.nan
        return counts, second
