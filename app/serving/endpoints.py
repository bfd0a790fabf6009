"""Which paths are predictions, of what, and in which protocol."""

import re
from functools import lru_cache, partial
from typing import NamedTuple

from app.core.changes import subject
from app.serving import native, open_inference
from app.serving.wire import Protocol

_PATH = re.compile(r"/(v1/deployments|v1/models|v2/models)/([^/]+)/(\w+)").fullmatch


class Endpoint(NamedTuple):
    route: str
    protocol: Protocol
    name: str
    deployment: str | None
    """The name again, unless it is a bare model's id."""
    subject: str


@lru_cache(4096)
def find_endpoint(path: str) -> Endpoint | None:
    found = _PATH(path)
    if found is None:
        return None
    collection, name, verb = found.groups()
    protocol: Protocol | None
    if collection == "v2/models":
        protocol = partial(open_inference.infer, name) if verb == "infer" else None
    else:
        protocol = {"predict": native.predict, "predict_proba": native.predict_proba}.get(verb)
    if protocol is None:
        return None
    if collection == "v1/models":
        return Endpoint(f"/{collection}/{{id}}/{verb}", protocol, name, None, subject("model", name))
    return Endpoint(f"/{collection}/{{name}}/{verb}", protocol, name, name, subject("deployment", name))
