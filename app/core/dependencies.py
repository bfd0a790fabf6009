"""What a route may ask for. The providers are coroutines, which spares each a trip to the thread pool."""

from typing import Annotated

from fastapi import Depends, Query, Request

from app.core.database import Database
from app.core.reporter import Reporter
from app.core.schemas import CURSOR, Paging
from app.core.settings import Settings
from app.core.urgent import UrgentWork


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database.for_client(request.scope["body"].has_left)


async def _urgent(request: Request) -> UrgentWork:
    urgent: UrgentWork = request.app.state.urgent
    return urgent.for_client(request.scope["body"].has_left)


async def _reports(request: Request) -> Reporter:
    reporter: Reporter = request.app.state.reports
    return reporter


async def _previews(request: Request) -> Reporter:
    reporter: Reporter = request.app.state.previews
    return reporter


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


async def _paging(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(pattern=CURSOR, description="A page's `next`.")] = None,
) -> Paging:
    return Paging(limit, cursor)


Db = Annotated[Database, Depends(_database)]
Urgent = Annotated[UrgentWork, Depends(_urgent)]
Reports = Annotated[Reporter, Depends(_reports)]
Previews = Annotated[Reporter, Depends(_previews)]
Config = Annotated[Settings, Depends(_settings)]
Pager = Annotated[Paging, Depends(_paging)]
