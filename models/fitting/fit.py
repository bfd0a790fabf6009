"""The way in: `fit` a specification to a source of blocks."""

from collections.abc import Callable

from models.arrays import Floats
from models.fitting.blocks import Block, Source
from models.fitting.result import Fit
from models.fitting.specification import Specification


def fit(source: Source, spec: Specification, progress: Callable[[float], None] = lambda share: None) -> Fit:
    """`progress` is told the share done, often; it may raise to stop the fit. Raises Refusal."""
    raise NotImplementedError


def scores(fitted: Fit, spec: Specification, block: Block) -> tuple[Floats, Floats | None]:
    """A block's [rows, outputs] linear scores, and its out-of-fold ones if it has folds."""
    raise NotImplementedError
