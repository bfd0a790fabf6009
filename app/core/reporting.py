"""The other end of a `Reporter`: the process that runs the calls, each on a thread."""

import pickle
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import psutil
from pydantic_core import to_json

from app.core.database import Database
from app.core.errors import as_problem
from app.core.reporter import LENGTH_BYTES, PIECE_BYTES, Call, Reply
from app.core.settings import GiB, Settings

_BLOATED_BYTES = GiB
"""Allocators keep what a large report took. Past this, an idle process ends, and is replaced."""
_LOOK_SECONDS = 1.0


def serve_calls(settings: Settings, listener: socket.socket) -> None:
    database = Database(settings)
    listener.settimeout(_LOOK_SECONDS)
    running: list[threading.Thread] = []
    while running or psutil.Process().memory_info().rss < _BLOATED_BYTES:
        with suppress(TimeoutError):
            worker, _ = listener.accept()
            running.append(threading.Thread(target=_answer, args=(settings, database, worker), daemon=True))
            running[-1].start()
        running = [thread for thread in running if thread.is_alive()]


def _answer(settings: Settings, database: Database, worker: socket.socket) -> None:
    """A large document waits in a file that has no name, so a slow client holds no memory or connection."""
    with (
        suppress(OSError, EOFError),  # The worker no longer wants the answer.
        worker,
        worker.makefile("rb") as incoming,
        tempfile.SpooledTemporaryFile(PIECE_BYTES, dir=str(settings.data_dir)) as document,
    ):
        call: Call = pickle.load(incoming)
        try:
            reply = _run(call, database, document)
        except Exception as error:
            reply = Reply(problem=as_problem(error))
        message = pickle.dumps(reply)
        worker.sendall(len(message).to_bytes(LENGTH_BYTES) + message)
        if reply.document_bytes:
            worker.sendfile(document)


def _run(call: Call, database: Database, document: IO[bytes]) -> Reply:
    with database.snapshot() as connection:
        result = call.work(connection, *call.arguments, **call.keywords)
        if not call.wants_document:
            return Reply(result)
        for piece in result if isinstance(result, Iterator) else [to_json(result, inf_nan_mode="null")]:
            document.write(piece)
    size = document.tell()
    document.seek(0)
    return Reply(document.read()) if size <= PIECE_BYTES else Reply(document_bytes=size)
