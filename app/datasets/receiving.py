"""An upload's body, written to disk as it arrives."""

from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import BinaryIO

from fastapi.concurrency import run_in_threadpool
from python_multipart import MultipartParser
from python_multipart.exceptions import MultipartParseError
from python_multipart.multipart import parse_options_header

from app.core.errors import invalid

_WRITE_BYTES = 2**20  # A smaller write would not repay the hand-over to a thread.
_FIELD_BYTES = 2**20  # A form's other fields are held in memory, so their size and number are bounded.
_MOST_PARTS = 1000


async def receive(content_type: str | None, body: AsyncIterator[bytes], path: Path) -> dict[str, list[str]]:
    """Saves the body, or its multipart field `file`. Gives the form's other fields."""
    media_type, parameters = parse_options_header(content_type)
    if media_type.lower() != b"multipart/form-data" or not parameters.get(b"boundary"):
        await save_body(body, path)
        return {}
    with path.open("wb") as file:
        form = _Form(file)
        try:
            await _pour(body, form.parser(parameters[b"boundary"]).write)
        except (MultipartParseError, ValueError) as error:
            raise invalid("invalid_multipart", f"The multipart body is malformed: {error}.") from None
        return form.finish()


async def save_body(body: AsyncIterator[bytes], path: Path) -> None:
    with path.open("wb") as file:
        await _pour(body, file.write)


async def _pour(body: AsyncIterator[bytes], write: Callable[[bytes], object]) -> None:
    """Writes on a thread, so that a slow disk holds up no prediction."""
    pending = bytearray()
    async for piece in body:
        pending += piece
        if len(pending) >= _WRITE_BYTES:
            await run_in_threadpool(write, bytes(pending))
            pending.clear()
    await run_in_threadpool(write, bytes(pending))


class _Form:
    """Starlette's own form reader would spool gigabytes to the system's temporary folder first."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._parts: list[tuple[str, bytearray]] = []
        self._header = bytearray()
        self._name = ""
        self._kept = 0
        self._ended = False

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header,
                "on_header_value": self._on_header,
                "on_header_end": self._on_header_end,
                "on_headers_finished": self._on_part,
                "on_part_data": self._on_data,
                "on_end": self._on_end,
            },
        )

    def finish(self) -> dict[str, list[str]]:
        fields: dict[str, list[str]] = {}
        for name, value in self._parts:
            fields.setdefault(name, []).append(value.decode(errors="replace"))
        if not self._ended:
            raise invalid("invalid_multipart", "The multipart body stops before its closing boundary.")
        if len(fields.pop("file", [])) != 1:
            raise invalid("invalid_multipart", "Send one table, in the field `file`: curl -F file=@table.csv")
        return fields

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._keep(self._header, data[start:end])

    def _on_header_end(self) -> None:
        if self._header.lower().startswith(b"content-disposition"):
            _, parameters = parse_options_header(bytes(self._header))
            self._name = parameters.get(b"name", b"").decode(errors="replace")
        self._header.clear()

    def _on_part(self) -> None:
        self._parts.append((self._name, bytearray()))
        self._name = ""

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        name, value = self._parts[-1]
        if name == "file":
            self._file.write(memoryview(data)[start:end])
        else:
            self._keep(value, data[start:end])

    def _on_end(self) -> None:
        self._ended = True

    def _keep(self, buffer: bytearray, piece: bytes) -> None:
        self._kept += len(piece)
        if self._kept > _FIELD_BYTES or len(self._parts) > _MOST_PARTS:
            raise invalid(
                "invalid_multipart", "The form's other fields are too large. The table goes in `file`."
            )
        buffer += piece
