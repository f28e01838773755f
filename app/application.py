"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Literal

from fastapi import APIRouter, FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi.middleware.cors import CORSMiddleware
from pydantic import BaseModel
from sqlalchemy import select
from starlette.types import ASGIApp

from app import monitoring
from app.aliases import routes as aliases
from app.corpora import routes as corpora
from app.http import problems
from app.http.guard import Guard
from app.http.schemas import example
from app.inference import routes as inference
from app.jobs.child import Child
from app.jobs.worker import Worker
from app.models import routes as models
from app.newsroom import routes as newsroom
from app.service import Service, TheService
from app.storage.tables import lineages
from app.topics import routes as topics
from app.web.routes import serve_pages
from core.model.manifest import PRODUCT_VERSION
from core.warm_up import warm_up_inference

router = APIRouter(tags=["Service"])


class Health(BaseModel):
    model_config = example(status="ok", version="1.0.0")

    status: Literal["ok"] = "ok"
    version: str = PRODUCT_VERSION


@router.get("/health", summary="Whether the service can do its work")
def read_health(service: TheService) -> Health:
    with service.database.read() as connection:
        connection.execute(select(lineages.c.id).limit(1))
    return Health()


def create_app(service: Service, child: Child | None) -> ASGIApp:
    """The database must have been migrated. With a `child`, a worker runs beside the API."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        worker = child and Worker(service, child)
        warm_up_inference()
        service.models.glance.attach()
        if worker:
            worker.wait_until_warm()
            worker.start()
        yield
        if worker:
            await run_in_threadpool(worker.stop)

    app = FastAPI(
        title="Topicdesk",
        summary="Topic modelling for newsrooms.",
        version=PRODUCT_VERSION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses=problems.DOCUMENTED,
    )
    app.state.service = service
    # Routes are tried in order, and inference is called most.
    for feature in (
        inference.router,
        models.router,
        topics.router,
        newsroom.router,
        aliases.router,
        corpora.router,
        monitoring.router,
        router,
    ):
        app.include_router(feature)
    serve_pages(app)
    problems.answer_with_problems(app)
    app.add_middleware(Guard, settings=service.settings)
    if service.settings.api_key:
        _document_key(app.openapi())
    # These go around the whole application, so that the answer to a fault gets their headers too.
    shared: ASGIApp = app
    if origins := service.settings.cors_origins:
        shared = CORSMiddleware(app, origins, ["*"], ["*"], expose_headers=["Location", "Retry-After", "X-Request-ID"])
    return monitoring.Monitor(shared, service.settings.log_requests)


def _document_key(openapi: dict[str, Any]) -> None:
    """Gives /docs its Authorize button."""
    openapi["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    openapi["security"] = [{"key": []}]
