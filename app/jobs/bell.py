"""Waking a process on this machine that waits for news of a job. The news itself is in the database.

A ring may be lost, and reaches no other machine, so whoever listens also looks from time to time.
"""

import socket
import zlib
from contextlib import suppress
from pathlib import Path


def listen(data_dir: Path, topic: str) -> socket.socket:
    """Readable once the topic is rung. It stays silent off Linux, or if the topic has a listener already."""
    bell = _socket()
    with suppress(OSError):
        bell.bind(_address(data_dir, topic))
    return bell


def ring(data_dir: Path, topic: str) -> None:
    with _socket() as bell, suppress(OSError):
        bell.sendto(b"!", _address(data_dir, topic))


def _socket() -> socket.socket:
    bell = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    bell.setblocking(False)
    return bell


def _address(data_dir: Path, topic: str) -> str:
    """The NUL makes it a name that has no file, and that goes when its process does."""
    return f"\0linserve/{zlib.crc32(bytes(data_dir))}/{topic}"
