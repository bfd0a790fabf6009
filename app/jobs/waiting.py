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
from app.jobs.schemas import Job

Wait = Annotated[float, Query(ge=0, le=86_400, description="Seconds to hold the answer until the job ends.")]


async def wait_for(request: Request, job: Job, seconds: float) -> Job:
    """The job when it ends; or as it stands when time is up, the client leaves or the server is stopping."""
    state, start = request.app.state, time.monotonic()
    with bell.listen(state.settings.data_dir, job.id) as ended:
        while not job.finished and (waited := time.monotonic() - start) < seconds:
            if state.stopping() or await request.is_disconnected():
                break
            # Without a ring, looking ever less often adds about a twentieth to any wait.
            with suppress(TimeoutError):
                async with asyncio.timeout(min(0.02 + waited / 20, 0.25)):
                    await asyncio.get_running_loop().sock_recv(ended, 1)
            with suppress(OperationalError):  # The job outlasts a database's restart, and so does the wait.
                job = await run_in_threadpool(look_up, state.database, job.id)
    return job


def look_up(database: Database, id: str) -> Job:
    with database.read() as connection:
        return queue.get(connection, id)
