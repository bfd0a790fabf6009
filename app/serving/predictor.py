"""From a prediction request's body to its reply: on the event loop if that is quick, and else on a thread."""

from app.serving.bodies import RequestBody
from app.serving.capacity import BULKY_BYTES, SMALL_BYTES
from app.serving.protocols.base import Headers, Reply, WireProtocol
from app.serving.snapshot import Snapshot
from models.errors import Notice


def answer(
    protocol: WireProtocol,
    snapshot: Snapshot,
    content: bytes,
    headers: Headers,
    body: RequestBody,
    notices: list[Notice],
    only_if_quick: bool,
) -> Reply | None:
    """With `only_if_quick` it gives up on a bulky request, having recorded and claimed nothing."""
    if only_if_quick and len(content) > BULKY_BYTES:
        return None
    question = protocol.parse(snapshot, content, headers)
    size = snapshot.loaded.answer_bytes(question.rows, question.explain)
    if only_if_quick and not snapshot.loaded.is_quick(question.rows, size):
        return None
    if size > SMALL_BYTES:
        body.claim(size)
    prediction = snapshot.predict(question)
    prediction.warnings += notices
    return protocol.write(snapshot, question, prediction)
