"""These routes create, list and revoke keys, and describe the caller's own."""

from dataclasses import asdict

from fastapi import APIRouter, Response

from app.core.dependencies import Db, Pager, Reports, Urgent
from app.core.schemas import Page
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


@router.get("/keys", response_model=Page[Key], dependencies=[may("manage keys")])
async def list_keys(reports: Reports, paging: Pager) -> Response:
    """List the keys in force, without the admin key that the server was started with."""
    return await reports.respond(store.page, paging)


@router.delete("/keys/{id}", status_code=204, dependencies=[may("manage keys")])
async def revoke_key(id: str, urgent: Urgent) -> None:
    """Revoke a key. No request that starts after this answer can use the key, on any worker."""
    await urgent.write(lambda connection: store.revoke(connection, id))


@router.get("/me")
async def describe_caller(caller: Who) -> Identity:
    """Get the name, role and rights of the key that makes this request."""
    return Identity(**asdict(caller), rights=list(RIGHTS[caller.role]))
