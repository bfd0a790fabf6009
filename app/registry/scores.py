"""Scores are kept beside a model or an evaluation job, so that a threshold rule needs only NumPy."""

from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from app.core.errors import invalid
from app.registry.schemas import Subset
from models.arrays import Floats, Integers
from models.evaluation.labelled import Labelled

Part: TypeAlias = Subset | Literal["evaluation"]


def save(folder: Path, part: Part, scores: Labelled) -> None:
    np.savez(
        folder / f"{part}.npz", **{name: array for name, array in vars(scores).items() if array is not None}
    )


def load(folder: Path, part: Part) -> Labelled | None:
    """The result is None where there were no such rows, as with no folds, no test rows or an import."""
    arrays = _arrays(folder / f"{part}.npz")
    return Labelled(**arrays) if arrays else None


def size(folder: Path, part: Part) -> int:
    """The scores take this many bytes, both on the disk and once loaded, or 0 if there are none."""
    try:
        return (folder / f"{part}.npz").stat().st_size
    except FileNotFoundError:
        return 0


def save_sample(folder: Path, cells: Floats, actual: Floats | Integers) -> None:
    """A few training rows are kept for the chart of the decision boundary."""
    np.savez(folder / "sample.npz", cells=cells, actual=actual)


def load_sample(folder: Path) -> tuple[Floats, Floats | Integers] | None:
    arrays = _arrays(folder / "sample.npz")
    return (arrays["cells"], arrays["actual"]) if arrays else None


def _arrays(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return dict(arrays)
    except Exception as error:  # NumPy and zipfile have many ways to say that a file is not whole.
        detail = f"The stored scores {path.parent.name}/{path.name} are damaged. Restore them from a backup."
        raise invalid("damaged_scores", detail) from error
