"""Labelled rows are a model's predictions with their true outcomes. Metrics and rules need no more."""

from dataclasses import dataclass

from models.arrays import Floats, Integers


@dataclass(frozen=True)
class Labelled:
    predicted: Floats
    """These are as `Model.predict` gives them."""
    actual: Floats | Integers
    """This is each row's target or class index, [rows]. For multi-label it is 0 or 1, [rows, labels]."""
    weights: Floats | None = None
    """These are sample weights, never class weights."""
    exposures: Floats | None = None

    @property
    def is_multilabel(self) -> bool:
        return self.actual.ndim == 2

    def take(self, rows: Integers) -> "Labelled":
        return Labelled(**{name: array[rows] for name, array in vars(self).items() if array is not None})
