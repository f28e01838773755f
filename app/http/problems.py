"""Every error as an RFC 9457 problem."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from app.errors import ApiError, explain
from app.http.schemas import example
from app.storage.database import UNAVAILABLE
from core.errors import InputError

MEDIA_TYPE = "application/problem+json"
_log = logging.getLogger("topicdesk")


class Problem(BaseModel):
    model_config = example(
        type="about:blank", title="Not Found", status=404, code="model_not_found", detail="No model has this id."
    )

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "description": "`code` is stable, and `detail` names the cause and the fix.",
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
}


def problem_response(status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    printable = detail.encode(errors="backslashreplace").decode()  # It may quote a lone surrogate.
    problem = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=printable)
    return Response(orjson.dumps(problem.model_dump()), status, headers, MEDIA_TYPE)


def answer_with_problems(app: FastAPI) -> None:
    for kind in (ApiError, InputError, RequestValidationError, HTTPException, *UNAVAILABLE, Exception):
        app.add_exception_handler(kind, _respond)


async def _respond(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and isinstance(error.__cause__, ApiError):
        error = error.__cause__  # Raised while FastAPI was reading the body.
    match error:
        case ApiError():
            return problem_response(error.status, error.code, error.detail, error.headers)
        case InputError():
            return problem_response(422, error.code, error.detail)
        case RequestValidationError(body=bytes()):
            return problem_response(415, "not_json", "Send the body as JSON, with `Content-Type: application/json`.")
        case RequestValidationError():
            first = error.errors()[0]
            if first["type"] == "json_invalid":
                detail = f"The body is not JSON: {first['ctx']['error']} at character {first['loc'][-1]}."
                return problem_response(422, "invalid_json", detail)
            return problem_response(422, "invalid_request", explain(error.errors(), skip=1))
        case HTTPException(status_code=400):
            reason = str(error.__cause__ or error.detail)[:200]
            return problem_response(422, "unreadable_body", f"The body cannot be read: {reason}")
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            detail = f"{request.method} {request.scope['path'][:200]}: {error.detail}. The routes are listed at /docs."
            return problem_response(error.status_code, code, detail, error.headers)
        case _ if isinstance(error, UNAVAILABLE):
            _log.error("The database is unavailable: %s", getattr(error, "orig", error))
            detail = "The database is busy, full or unreachable. Try again shortly."
            return problem_response(503, "database_unavailable", detail, {"Retry-After": "5"})
    return problem_response(500, "internal_error", "The service has a fault. Its log holds the details.")
