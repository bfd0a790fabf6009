"""An endpoint says which protocol answers a path, and for which deployment or model."""

import re
from functools import lru_cache
from typing import NamedTuple

from app.core.changes import subject
from app.serving.protocols.base import WireProtocol
from app.serving.protocols.native import Predict, PredictProba
from app.serving.protocols.open_inference import OpenInference

PROTOCOLS: tuple[WireProtocol, ...] = (
    Predict(),
    PredictProba(),
    OpenInference(),
)

LONGEST_PATH = 1000
"""No prediction's path is longer. Longer ones are not looked up, so that they are not remembered."""

_ROUTES = [
    (re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>[^/]+)", re.escape(route))), route, protocol)
    for protocol in PROTOCOLS
    for route in protocol.paths
]


class Endpoint(NamedTuple):
    route: str
    protocol: WireProtocol
    name: str
    deployment: str | None
    """This is the name again, or None if the name is a bare model's id."""
    subject: str


@lru_cache(4096)
def find_endpoint(path: str) -> Endpoint | None:
    for pattern, route, protocol in _ROUTES:
        if found := pattern.fullmatch(path):
            deployment = found.groupdict().get("name")
            topic = subject("deployment", deployment) if deployment else subject("model", found[1])
            return Endpoint(route, protocol, found[1], deployment, topic)
    return None


def protocol_of_errors(path: str) -> WireProtocol:
    owners = (protocol for protocol in PROTOCOLS if protocol.prefix and path.startswith(protocol.prefix))
    return next(owners, PROTOCOLS[0])
