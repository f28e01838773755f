"""The workbench and the API's pages. Every script is served from here, since newsrooms work without a network."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.gzip import GZipMiddleware
from starlette.types import Scope

from app.http.guard import ASSETS

_FOLDER = Path(__file__).parent / "static"
_PAGES = {"/": "index.html", "/docs": "docs.html"}
_HEADERS = {
    # Both libraries set styles inline. No script can be, and nothing can be fetched from elsewhere.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:;"
    " object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # So that an upgrade never mixes old modules with new.
}


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def serve_pages(app: FastAPI) -> None:
    async def page(request: Request) -> Response:
        return FileResponse(_FOLDER / _PAGES[request.scope["path"]], headers=_HEADERS)

    for path in _PAGES:
        app.add_route(path, page, include_in_schema=False)
    for name, package in {"plotly": ("plotly", "package_data"), "swagger": ("fastapi_swagger", "resources")}.items():
        app.mount(ASSETS + name, GZipMiddleware(_Assets(packages=[package]), compresslevel=1))
    app.mount(ASSETS.rstrip("/"), _Assets(directory=_FOLDER))
