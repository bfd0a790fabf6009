"""The scores kept beside a model or an evaluation job, so that a threshold rule needs only NumPy."""

from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from models.arrays import Floats, Integers
from models.labelled import Labelled

Part: TypeAlias = Literal["train", "cv", "test", "evaluation"]


def save(folder: Path, part: Part, scores: Labelled) -> None:
    np.savez(
        folder / f"{part}.npz", **{name: array for name, array in vars(scores).items() if array is not None}
    )


def load(folder: Path, part: Part) -> Labelled | None:
    """None where there were no such rows: no folds, no test split, or an imported model."""
    path = folder / f"{part}.npz"
    if not path.exists():
        return None
    with np.load(path) as arrays:
        return Labelled(**arrays)


def size(folder: Path, part: Part) -> int:
    """In bytes, on the disk and once loaded. 0 where there were no such rows."""
    try:
        return (folder / f"{part}.npz").stat().st_size
    except FileNotFoundError:
        return 0


def save_sample(folder: Path, cells: Floats, actual: Floats | Integers) -> None:
    """A few training rows, for drawing."""
    np.savez(folder / "sample.npz", cells=cells, actual=actual)


def load_sample(folder: Path) -> tuple[Floats, Floats | Integers] | None:
    path = folder / "sample.npz"
    if not path.exists():
        return None
    with np.load(path) as arrays:
        return arrays["cells"], arrays["actual"]
