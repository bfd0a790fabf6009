"""An explanation is each input's contribution to a score, measured from the average training row."""

import numpy as np

from models.arrays import Floats, SparseRows, side_by_side
from models.features.encoder import Terms
from models.features.reading import Reading
from models.model import Model


class Explainer:
    def __init__(self, model: Model) -> None:
        encoder = model.encoder
        dense = len(encoder.dense_terms)
        self._model = model
        self._dense_averages = np.array(model.averages[:dense])
        self._basis_owners = encoder.component_of_term[dense : encoder.first_level] - dense
        self.basis_averages = np.zeros((len(encoder.basis_sizes), len(model.intercept)))
        """Each spline and each text adds this much to the scores of the average training row."""
        by_term = model.basis_weights * np.array(model.averages[dense:])[:, None]
        np.add.at(self.basis_averages, self._basis_owners, by_term)
        # An unseen level scores as the average level does, and its code follows those of the known levels.
        self._average_levels = model.level_scores[model.level_offsets + np.array(encoder.level_counts, int)]
        self.base: Floats = (
            model.intercept + self.basis_averages.sum(axis=0) + self._average_levels.sum(axis=0)
        )
        """The average training row has these [outputs] scores."""
        self.base += model.dense_coefficients @ (self._dense_averages - model.scaler.mean)

        # The inputs of a product or a pair share it equally.
        owners = enumerate(encoder.components)
        shares = sorted((input, component, 1 / len(some)) for component, some in owners for input in some)
        inputs, self._components, self._shares = map(np.array, zip(*shares, strict=True))
        self._starts = np.searchsorted(inputs, np.arange(len(encoder.inputs)))

    def contributions(self, reading: Reading, with_pairs: bool = True) -> Floats:
        """The [rows, outputs, inputs] contributions and the base add up to the scores, if pairs count."""
        terms = self._model.encoder.encode(reading.cells, texts=reading.texts)
        ordered = self.by_component(terms).take(self._components, axis=2)
        if len(self._components) == len(self._starts):
            return ordered
        shares = self._shares if with_pairs else np.floor(self._shares)
        return np.add.reduceat(ordered * shares, self._starts, axis=2)

    def by_component(self, terms: Terms) -> Floats:
        """The contributions are [rows, outputs, components], in the order of `Encoder.components`."""
        model = self._model
        parts = [(terms.dense - self._dense_averages)[:, None, :] * model.dense_coefficients]
        if terms.basis is not None:
            parts.append((self._basis_scores(terms) - self.basis_averages).transpose(0, 2, 1))
        if terms.codes.size:
            levels = model.level_scores[model.level_offsets + terms.codes] - self._average_levels
            parts.append(levels.transpose(0, 2, 1))
        return np.concatenate(parts, axis=2) if parts[1:] else parts[0]

    def _basis_scores(self, terms: Terms) -> Floats:
        """Each row of the basis is cut into one for each spline or text, which one product then sums."""
        basis = terms.basis
        assert basis is not None
        rows, width = basis.shape
        owners = len(self.basis_averages)
        pieces = np.arange(rows).repeat(np.diff(basis.indptr)) * owners + self._basis_owners[basis.indices]
        starts = pieces.searchsorted(np.arange(rows * owners + 1))
        cut = side_by_side([(SparseRows(basis.data, basis.indices, starts), width)])
        return np.asarray(cut @ self._model.basis_weights).reshape(rows, owners, -1)
