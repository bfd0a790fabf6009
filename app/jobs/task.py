"""A handler is the function that does one type of job. It takes a `Task` and returns an `Outcome`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from sqlalchemy import Executable

from app.core.database import Database
from app.core.settings import Settings


@dataclass(frozen=True)
class Task:
    """A task is one attempt at a job: the job's request, and what its handler needs to carry that out.

    A handler may be killed at any moment and run again, so it must write only in the folder `scratch`.
    """

    id: str
    request: dict[str, Any]
    created_by: str
    settings: Settings
    database: Database
    scratch: Path
    progress: Callable[[float], None]
    """The handler calls this with the share of its work that is done. It is cheap enough to call often."""


@dataclass(frozen=True)
class Outcome:
    """An outcome is what a handler made. The runner stores all of it with the job's success, or none."""

    result: dict[str, Any] = field(default_factory=dict)
    """Clients see these fields in the job's document."""
    writes: Sequence[Executable] = ()
    """These statements run in the transaction that marks the job as succeeded."""
    folder: Path | None = None
    """The scratch folder is moved to this path. With None, its files are deleted."""


Handler: TypeAlias = Callable[[Task], Outcome]
"""A handler raises a `Refusal` or a `Problem` to fail its job with that cause."""
