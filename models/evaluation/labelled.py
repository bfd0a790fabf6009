"""What a model said of rows whose outcome is known: all that metrics and threshold rules need."""

from dataclasses import dataclass

from models.arrays import Floats, Integers


@dataclass(frozen=True)
class Labelled:
    predicted: Floats
    """As `Model.predict` gives them."""
    actual: Floats | Integers
    """A regression's targets or each row's class index, [rows]; for multi-label, 0 or 1, [rows, labels]."""
    weights: Floats | None = None
    """Sample weights, never class weights."""

    @property
    def is_multilabel(self) -> bool:
        return self.actual.ndim == 2

    def take(self, rows: Integers) -> "Labelled":
        return Labelled(
            self.predicted[rows], self.actual[rows], None if self.weights is None else self.weights[rows]
        )
