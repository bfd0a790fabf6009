"""These routes make, change and roll back deployments. Traffic and batches have routes of their own."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Path, Query, Response
from sqlalchemy import Connection

from app.core.dependencies import Config, Pager, Previews, Reports, Urgent
from app.core.schemas import NAME, Page
from app.deployments import store, traffic_routes, views
from app.deployments.editing import Edit, Editor
from app.deployments.etags import require_match
from app.deployments.preview import Previewer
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

IfMatch = Annotated[
    str | None, Header(description="The ETag last seen. If it is stale, the answer is a 412.")
]
NewName = Annotated[str, Path(pattern=NAME, max_length=100)]


async def _editor(
    urgent: Urgent, previews: Previews, settings: Config, options: Annotated[ChangeOptions, Query()]
) -> Editor:
    return Editor(urgent, Previewer(previews, settings, options.prices), options.dry_run)


Editing = Annotated[Editor, Depends(_editor)]

own = APIRouter(prefix="/v1/deployments")


@own.get("", response_model=Page[Deployment], dependencies=[may("read")])
async def list_deployments(reports: Reports, paging: Pager) -> Response:
    """Deployments, newest first, each with its last day's volume and whatever needs attention."""
    return await reports.respond(views.page, paging)


@own.put("/{name}", status_code=201, dependencies=[may("operate")])
async def create_deployment(
    name: NewName,
    request: Creation,
    editor: Editing,
    caller: Who,
    response: Response,
    if_match: IfMatch = None,
) -> Deployment:
    """Give a model a name to be served under, with a threshold or a rule."""
    return _tagged(response, await editor.apply(Edit(name, request, caller.name, if_match)))


@own.get("/{name}", dependencies=[may("read")])
async def get_deployment(
    name: str,
    reports: Reports,
    previews: Previews,
    settings: Config,
    options: Annotated[ViewOptions, Query()],
    response: Response,
) -> Deployment:
    """The current revision, and its ETag."""
    now, recent = await reports.call(views.current, name)
    effect = (
        await Previewer(previews, settings, options.prices).of_trial(now, now) if options.effect else None
    )
    return _tagged(response, now.describe(recent=recent, effect=effect))


@own.patch("/{name}", dependencies=[may("operate")])
async def change_deployment(
    name: str, request: Change, editor: Editing, caller: Who, response: Response, if_match: IfMatch = None
) -> Deployment:
    """Append a revision. No request that starts after this answer is served by an older one."""
    return _tagged(response, await editor.apply(Edit(name, request, caller.name, if_match)))


@own.delete("/{name}", status_code=204, dependencies=[may("operate")])
async def delete_deployment(
    name: str, urgent: Urgent, options: Annotated[Trial, Query()], if_match: IfMatch = None
) -> None:
    """Stop serving it, and forget its history, traffic and feedback."""

    def remove(connection: Connection) -> None:
        now = store.current(connection, name)
        require_match(connection, now, if_match)
        if not options.dry_run:
            store.remove(connection, now)

    await urgent.write(remove)


@own.get("/{name}/revisions", response_model=Page[Revision], dependencies=[may("read")])
async def list_revisions(name: str, reports: Reports, paging: Pager) -> Response:
    """Who changed what, when and why, with the whole state of each revision. Newest first."""
    return await reports.respond(views.history, name, paging)


@own.post("/{name}/rollback", dependencies=[may("operate")])
async def roll_back(
    name: str, request: Rollback, editor: Editing, caller: Who, response: Response, if_match: IfMatch = None
) -> Deployment:
    """Append a revision with exactly the state of an earlier one. Its rule is not worked out again."""
    return _tagged(response, await editor.apply(Edit(name, request, caller.name, if_match)))


def _tagged(response: Response, deployment: Deployment) -> Deployment:
    if deployment.etag:
        response.headers["ETag"] = deployment.etag
    return deployment


router = APIRouter(tags=["deployments"])
for part in (own, traffic_routes.router):
    router.include_router(part)
