"""The multi-label family is an independent binomial for each label."""

from dataclasses import dataclass, field

import numpy as np

from models.arrays import Floats
from models.families.binomial import Binomial


@dataclass(frozen=True)
class Multilabel(Binomial):
    label_count: int = field(kw_only=True)

    @property
    def labels(self) -> int:
        return self.label_count

    def predict(self, scores: Floats) -> Floats:
        return self.link.probability(scores)

    def class_weight_table(self, stated: Floats) -> Floats:
        """A user states the weight of each label's positive rows, against 1 for its negative rows."""
        return np.column_stack((np.ones_like(stated), stated))

    def stated_class_weights(self, table: Floats) -> Floats:
        return table[:, 1] / table[:, 0]
