"""The pages for people: the dashboard's files, and the list of routes."""

import json
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse

from blocktimer.node.api.schema import query_names
from blocktimer.primitives.errors import NotFound
from blocktimer.primitives.events import REMOVALS

DASHBOARD = Path(__file__).parent.parent / "dashboard"

# Stated here, because a machine's own table of types may call scripts plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".ico": "image/x-icon",
    ".woff2": "font/woff2",
}

router = APIRouter(include_in_schema=False)


@router.get("/")
def index() -> Response:
    return dashboard_file("index.html")


@router.get("/dashboard/removals.js")
def removals_script() -> Response:
    """Written from the events themselves, so that the dashboard keeps no list of its own."""
    return Response(f"export const REMOVALS = {json.dumps(REMOVALS)};\n", media_type=_MEDIA_TYPES[".js"])


@router.get("/dashboard/{name:path}")
def dashboard_file(name: str) -> Response:
    # The request picks from the listing, and never becomes a path itself.
    for path in DASHBOARD.rglob("*"):
        if path.relative_to(DASHBOARD).as_posix() == name and path.suffix in _MEDIA_TYPES:
            return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix])
    raise NotFound(f"the dashboard has no file {name[:80]!r}; open / instead")


@router.get("/docs")
def docs(request: Request) -> Response:
    """Plain text, as FastAPI's own page loads its scripts from a CDN."""
    lines = [
        "The routes of this node. /openapi.json has their parameters and records, for any OpenAPI viewer."
    ]
    for path, methods in request.app.openapi()["paths"].items():
        for method, route in methods.items():
            names = query_names(route)
            query = f"?{'&'.join(names)}" if names else ""
            lines.append(f"{method.upper()} {path}{query}\n    {route['description']}")
    return PlainTextResponse("\n\n".join(lines) + "\n")
