"""This module defines all that the gateway asks of a wire protocol."""

from abc import ABC, abstractmethod
from typing import ClassVar, TypeAlias

import orjson

from app.core.errors import Problem
from app.serving.snapshot import Question, Snapshot
from models.errors import Notice
from models.prediction import Prediction

Headers: TypeAlias = dict[bytes, bytes]
Reply: TypeAlias = tuple[bytes, tuple[tuple[bytes, bytes], ...]]
"""A reply is an answer's body and its headers."""

JSON = ((b"content-type", b"application/json"),)


class WireProtocol(ABC):
    paths: ClassVar[tuple[str, ...]]
    """Requests are posted to these paths. `{name}` is a deployment's name, and `{id}` a model's id."""
    prefix: ClassVar[str | None] = None
    """Errors under this path take the protocol's form, also on routes that FastAPI answers."""
    error_type: ClassVar[str] = "application/problem+json"

    @abstractmethod
    def parse(self, snapshot: Snapshot, body: bytes, headers: Headers) -> Question: ...

    @abstractmethod
    def write(
        self, snapshot: Snapshot, question: Question, prediction: Prediction, warnings: list[Notice]
    ) -> Reply: ...

    def write_error(self, problem: Problem) -> bytes:
        return orjson.dumps(problem.document())
