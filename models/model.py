"""A fitted model is plain data: an encoder, coefficients, and a kind that names its family."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from models.arrays import Floats, Integers, Matrix
from models.families.base import Family
from models.families.links import DEFAULT_LINK, LINKS
from models.families.multinomial import Multinomial
from models.features.encoder import Encoder, Terms, Texts
from models.features.values import Spelling
from models.kinds import KINDS, FamilyOptions, Kind, Target, Traits
from models.labels import Label

Direction: TypeAlias = Literal["increasing", "decreasing"]

_MOST_GATHERED = 2**20
"""This many [rows, categories, outputs] level scores are gathered at once, which takes 8 MiB."""


@dataclass(frozen=True)
class Scaler:
    """A dense term is standardised as `(term - mean) / scale`."""

    mean: tuple[float, ...]
    scale: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Model:
    kind: Kind
    target: str | tuple[str, ...] | None
    encoder: Encoder
    scaler: Scaler
    weights: Matrix
    """These are the [outputs, terms] coefficients of the standardised terms. Two classes have one output."""
    intercept: tuple[float, ...]
    averages: tuple[float, ...]
    """Each dense and basis term had this mean in training, and explanations are measured from it."""
    classes: tuple[Label, ...] = ()
    """A regression has none. Of two, the positive is last. A multi-label model has its labels' names."""
    link: str = DEFAULT_LINK
    class_weights: tuple[float, ...] = ()
    """The fit gave each class this weight, if any. A label's weight is that of its positive rows."""
    converged: bool = True
    target_spelling: Spelling | None = None
    """The training file wrote the target this way, if that is known, and evaluations read outcomes alike."""
    power: float | None = None
    """In a Tweedie model, the variance grows as this power of the mean."""
    exposure: str | None = None
    """The last input has this name, and multiplies the mean: its term is its log, with a coefficient of 1."""
    monotone: dict[str, Direction] = field(default_factory=dict)
    """The fit kept these inputs' effects in one direction, and so does a model that is trained like it."""

    @property
    def traits(self) -> Traits:
        return KINDS[self.kind]

    @property
    def outputs(self) -> tuple[Label | None, ...]:
        """Each score belongs to one of these classes, or to the target of a regression."""
        if self.classes:
            return self.classes[-len(self.intercept) :]
        return (self.target if isinstance(self.target, str) else None,)

    @np.errstate(all="ignore")  # The caller checks for scores that are not finite, and can name the row.
    def scores(self, cells: Floats, complete: bool = False, texts: Texts | None = None) -> Floats:
        return self.score_terms(self.encoder.encode(cells, complete, texts))

    def score_terms(self, terms: Terms) -> Floats:
        """The scores are [rows, outputs]. Each row is summed alone, so no bit of it depends on the others."""
        dense, codes, basis = terms
        scores: Floats = np.matvec(self.dense_coefficients, np.subtract(dense, self._centre, order="C"))
        scores += self._intercept
        if basis is not None:
            scores += basis @ self.basis_weights
        if codes.size * len(self.intercept) > _MOST_GATHERED:
            step = max(1, _MOST_GATHERED // (codes.shape[1] * len(self.intercept)))
            for start in range(0, len(codes), step):
                scores[start : start + step] += self._sum_of_levels(codes[start : start + step])
        elif codes.size:
            scores += self._sum_of_levels(codes)
        return scores

    def _sum_of_levels(self, codes: Integers) -> Floats:
        sums: Floats = self.level_scores.take(codes + self.level_offsets, axis=0).sum(axis=1)
        return sums

    def predict(self, scores: Floats) -> Floats:
        """A classifier gives [rows, classes] probabilities, and a regression [rows] predictions."""
        return self.family.predict(scores)

    @cached_property
    def family(self) -> Family:
        if self.traits.target is Target.MULTICLASS and len(self.intercept) == 2:
            return Multinomial(2)  # An import may have a score for each of two classes, where a fit has one.
        return self.traits.family(FamilyOptions(len(self.classes), LINKS[self.link], self.power))

    @cached_property
    def dense_coefficients(self) -> Floats:
        """These [outputs, dense terms] coefficients are in the user's units."""
        weights: Floats = self.weights[:, : len(self.scaler.scale)]
        return weights / self.scaler.scale

    @cached_property
    def basis_weights(self) -> Floats:
        """These are [basis terms, outputs]."""
        return np.ascontiguousarray(self.weights.T[len(self.scaler.scale) : self.encoder.first_level])

    @property
    def exposure_term(self) -> int | None:
        return len(self.encoder.numbers) - 1 if self.exposure is not None else None

    @cached_property
    def level_scores(self) -> Floats:
        """Each code of each category, the unseen one included, adds one of these rows to the scores."""
        rest = self.weights.T[self.encoder.first_level :]
        rows = [rest[:0]]
        for category in self.encoder.categories.values():
            levels, rest = np.split(rest, [len(category.levels)])
            rows.append(category.scores_by_code(levels))
        return np.ascontiguousarray(np.concatenate(rows))

    @cached_property
    def level_offsets(self) -> Integers:
        """Each category starts at this row of `level_scores`."""
        return np.cumsum([0, *(count + 1 for count in self.encoder.level_counts)])[:-1]

    @cached_property
    def _centre(self) -> Floats:
        return np.array([self.scaler.mean])

    @cached_property
    def _intercept(self) -> Floats:
        return np.array([self.intercept])
