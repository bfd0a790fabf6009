"""These functions create, look up and revoke keys. The database holds only a hash of each secret."""

import hashlib
import os
import secrets
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select

from app.core.changes import announce
from app.core.errors import Problem, not_found
from app.core.files import sync
from app.core.ids import new_id
from app.core.schemas import Page, Paging
from app.core.settings import Settings
from app.core.tables import keys
from app.keys.roles import Caller
from app.keys.schemas import Key, KeyRequest, NewKey

ADMIN = Caller("key_admin", "admin", "admin")


def digest(secret: bytes) -> str:
    """Secrets are 256 random bits, so a quick hash is as safe as a slow one."""
    return hashlib.sha256(secret).hexdigest()


def create(connection: Connection, request: KeyRequest) -> NewKey:
    secret = _new_secret()
    row = {"id": new_id("key"), "created_at": time.time(), **request.model_dump()}
    key_digest = digest(secret.encode())
    connection.execute(insert(keys).values(digest=key_digest, **row))
    # With this entry in the change log, workers notice a restore to a time before the key existed.
    announce(connection, "key", key_digest)
    return NewKey(key=secret, **row)


def revoke(connection: Connection, id: str) -> None:
    revoked = connection.execute(delete(keys).where(keys.c.id == id).returning(keys.c.digest)).scalar()
    if revoked is None:
        raise not_found("key", id)
    announce(connection, "key", revoked)


def page(connection: Connection, paging: Paging) -> Page[Key]:
    return paging.fetch(connection, select(keys), keys.c.id, lambda row: Key(**row._asdict()))


def identify(connection: Connection, key_digest: str) -> Caller:
    row = connection.execute(select(keys).where(keys.c.digest == key_digest)).first()
    if row is None:
        raise unauthorized("This key is unknown, or has been revoked.")
    return Caller(row.id, row.name, row.role, tuple(row.deployments) if row.deployments else None)


def unauthorized(detail: str) -> Problem:
    return Problem(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})


def admin_key(settings: Settings) -> str:
    """Returns the configured admin key, or else the one in the data directory, made at the first start."""
    if settings.admin_key:
        return settings.admin_key
    if not settings.admin_key_file.exists():
        # A hard link appears with its whole content and never replaces a file, so two first starts agree on
        # one key. Only its owner can read a temporary file, so the key is never exposed.
        with tempfile.NamedTemporaryFile("w", dir=settings.data_dir) as draft, suppress(FileExistsError):
            print(_new_secret(), file=draft, flush=True)
            sync(Path(draft.name))
            os.link(draft.name, settings.admin_key_file)
    return settings.admin_key_file.read_text().strip()


def _new_secret() -> str:
    return f"lsk_{secrets.token_urlsafe(32)}"
