"""The guards that routes declare. The gateway has already found out who is calling."""

from typing import Annotated, Any

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer

from app.keys.roles import Caller, Right


async def _caller(request: Request, _: Annotated[Any, Security(HTTPBearer(auto_error=False))]) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


Who = Annotated[Caller, Depends(_caller)]


def may(right: Right) -> Any:
    """For a route's `dependencies`. In a path, `{name}` is always a deployment's."""

    async def guard(request: Request, caller: Who) -> None:
        caller.require(right, request.path_params.get("name"))

    return Depends(guard)
