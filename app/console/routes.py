"""These routes serve the console's files. They need no key, since the page gets all its data from the API."""

import gzip
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

_GZIP_LEVEL = 6
"""This is zlib's default. Python's default of 9 takes longer for a file that is hardly smaller."""

_CONTENT_SECURITY_POLICY = (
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
    "Content-Security-Policy": "; ".join(_CONTENT_SECURITY_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # A browser keeps the files but checks their ETags, so that the modules of two releases never mix.
    "Cache-Control": "no-cache",
}


@router.get("/")
async def page(request: Request) -> Response:
    """Get the console's only HTML page, whose script draws every view."""
    return await static_file("index.html", request)


@router.get("/console/plotly.js")
def chart_library(request: Request) -> Response:
    """Get the charting script from the plotly wheel, whose Python package is never imported."""
    etag, script = _gzipped_plotly()
    headers = _HEADERS | {"ETag": etag, "Vary": "Accept-Encoding"}
    if request.headers.get("if-none-match") == etag:
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(script, headers=headers | {"Content-Encoding": "gzip"}, media_type="text/javascript")
    return FileResponse(_plotly_path(), headers=headers, media_type="text/javascript")


@router.get("/console/{path:path}")
async def static_file(path: str, request: Request) -> Response:
    """Get a script, a style sheet or the icon."""
    files = StaticFiles(directory=Path(__file__).with_name("static"))
    response = await files.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    return response


@cache
def _gzipped_plotly() -> tuple[str, bytes]:
    """Returns the script's ETag and its gzipped bytes."""
    script = gzip.compress(_plotly_path().read_bytes(), compresslevel=_GZIP_LEVEL)
    return f'W/"{distribution("plotly").version}"', script


def _plotly_path() -> Path:
    return Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
