"""/models: training, and a model's life."""

import asyncio
import time
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Header, Query, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from app.http.routing import JsonRoute, one_file_only
from app.http.schemas import Page, PagingQuery, Title, download
from app.models import store
from app.models.reports import edited_changes, edited_metrics
from app.models.schemas import ChangesView, MetricsView, ModelView, NewModel, SelectionView
from app.models.submission import submit
from app.models.transfer import export_model, import_model
from app.queue.states import UNFINISHED
from app.service import ModelName, Service, TheModel, TheService
from core.options import Options

_POLL_SECONDS = 0.1

router = APIRouter(prefix="/models", tags=["Models"], route_class=JsonRoute)


class ImportForm(Options):
    file: UploadFile
    name: Title | None = None


@router.post("", status_code=202, summary="Train a model in the background")
def create_model(
    request: NewModel,
    response: Response,
    service: TheService,
    idempotency_key: Annotated[str | None, Header(max_length=255, description="Makes a retry safe.")] = None,
) -> ModelView:
    model = submit(service, request, idempotency_key or None)
    response.headers["Location"] = f"/models/{model.id}"
    return model


@router.post("/import", status_code=201, summary="Import an exported model", dependencies=[Depends(one_file_only)])
def import_zip(
    form: Annotated[ImportForm, Form(media_type="multipart/form-data")], response: Response, service: TheService
) -> ModelView:
    model = import_model(service, form.file.file, form.name)
    response.headers["Location"] = f"/models/{model.id}"
    return model


@router.get("", summary="List models, oldest first")
def list_models(paging: PagingQuery, service: TheService) -> Page[ModelView]:
    with service.database.read() as connection:
        return store.list_models(connection, paging)


@router.get("/{model_id}", summary="Read a model, or wait for it")
async def read_model(
    model_id: ModelName,
    service: TheService,
    wait: Annotated[
        float, Query(ge=0, le=60, description="Return as soon as training ends, or after these seconds.")
    ] = 0,
) -> ModelView:
    deadline = time.monotonic() + wait
    with service.job_ended.listening() as job_ended:
        while True:
            job_ended.clear()
            model = await run_in_threadpool(_describe, service, model_id)
            left = deadline - time.monotonic()
            if model.status not in UNFINISHED or left <= 0:
                return model
            with suppress(TimeoutError):
                await asyncio.wait_for(job_ended.wait(), min(left, _POLL_SECONDS))


@router.post("/{model_id}/cancel", summary="Stop training")
def cancel_model(model_id: str, service: TheService) -> ModelView:
    with service.database.write() as connection:
        store.cancel_model(connection, model_id)
    return _describe(service, model_id)


@router.delete("/{model_id}", status_code=204, summary="Delete a model")
def delete_model(
    model_id: str, service: TheService, corpus: Annotated[bool, Query(description="Delete its corpus too.")] = False
) -> None:
    with service.database.write() as connection:
        store.delete_model(connection, model_id, corpus)
    service.models.forget(model_id)
    service.indexes.forget(model_id)


@router.get("/{model_id}/metrics", summary="Coherence, perplexity, the trace and more")
def read_metrics(served: TheModel, service: TheService) -> MetricsView:
    return edited_metrics(service, served)


@router.get("/{model_id}/changes", summary="What a retrain changed")
def read_changes(served: TheModel, service: TheService) -> ChangesView:
    return edited_changes(service, served)


@router.get("/{model_id}/selection", summary="How the number of topics was chosen", response_model_exclude_none=True)
def read_selection(served: TheModel) -> SelectionView:
    return SelectionView(**dict(served.model.manifest.selection))


@router.get("/{model_id}/export", summary="Export a model as a zip", **download({"application/zip": "PK…"}))
def export_zip(served: TheModel, service: TheService) -> StreamingResponse:
    pieces = export_model(service, served.id)
    headers = {"Content-Disposition": f'attachment; filename="{served.id}.zip"'}
    return StreamingResponse(pieces, headers=headers, media_type="application/zip")


def _describe(service: Service, model_id: str) -> ModelView:
    with service.database.read() as connection:
        return store.describe_model(connection, store.find_model(connection, model_id))
