"""A fitted model, as plain data: a linear score and a link."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from models.arrays import Floats, Integers, Matrix
from models.families.base import Family
from models.families.binomial import Binomial
from models.families.gaussian import Gaussian
from models.families.links import LINKS
from models.families.multilabel import Multilabel
from models.families.multinomial import Multinomial
from models.features.encoder import Encoder
from models.features.values import Spelling

Kind: TypeAlias = Literal["linear", "ridge", "lasso", "elasticnet", "logistic", "softmax", "multilabel"]
Label: TypeAlias = bool | int | float | str

_MOST_CELLS = 2**20
"""Of [rows, categories, outputs] weights that are gathered at once."""


def family_of(kind: Kind, classes: int, link: str) -> Family:
    """`classes` counts the labels of a multi-label model, and is 0 for a regression."""
    if not classes:
        return Gaussian()
    if kind == "multilabel":
        return Multilabel(LINKS[link], label_count=classes)
    return Binomial(LINKS[link]) if classes == 2 else Multinomial(classes)


@dataclass(frozen=True)
class Scaler:
    """A dense term is weighed as `(term - mean) / scale`."""

    mean: tuple[float, ...]
    scale: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Model:
    kind: Kind
    target: str | tuple[str, ...] | None
    encoder: Encoder
    scaler: Scaler
    weights: Matrix
    """[outputs, encoder.terms]. Two classes have one output: the second class's."""
    intercept: tuple[float, ...]
    averages: tuple[float, ...]
    """The training mean of each dense term, from which explanations are measured."""
    classes: tuple[Label, ...] = ()
    """Empty for a regression; the labels' names for a multi-label model."""
    link: str = "logit"
    class_weights: tuple[float, ...] = ()
    """As the fit used them, by class; for multi-label, each label's positive ÷ negative. Empty if none."""
    converged: bool = True
    target_spelling: Spelling | None = None
    """How the training file wrote the target, so that an evaluation reads its outcomes alike, if known."""

    @property
    def outputs(self) -> tuple[Label | None, ...]:
        """What each linear score is a score of."""
        if self.classes:
            return self.classes[-len(self.intercept) :]
        return (self.target if isinstance(self.target, str) else None,)

    @np.errstate(all="ignore")  # Whoever asks checks for scores that are not finite, and can name the row.
    def scores(self, cells: Floats, complete: bool = False) -> Floats:
        return self.weigh(*self.encoder.encode(cells, complete))

    def weigh(self, dense: Floats, codes: Integers) -> Floats:
        """[rows, outputs]. Each row is summed alone, so its last bit does not depend on its company."""
        scores: Floats = np.matvec(self.slopes, np.subtract(dense, self._centre, order="C"))
        scores += self._intercept
        if codes.size * len(self.intercept) > _MOST_CELLS:
            step = max(1, _MOST_CELLS // (codes.shape[1] * len(self.intercept)))
            for start in range(0, len(codes), step):
                scores[start : start + step] += self._level_scores(codes[start : start + step])
        elif codes.size:
            scores += self._level_scores(codes)
        return scores

    def _level_scores(self, codes: Integers) -> Floats:
        sums: Floats = self.level_weights.take(codes + self.level_offsets, axis=0).sum(axis=1)
        return sums

    def predict(self, scores: Floats) -> Floats:
        """Probabilities, [rows, classes]; for a regression, the predictions, [rows]."""
        return self.family.predict(scores)

    @cached_property
    def family(self) -> Family:
        if self.kind == "softmax" and len(self.intercept) == 2:  # An import may score both of two classes.
            return Multinomial(2)
        return family_of(self.kind, len(self.classes), self.link)

    @cached_property
    def slopes(self) -> Floats:
        """[outputs, dense terms], in the user's units."""
        weights: Floats = self.weights[:, : len(self.scaler.scale)]
        return weights / self.scaler.scale

    @cached_property
    def level_weights(self) -> Floats:
        """A row for each level of each category, and after a category's levels one for any unseen level."""
        rest = self.weights.T[len(self.scaler.scale) :]
        rows = [rest[:0]]
        for category in self.encoder.categories.values():
            levels, rest = np.split(rest, [len(category.levels)])
            rows += [levels, np.array([category.shares]) @ levels]
        return np.ascontiguousarray(np.concatenate(rows))

    @cached_property
    def level_offsets(self) -> Integers:
        """Where each category starts in `level_weights`."""
        return np.cumsum([0, *(len(input.levels) + 1 for input in self.encoder.categories.values())])[:-1]

    @cached_property
    def _centre(self) -> Floats:
        return np.array([self.scaler.mean])

    @cached_property
    def _intercept(self) -> Floats:
        return np.array([self.intercept])
