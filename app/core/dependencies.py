"""What a route may ask for. The providers are coroutines, which spares each a trip to the thread pool."""

from typing import Annotated

from fastapi import Depends, Query, Request

from app.core.database import Database
from app.core.schemas import CURSOR, Paging
from app.core.settings import Settings


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


async def _paging(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(pattern=CURSOR, description="A page's `next`.")] = None,
) -> Paging:
    return Paging(limit, cursor)


Db = Annotated[Database, Depends(_database)]
Config = Annotated[Settings, Depends(_settings)]
Pager = Annotated[Paging, Depends(_paging)]
