"""What an operator sees of requests: an id for each, a line in the log, and Prometheus's counters."""

import logging
import re
import secrets
import time
from collections.abc import Iterator
from http import HTTPMethod

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import ColumnElement, Connection, func, select
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.http.schemas import download
from app.logs import request_id
from app.queue.leases import Job
from app.queue.states import Status
from app.service import TheService
from app.storage.database import UNAVAILABLE, Database
from app.storage.sql import clock
from app.storage.tables import models

_HEADER = b"x-request-id"
_USABLE_ID = re.compile(rb"[\w-]{1,64}")
_METHODS = frozenset(HTTPMethod)
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
_requests = Counter("topicdesk_requests", "Requests answered.", ["method", "route", "status"])
_durations = Histogram("topicdesk_request_seconds", "Time to answer.", ["method", "route"], buckets=_SECONDS)
_log = logging.getLogger("topicdesk")

router = APIRouter(tags=["Service"])


class Monitor:
    """It records a route's template and never its URL, which holds searches and ids."""

    def __init__(self, app: ASGIApp, log_requests: bool) -> None:
        self._app, self._log_requests = app, log_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = dict(scope["headers"]).get(_HEADER, b"")
        own = given.decode() if _USABLE_ID.fullmatch(given) else secrets.token_hex(8)
        status = 500
        began = time.perf_counter()
        request_id.set(own)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message.get("headers", ()), (_HEADER, own.encode())]
            await send(message)

        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            method = scope["method"] if scope["method"] in _METHODS else "other"
            seconds = time.perf_counter() - began
            route = getattr(scope.get("route"), "path", "other")
            _requests.labels(method, route, status).inc()
            _durations.labels(method, route).observe(seconds)
            if self._log_requests:
                fields = {"method": method, "route": route, "status": status, "ms": round(1e3 * seconds, 1)}
                _log.info("Request", extra={"fields": fields})


def _count_by(connection: Connection, column: ColumnElement[str], *conditions: ColumnElement[bool]) -> dict[str, int]:
    return dict(connection.execute(select(column, func.count()).where(*conditions).group_by(column)).all())


class _Queue(Collector):
    """From the database, so every API process reports the same, and workers need no port."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            with self._database.read() as connection:
                statuses = _count_by(connection, models.c.status)
                waiting = _count_by(connection, models.c.job, models.c.lease_expires_at <= clock(connection))
        except UNAVAILABLE:
            yield GaugeMetricFamily("topicdesk_database_up", "Whether the database answers.", 0)
            return
        yield GaugeMetricFamily("topicdesk_database_up", "Whether the database answers.", 1)
        for name, meaning, label, kinds, counts in (
            ("topicdesk_models", "Models.", "status", Status, statuses),
            ("topicdesk_jobs_waiting", "Jobs that no worker holds.", "job", Job, waiting),
        ):
            gauge = GaugeMetricFamily(name, meaning, labels=[label])
            for kind in kinds:
                gauge.add_metric([kind], counts.get(kind, 0))
            yield gauge


@router.get("/metrics", summary="Counters for Prometheus", **download({"text/plain": "topicdesk_database_up 1.0"}))
def read_counters(service: TheService) -> Response:
    queue = CollectorRegistry()
    queue.register(_Queue(service.database))
    return Response(generate_latest(REGISTRY) + generate_latest(queue), media_type=CONTENT_TYPE_LATEST)
