"""With fewer rows than columns, the best weights under a smooth penalty lie in the span of the rows."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats


@dataclass(frozen=True)
class Span:
    """A matrix as `rows @ diag(sizes) @ mixing @ basis`: its singular values, less those that are rounding.

    The right singular vectors are left as a product, which would cost more than all the rest.
    """

    rows: Floats
    sizes: Floats
    mixing: Floats
    basis: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "Span":
        squares, rows = np.linalg.eigh(matrix @ matrix.T)
        if len(squares) > 1 and squares[1] > 1e-6 * squares[-1]:  # Centring accounts for one that vanishes.
            real = squares > 1e-13 * squares[-1]
            rows, sizes = rows[:, real], np.sqrt(squares[real])
            return cls(rows, sizes, (rows / sizes).T, matrix)
        rows, sizes, basis = np.linalg.svd(matrix, full_matrices=False)  # Slower, but squares nothing.
        real = sizes > 1e-13 * sizes.max(initial=0.0)
        return cls(rows[:, real], sizes[real], np.eye(len(sizes))[real], basis)
