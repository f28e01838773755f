"""/aliases: names that point to a model, and can be moved."""

import re
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field, StrictBool
from sqlalchemy import RowMapping, delete, func, select

from app.errors import ApiError, not_found
from app.http.schemas import EXAMPLE_DATE, EXAMPLE_ID, Page, PagingQuery, Title, example
from app.models.store import find_model
from app.service import TheService
from app.storage.sql import upsert
from app.storage.tables import aliases, models
from core.options import Options

_NAME, _RESERVED = re.compile(r"\w[\w.-]{0,99}"), re.compile(r"[0-9a-f]{24}|import")
_VIEWS = select(aliases, models.c.lineage_id).join_from(aliases, models, models.c.id == aliases.c.model_id)

router = APIRouter(prefix="/aliases", tags=["Aliases"])


class AliasTarget(Options):
    model_config = example(model_id=EXAMPLE_ID)

    model_id: Title
    force: StrictBool = Field(False, description="Allow a move to another lineage, where topic ids mean other things.")


class AliasView(BaseModel):
    model_config = example(name="live", model_id=EXAMPLE_ID, lineage_id=EXAMPLE_ID, updated_at=EXAMPLE_DATE)

    name: str
    model_id: str
    lineage_id: str
    previous_model_id: str | None = Field(None, description="Where it pointed before, to move it back.")
    updated_at: datetime


@router.put("/{name}", summary="Point an alias to a ready model")
def put_alias(
    name: Annotated[str, Path(description="Letters, digits, `_`, `-` and `.`.")],
    target: AliasTarget,
    service: TheService,
) -> AliasView:
    if not _NAME.fullmatch(name) or _RESERVED.fullmatch(name):
        detail = "Give an alias up to 100 letters, digits, `_`, `-` and `.`, other than `import` or a model's id."
        raise ApiError(422, "invalid_request", detail)
    model_id = service.models.get(target.model_id).id  # Loaded now, so that live traffic does not wait for it.
    with service.database.write() as connection:
        # A shared lock keeps it from being deleted. With an exclusive one, two opposite moves would deadlock.
        connection.execute(select(models.c.id).filter_by(id=model_id).with_for_update(read=True, key_share=True))
        lineage_id = find_model(connection, model_id).lineage_id
        values = {"model_id": model_id, "updated_at": datetime.now(UTC)}
        connection.execute(upsert(connection, aliases).values(name=name, **values).on_conflict_do_nothing())
        current = connection.scalar(select(aliases.c.model_id).where(aliases.c.name == name).with_for_update())
        if current and current != model_id:
            if not target.force and find_model(connection, current).lineage_id != lineage_id:
                raise ApiError(
                    409,
                    "other_lineage",
                    "That model is of another lineage, so the topic ids that clients have stored would change their"
                    ' meaning. Retrain with `parent` to keep them, or send `"force": true`.',
                )
            connection.execute(aliases.update().filter_by(name=name).values(previous_model_id=current, **values))
        return _found(name, connection.execute(_VIEWS.where(aliases.c.name == name)).mappings().first())


@router.get("", summary="List aliases")
def list_aliases(paging: PagingQuery, service: TheService) -> Page[AliasView]:
    with service.database.read() as connection:
        total = connection.execute(select(func.count()).select_from(aliases)).scalar_one()
        rows = connection.execute(_VIEWS.order_by(aliases.c.name).limit(paging.limit).offset(paging.offset))
        return Page[AliasView](items=[AliasView(**row._asdict()) for row in rows], total=total)


@router.get("/{name}", summary="Read an alias")
def read_alias(name: str, service: TheService) -> AliasView:
    with service.database.read() as connection:
        return _found(name, connection.execute(_VIEWS.where(aliases.c.name == name)).mappings().first())


@router.delete("/{name}", status_code=204, summary="Delete an alias, and leave its model")
def delete_alias(name: str, service: TheService) -> None:
    with service.database.write() as connection:
        if not connection.execute(delete(aliases).where(aliases.c.name == name)).rowcount:
            raise not_found("alias", name, "/aliases")


def _found(name: str, row: RowMapping | None) -> AliasView:
    if row is None:
        raise not_found("alias", name, "/aliases")
    return AliasView.model_validate(dict(row))
