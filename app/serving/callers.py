"""An Authorization header is turned into a caller here."""

import re
from functools import lru_cache

from app.core.changes import subject
from app.core.settings import Settings
from app.core.urgent import UrgentWork
from app.keys import store as keys
from app.keys.roles import Caller
from app.serving.cache import Cache, Cached

is_public = re.compile(r"/|/healthz|/readyz|/openapi\.json|/docs(/.*)?|/console/.*|/v2/health/\w+").fullmatch


class Callers:
    """Callers are only as current as the cache, so confirm that first."""

    def __init__(self, settings: Settings, cache: Cache, urgent: UrgentWork) -> None:
        self._cache = cache
        self._urgent = urgent
        self._admin = keys.digest(keys.admin_key(settings).encode())

    def known(self, authorization: bytes) -> Caller | None:
        digest, key_subject = _parse(authorization)
        return keys.ADMIN if digest == self._admin else self._cache.get(key_subject)

    async def look_up(self, authorization: bytes) -> Caller:
        digest, key_subject = _parse(authorization)

        async def load() -> Cached:
            return Cached(await self._urgent.read(lambda connection: keys.identify(connection, digest)))

        caller: Caller = await self._cache.load(key_subject, load)
        return caller


@lru_cache(256)
def _parse(authorization: bytes) -> tuple[str, str]:
    scheme, _, secret = authorization.partition(b" ")
    if scheme.lower() != b"bearer" or not secret.strip():
        raise keys.unauthorized("This needs a key, sent as the header 'Authorization: Bearer KEY'.")
    digest = keys.digest(secret.strip())
    return digest, subject("key", digest)
