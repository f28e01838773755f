"""How routes take large bodies: JSON without stalling other requests, and files one at a time."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from app.errors import ApiError

_LARGE_BYTES = 1_000_000


class JsonRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_aside(request: Request) -> Response:
            if "json" in request.headers.get("content-type", "") and len(await request.body()) > _LARGE_BYTES:
                # FastAPI validates on whichever loop calls it, so this request gets a loop of its own.
                return await run_in_threadpool(asyncio.run, handle(request))
            return await handle(request)

        return handle_aside


async def one_file_only(request: Request) -> None:
    """FastAPI would keep the last file, and ignore options in the URL, without a word."""
    if len((await request.form()).getlist("file")) > 1:
        raise ApiError(422, "invalid_request", "Send one `file` in each request, or put them all in a zip.")
    if request.query_params:
        raise ApiError(422, "invalid_request", "Send options as form fields beside `file`, and not in the URL.")
