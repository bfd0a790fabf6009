"""A request's body has a limit on its size. A route that streams its body to a file declares its own."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi import Depends, Request
from pydantic import ByteSize

from app.core.errors import Problem
from app.core.settings import Settings


class ByteLimit:
    """Refuses a body that is larger than the named setting allows, with `remedy` as advice to the client."""

    def __init__(self, settings: Settings, setting: str, remedy: str = "") -> None:
        size: ByteSize = getattr(settings, setting)
        self.size = int(size)
        self._detail = (
            f"The body is larger than {size.human_readable()} (LINSERVE_{setting.upper()}). {remedy}"
        )

    def check(self, size: int) -> None:
        if size > self.size:
            raise Problem(413, "body_too_large", self._detail.strip())


def streamed_body(setting: str, *, unzip: bool) -> Any:
    """Returns a dependency that yields the body piece by piece, under the limit in the named setting."""

    async def pieces(request: Request) -> AsyncIterator[bytes]:
        limit = ByteLimit(request.app.state.settings, setting)
        # The gateway has put its `RoutedBody` in the scope.
        stream: AsyncIterator[bytes] = request.scope["body"].stream(limit, unzip=unzip)
        return stream

    return Depends(pieces)
