"""/v1/keys"""

from dataclasses import asdict

from fastapi import APIRouter
from sqlalchemy import select

from app.core.dependencies import Db, Pager
from app.core.schemas import Page
from app.core.tables import keys
from app.keys import store
from app.keys.access import Who, may
from app.keys.roles import RIGHTS
from app.keys.schemas import Identity, Key, KeyRequest, NewKey

router = APIRouter(prefix="/v1", tags=["keys"])


@router.post("/keys", status_code=201, dependencies=[may("manage keys")])
def create_key(request: KeyRequest, database: Db) -> NewKey:
    """Make a key. Its secret is in this answer and nowhere else."""
    with database.write() as connection:
        return store.create(connection, request)


@router.get("/keys", dependencies=[may("manage keys")])
def list_keys(database: Db, paging: Pager) -> Page[Key]:
    """The keys in force, without the admin key that the server was started with."""
    with database.read() as connection:
        return paging.fetch(connection, select(keys), keys.c.id, lambda row: Key(**row._asdict()))


@router.delete("/keys/{id}", status_code=204, dependencies=[may("manage keys")])
def revoke_key(id: str, database: Db) -> None:
    """No request that starts after this answer can use the key, on any worker."""
    with database.write() as connection:
        store.revoke(connection, id)


@router.get("/me")
async def describe_caller(caller: Who) -> Identity:
    """The name, role and rights of the key that asks."""
    return Identity(**asdict(caller), rights=list(RIGHTS[caller.role]))
