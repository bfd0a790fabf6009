"""The console's files. They are public: all that the page shows, it asks of the API with the user's key."""

import gzip
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # Kept, but checked by ETag, so that two releases' modules never mix.
}


@router.get("/")
async def page(request: Request) -> Response:
    """The one page, whose script draws all the others."""
    return await static_file("index.html", request)


@router.get("/console/plotly.js")
def chart_library(request: Request) -> Response:
    """The script in plotly's wheel. Its Python package is never imported."""
    etag, script = _packed_plotly()
    headers = _HEADERS | {"ETag": etag, "Vary": "Accept-Encoding"}
    if request.headers.get("if-none-match") == etag:
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(script, headers=headers | {"Content-Encoding": "gzip"}, media_type="text/javascript")
    return Response(gzip.decompress(script), headers=headers, media_type="text/javascript")


@router.get("/console/{path:path}")
async def static_file(path: str, request: Request) -> Response:
    """A script, a style sheet or the icon."""
    files = StaticFiles(directory=Path(__file__).with_name("static"))
    response = await files.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    return response


@cache
def _packed_plotly() -> tuple[str, bytes]:
    wheel = distribution("plotly")
    script = Path(str(wheel.locate_file("plotly/package_data/plotly.min.js"))).read_bytes()
    return f'W/"{wheel.version}"', gzip.compress(script, compresslevel=6)
