"""A prediction request is parsed, checked for size, scored and written here, on the loop or on a thread."""

from app.serving.bodies import RequestBody
from app.serving.capacity import SMALL_BYTES
from app.serving.protocols.base import Headers, Reply, WireProtocol
from app.serving.snapshot import Snapshot
from models.errors import Notice
from models.scoring import Fault


def answer(
    protocol: WireProtocol,
    snapshot: Snapshot,
    content: bytes,
    headers: Headers,
    body: RequestBody,
    notices: list[Notice],
    only_if_quick: bool,
) -> Reply | None:
    """With `only_if_quick`, a request of many rows gives None, and nothing is recorded or claimed."""
    question = protocol.parse(snapshot, content, headers)
    size = snapshot.loaded.answer_bytes(question.rows, question.explain)
    if only_if_quick and not snapshot.loaded.is_quick(question.rows, size):
        return None
    if size > SMALL_BYTES:
        body.claim(size)
    prediction = snapshot.predict(question)
    warnings = [*map(Fault.notice, prediction.tolerated), *notices]
    return protocol.write(snapshot, question, prediction, warnings)
