"""/v1/deployments: making, changing and undoing. Traffic and batches have routes of their own."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Path, Query, Response

from app.core.dependencies import Config, Db, Pager
from app.core.schemas import NAME, Page
from app.core.tables import deployments, revisions
from app.deployments import preview, store, traffic_routes
from app.deployments.batches import routes as batches
from app.deployments.editing import Editor
from app.deployments.etags import require_match
from app.deployments.evidence import Evidence
from app.deployments.schemas import (
    Change,
    ChangeOptions,
    Creation,
    Deployment,
    Revision,
    Rollback,
    Trial,
    ViewOptions,
)
from app.keys.access import Who, may
from app.monitoring.attention import last_day

IfMatch = Annotated[
    str | None, Header(description="The ETag last seen. If it is stale, the answer is a 412.")
]
NewName = Annotated[str, Path(pattern=NAME, max_length=100)]


async def _editor(
    name: str,
    database: Db,
    settings: Config,
    caller: Who,
    options: Annotated[ChangeOptions, Query()],
    if_match: IfMatch = None,
) -> Editor:
    return Editor(database, settings, name, caller.name, if_match, options.dry_run, options.prices)


Edit = Annotated[Editor, Depends(_editor)]

own = APIRouter(prefix="/v1/deployments")


@own.get("", dependencies=[may("read")])
def list_deployments(database: Db, paging: Pager) -> Page[Deployment]:
    """Deployments, newest first, each with its last day's volume and whatever needs attention."""
    with database.read() as connection:
        page = paging.fetch(connection, store.CURRENT, deployments.c.id, store.as_stored_revision)
        days = last_day(connection, {now.id: now.model for now in page.items})
    return Page(items=[now.describe(recent=days[now.id]) for now in page.items], next=page.next)


@own.put("/{name}", status_code=201, dependencies=[may("operate")])
def create_deployment(name: NewName, request: Creation, editor: Edit, response: Response) -> Deployment:
    """Give a model a name to be served under, with a threshold or a rule."""
    return _tagged(response, editor.create(request))


@own.get("/{name}", dependencies=[may("read")])
def get_deployment(
    name: str,
    database: Db,
    settings: Config,
    options: Annotated[ViewOptions, Query()],
    response: Response,
) -> Deployment:
    """The current revision, and its ETag."""
    with database.read() as connection:
        now = store.current(connection, name)
        day = last_day(connection, {now.id: now.model})[now.id]
        evidence = Evidence(settings, connection, now.id)
        outcome = preview.effect(evidence, now, now, options.prices) if options.effect else None
    return _tagged(response, now.describe(recent=day, effect=outcome))


@own.patch("/{name}", dependencies=[may("operate")])
def change_deployment(request: Change, editor: Edit, response: Response) -> Deployment:
    """Append a revision. No request that starts after this answer is served by an older one."""
    return _tagged(response, editor.change(request))


@own.delete("/{name}", status_code=204, dependencies=[may("operate")])
def delete_deployment(
    name: str, database: Db, options: Annotated[Trial, Query()], if_match: IfMatch = None
) -> None:
    """Stop serving it, and forget its history, traffic and feedback."""
    with database.write() as connection:
        now = store.current(connection, name)
        require_match(connection, now, if_match)
        if not options.dry_run:
            store.remove(connection, now)


@own.get("/{name}/revisions", dependencies=[may("read")])
def list_revisions(name: str, database: Db, paging: Pager) -> Page[Revision]:
    """Who changed what, when and why, with the whole state of each revision. Newest first."""
    with database.read() as connection:
        query = store.HISTORY.where(deployments.c.id == store.current(connection, name).id)
        return paging.fetch(
            connection, query, revisions.c.revision, lambda row: Revision(**row._asdict() | row.state)
        )


@own.post("/{name}/rollback", dependencies=[may("operate")])
def roll_back(request: Rollback, editor: Edit, response: Response) -> Deployment:
    """Append a revision with exactly the state of an earlier one. Its rule is not worked out again."""
    return _tagged(response, editor.change(request))


def _tagged(response: Response, deployment: Deployment) -> Deployment:
    if deployment.etag:
        response.headers["ETag"] = deployment.etag
    return deployment


router = APIRouter(tags=["deployments"])
for part in (own, traffic_routes.router, batches.router):
    router.include_router(part)
