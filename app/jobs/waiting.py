"""A request can wait for a job to end without holding a thread or a database connection."""

import asyncio
import time
from contextlib import suppress
from typing import Annotated

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import OperationalError

from app.core.database import Database
from app.jobs import queue, wakeups

Wait = Annotated[float, Query(ge=0, le=86_400, description="Seconds to hold the answer until the job ends.")]

_MIN_POLL_SECONDS = 0.02
_MAX_POLL_SECONDS = 0.25
_POLL_SHARE_OF_WAIT = 1 / 20
"""Polls grow further apart between those bounds, so a lost notification adds about this share to a wait."""


async def wait_for(request: Request, id: str, seconds: float) -> bool:
    """Returns whether the job has ended. The wait ends early if the client leaves or the server stops."""
    state = request.app.state
    start = time.monotonic()
    with wakeups.listen(state.settings.data_dir, id) as ended:
        while (waited := time.monotonic() - start) < seconds:
            # A job survives a restart of the database, so the wait does too.
            with suppress(OperationalError):
                if await run_in_threadpool(_has_ended, state.database, id):
                    return True
            if state.stopping() or request.scope["body"].has_left():
                break
            poll_seconds = min(_MIN_POLL_SECONDS + waited * _POLL_SHARE_OF_WAIT, _MAX_POLL_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(poll_seconds):
                    await asyncio.get_running_loop().sock_recv(ended, 1)
    return False


def _has_ended(database: Database, id: str) -> bool:
    with database.read() as connection:
        return queue.has_ended(connection, id)
