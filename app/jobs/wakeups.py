"""A notification wakes a process on this machine that is waiting for a job to be queued or to end.

It carries no data, since the job's state is in the database. A notification may be lost, and never reaches
another machine, so every listener also polls the database.
"""

import socket
import zlib
from contextlib import suppress
from pathlib import Path


def listen(data_dir: Path, topic: str) -> socket.socket:
    """Returns a socket that becomes readable when the topic is notified.

    The socket stays silent on systems other than Linux, and if the topic already has a listener.
    """
    listener = _socket()
    with suppress(OSError):
        listener.bind(_address(data_dir, topic))
    return listener


def notify(data_dir: Path, topic: str) -> None:
    with _socket() as sender, suppress(OSError):
        sender.sendto(b"!", _address(data_dir, topic))


def _socket() -> socket.socket:
    datagrams = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    datagrams.setblocking(False)
    return datagrams


def _address(data_dir: Path, topic: str) -> str:
    """The leading NUL makes this an abstract socket address, which has no file and ends with its process."""
    return f"\0linserve/{zlib.crc32(bytes(data_dir))}/{topic}"
