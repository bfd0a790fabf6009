"""Routes declare these dependencies to check a caller's rights. The gateway has already checked the key."""

from typing import Annotated, Any

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer

from app.keys.roles import Caller, Right


async def _caller(request: Request, _: Annotated[Any, Security(HTTPBearer(auto_error=False))]) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


Who = Annotated[Caller, Depends(_caller)]
"""A route declares this to learn who is calling."""


def may(right: Right) -> Any:
    """Returns a dependency that refuses a caller without this right.

    A key may be limited to some deployments, so `{name}` in a route's path must always name a deployment.
    """

    async def guard(request: Request, caller: Who) -> None:
        caller.require(right, request.path_params.get("name"))

    return Depends(guard)
