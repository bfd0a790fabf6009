"""What a handler is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from sqlalchemy import Executable

from app.core.database import Database
from app.core.settings import Settings


@dataclass(frozen=True)
class Task:
    """A handler may be killed at any moment and run again, so it writes nowhere but in `scratch`."""

    id: str
    request: dict[str, Any]
    created_by: str
    settings: Settings
    database: Database
    scratch: Path
    progress: Callable[[float], None]
    """Takes 0 to 1, and is cheap enough to call often."""


@dataclass(frozen=True)
class Outcome:
    """Stored whole with the job's success, or not at all."""

    result: dict[str, Any] = field(default_factory=dict)
    writes: Sequence[Executable] = ()
    folder: Path | None = None
    """Where the scratch folder goes, if its files are to be kept."""


Handler: TypeAlias = Callable[[Task], Outcome]
"""Raises a Problem or a Refusal to fail the job with that cause."""
