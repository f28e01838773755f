"""Models' rows in the database."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, delete, exists, func, insert, select

from app.corpora.store import delete_corpus, find_corpus
from app.errors import ApiError, not_found
from app.http.schemas import Page, Paging
from app.models.schemas import ModelView
from app.queue.leases import NO_JOB, end_unready
from app.queue.states import UNFINISHED, ProgressView, Status
from app.storage.sql import new_id
from app.storage.tables import aliases, documents, lineages, models
from core.model.config import Config
from core.model.manifest import Manifest

type ModelRow = Row[*tuple[Any, ...]]
_STALLED = "Folding in the pending documents failed: see the worker's log. The corpus's next change tries again."


def insert_model(connection: Connection, **values: Any) -> str:
    model_id = new_id()
    connection.execute(insert(models).values(NO_JOB | {"id": model_id, "created_at": datetime.now(UTC)} | values))
    return model_id


def ready_values(manifest: Manifest) -> dict[str, Any]:
    return {
        "status": Status.READY,
        "progress": ProgressView(stage="done", fraction=1, eta_seconds=0).model_dump(),
        "summary": manifest.model_dump(include=set(ModelView.model_fields)),
        "finished_at": datetime.now(UTC),
    }


def find_model(connection: Connection, model_id: str, lock: bool = False) -> ModelRow:
    """By its id or an alias."""
    aliased = select(aliases.c.model_id).where(aliases.c.name == model_id).scalar_subquery()
    query = select(models).where(models.c.id == func.coalesce(aliased, model_id))
    row = connection.execute(query.with_for_update() if lock else query).first()
    if row is None:
        raise not_found("model", model_id, "/models")
    return row


def find_ready_model(connection: Connection, model_id: str) -> ModelRow:
    model = find_model(connection, model_id)
    if model.status in UNFINISHED:
        detail = f"The model is still {model.status}. GET /models/{model_id}?wait=60 returns when training ends."
        raise ApiError(409, "model_not_ready", detail, {"Retry-After": "1"})
    if model.status != Status.READY:
        cause = f"failed: {model.error['detail']}" if model.error else "was cancelled. Train another."
        raise ApiError(409, "model_not_ready", f"The model's training {cause}")
    return model


def describe_model(connection: Connection, model: ModelRow) -> ModelView:
    facts = {**model._asdict(), "config": model.request, **(model.summary or {})}
    config = facts["config"] = Config.model_validate(facts["config"])
    facts["aliases"] = connection.scalars(select(aliases.c.name).filter_by(model_id=model.id).order_by("name")).all()
    if model.trained_revision is not None:
        corpus = find_corpus(connection, model.corpus_id)
        if corpus.revision != model.trained_revision:
            pending = func.count().filter(documents.c.revision > model.followed_revision)
            added = func.count().filter(documents.c.added_revision > model.trained_revision)
            changed = (documents.c.corpus_id == corpus.id, documents.c.revision > model.trained_revision)
            facts["pending_documents"], num_added = connection.execute(select(pending, added).where(*changed)).one()
            facts["deleted_since_training"] = facts["num_documents"] + num_added - corpus.num_documents
            if facts["pending_documents"] and model.job is None:
                facts["notes"] = [*facts["notes"], _STALLED]
    return ModelView(
        **facts,
        algorithm=config.algorithm,
        num_topics=config.num_topics if isinstance(config.num_topics, int) else None,
    )


def list_models(connection: Connection, paging: Paging) -> Page[ModelView]:
    query = select(models).order_by(models.c.created_at, models.c.id).limit(paging.limit).offset(paging.offset)
    total = connection.execute(select(func.count()).select_from(models)).scalar_one()
    return Page[ModelView](
        items=[describe_model(connection, row) for row in connection.execute(query).all()], total=total
    )


def cancel_model(connection: Connection, model_id: str) -> None:
    model = find_model(connection, model_id, lock=True)
    if model.status in UNFINISHED:
        end_unready(connection, model.id, Status.CANCELLED)
    elif model.status != Status.CANCELLED:
        raise ApiError(409, "model_finished", f"The model is already {model.status}. DELETE it if it is not wanted.")


def delete_model(connection: Connection, model_id: str, with_corpus: bool) -> None:
    model = find_model(connection, model_id)
    if model.id != model_id:
        raise ApiError(409, "model_in_use", "That is an alias. Delete it at /aliases, or delete a model by its id.")
    if model.corpus_id:
        find_corpus(connection, model.corpus_id, lock=True)
    find_model(connection, model_id, lock=True)
    if alias := connection.scalar(select(aliases.c.name).where(aliases.c.model_id == model_id).limit(1)):
        raise ApiError(409, "model_in_use", f"The alias {alias!r} points to this model. Move it or delete it first.")
    retraining = select(models.c.id).where(models.c.parent_id == model_id, models.c.status.in_(UNFINISHED))
    if child := connection.scalar(retraining.limit(1)):
        raise ApiError(409, "model_in_use", f"Model {child} is retraining from this one. Wait for it, or cancel it.")
    connection.execute(delete(models).where(models.c.id == model_id))
    in_use = exists().where(models.c.lineage_id == model.lineage_id)
    connection.execute(delete(lineages).where(lineages.c.id == model.lineage_id, ~in_use))
    if with_corpus and model.corpus_id:
        delete_corpus(connection, model.corpus_id)
