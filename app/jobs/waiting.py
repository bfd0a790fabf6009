"""Holding an answer until a job ends, without holding a thread or a connection."""

import asyncio
import time
from contextlib import suppress
from typing import Annotated

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import OperationalError

from app.core.database import Database
from app.jobs import bell, queue

Wait = Annotated[float, Query(ge=0, le=86_400, description="Seconds to hold the answer until the job ends.")]


async def wait_for(request: Request, id: str, seconds: float) -> bool:
    """Whether the job ended before time was up, the client left or the server began to stop."""
    state = request.app.state
    start = time.monotonic()
    with bell.listen(state.settings.data_dir, id) as ended:
        while (waited := time.monotonic() - start) < seconds:
            with suppress(OperationalError):  # The job outlasts a database's restart, and so does the wait.
                if await run_in_threadpool(_has_ended, state.database, id):
                    return True
            if state.stopping() or request.scope["body"].has_left():
                break
            # Without a ring, looking ever less often adds about a twentieth to any wait.
            with suppress(TimeoutError):
                async with asyncio.timeout(min(0.02 + waited / 20, 0.25)):
                    await asyncio.get_running_loop().sock_recv(ended, 1)
    return False


def _has_ended(database: Database, id: str) -> bool:
    with database.read() as connection:
        return queue.has_ended(connection, id)
