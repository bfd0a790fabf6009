"""The reporter and the previewer run this loop, which answers each call of a `Reporter` on a thread."""

import pickle
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import IO

import psutil
from pydantic_core import to_json

from app.core.database import Database
from app.core.errors import as_problem
from app.core.reporter import LENGTH_BYTES, PIECE_BYTES, Call, Reply
from app.core.settings import GiB, Settings

_MAX_IDLE_BYTES = GiB
"""Allocators keep the memory that a large report took. An idle process above this exits and is replaced."""
_POLL_SECONDS = 1.0
"""An idle process checks this often whether it should stop."""


def holds_too_much_memory() -> bool:
    return bool(psutil.Process().memory_info().rss >= _MAX_IDLE_BYTES)


def serve_calls(settings: Settings, listener: socket.socket, should_stop: Callable[[], bool]) -> None:
    """Answers the workers' calls until none is running and `should_stop` returns true."""
    listener.settimeout(_POLL_SECONDS)
    running: list[threading.Thread] = []
    with closing(Database(settings)) as database:
        while running or not should_stop():
            with suppress(TimeoutError):
                worker, _ = listener.accept()
                thread = threading.Thread(target=_answer, args=(settings, database, worker), daemon=True)
                thread.start()
                running.append(thread)
            running = [thread for thread in running if thread.is_alive()]


def _answer(settings: Settings, database: Database, worker: socket.socket) -> None:
    """A large document waits in a temporary file, so a slow client holds no memory or database connection."""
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
