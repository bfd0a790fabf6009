"""Routes declare these FastAPI dependencies. Each provider is async, so it needs no thread from the pool.

The gateway puts a `RoutedBody` in `request.scope["body"]`, which knows whether the client has left.
"""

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
    return reporter.for_client(request.scope["body"].has_left)


async def _previews(request: Request) -> Reporter:
    reporter: Reporter = request.app.state.previews
    return reporter.for_client(request.scope["body"].has_left)


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


async def _paging(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[
        str | None, Query(pattern=CURSOR, description="Send the `next` of the page before.")
    ] = None,
) -> Paging:
    return Paging(limit, cursor)


Db = Annotated[Database, Depends(_database)]
"""This is the worker's ordinary pool of connections. A write is rolled back if the client has left."""
Urgent = Annotated[UrgentWork, Depends(_urgent)]
"""Changes and revocations use these threads and connections, so that other requests cannot delay them."""
Reports = Annotated[Reporter, Depends(_reports)]
"""This runs a function in the reporter process, which keeps slow reads off the worker."""
Previews = Annotated[Reporter, Depends(_previews)]
"""This runs a function in the previewer process, which does only rules and previews."""
Config = Annotated[Settings, Depends(_settings)]
Pager = Annotated[Paging, Depends(_paging)]
