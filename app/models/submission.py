"""Accepting a request to train."""

import json
from contextlib import ExitStack

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import IntegrityError
from xxhash import xxh3_128_hexdigest

from app.corpora.documents import check_lengths
from app.corpora.store import count_distinct, count_labels, create_corpus, find_corpus, has_vectors
from app.corpora.uploads import as_sent, staging
from app.errors import ApiError
from app.models.lineages import LineageFile, create_lineage
from app.models.retraining import inherit
from app.models.schemas import ModelView, NewModel
from app.models.store import describe_model, find_model, find_ready_model, insert_model
from app.queue.leases import Job, queued
from app.queue.states import ProgressView, Status
from app.service import Service
from app.storage.tables import models
from core.features.embedding import check_installed
from core.model.capacity import check_labels, check_num_topics
from core.model.config import Config


def submit(service: Service, request: NewModel, key: str | None) -> ModelView:
    """With an idempotency `key`, a repeated request gets the first one's model."""
    if key is None:
        return _queue(service, request, None, None)
    whole = json.dumps([request.model_dump(), request.overrides], sort_keys=True, default=str)
    digest = xxh3_128_hexdigest(whole.encode())
    try:
        return _earlier(service, key, digest) or _queue(service, request, key, digest)
    except IntegrityError:  # The retry overtook the request that it repeats.
        if model := _earlier(service, key, digest):
            return model
        raise


def _earlier(service: Service, key: str, digest: str) -> ModelView | None:
    with service.database.read() as connection:
        model = connection.execute(select(models).where(models.c.idempotency_key == key)).first()
        if model and model.request_digest != digest:
            detail = "This Idempotency-Key was used for a different request. Use a new key for each new request."
            raise ApiError(422, "idempotency_key_reused", detail)
        return describe_model(connection, model) if model else None


def _queue(service: Service, request: NewModel, key: str | None, digest: str | None) -> ModelView:
    with ExitStack() as stack:
        if request.documents is not None:
            check_lengths(request.documents, service.settings.max_document_characters)
            upload = stack.enter_context(staging(service.database, as_sent(request.documents)))
        connection = stack.enter_context(service.database.write())
        _check_queue(connection, service.settings.max_queued_models)
        parent = None if request.parent is None else find_ready_model(connection, request.parent)
        config = inherit(connection, parent, request.overrides) if parent else request
        corpus_id = parent.corpus_id if parent and request.corpus_id is None else request.corpus_id
        if request.documents is not None:
            upload.publish(connection, corpus_id := create_corpus(connection, request.name))
        if corpus_id is None:
            raise ApiError(422, "invalid_request", "An imported parent has no corpus. Give `corpus_id` or `documents`.")
        find_corpus(connection, corpus_id, lock=True)
        if parent:
            find_model(connection, parent.id, lock=True)  # So that it is not deleted meanwhile.
        _check_feasible(connection, corpus_id, config)
        model_id = insert_model(
            connection,
            lineage_id=parent.lineage_id if parent else create_lineage(connection, LineageFile()),
            parent_id=parent.id if parent else None,
            name=parent.name if parent and "name" not in request.model_fields_set else request.name,
            corpus_id=corpus_id,
            request=config.model_dump(include=set(Config.model_fields), exclude_unset=True),
            idempotency_key=key,
            request_digest=digest,
            status=Status.QUEUED,
            progress=ProgressView(stage="queued").model_dump(),
            **queued(connection, Job.TRAIN),
        )
        model = describe_model(connection, find_model(connection, model_id))
    service.job_queued.set()
    return model


def _check_feasible(connection: Connection, corpus_id: str, config: Config) -> None:
    """What can be told without reading the text. Training finds the rest."""
    if config.features and config.features.kind == "embedding":
        check_installed()
    if config.takes_vectors and not has_vectors(connection, corpus_id):
        raise ApiError(422, "invalid_vector", "No document has a `vector`. Add them, or change `features.kind`.")
    if config.build().learns_labels:
        check_labels(count_labels(connection, corpus_id), config.most_topics)
    elif not config.takes_vectors:
        most = config.most_topics or 1
        check_num_topics(most, count_distinct(connection, corpus_id, most))


def _check_queue(connection: Connection, limit: int) -> None:
    waiting = select(func.count()).where(models.c.job == Job.TRAIN, models.c.status == Status.QUEUED)
    if connection.execute(waiting).scalar_one() >= limit:
        detail = f"{limit:,} models are already waiting to train. Try again later, or cancel some."
        raise ApiError(429, "queue_full", detail, {"Retry-After": "10"})
