"""Naming, hiding and merging topics."""

from app.errors import ApiError
from app.models.cache import Served
from app.models.lineages import load_edits, save_edit
from app.models.store import find_model
from app.service import Service
from core.model.edits import Edit, merge_chain


def edit_topic(service: Service, served: Served, topic_id: int, change: Edit) -> None:
    """Fields that `change` leaves out stay as they are."""
    served.position_of(topic_id)
    with service.database.write() as connection:
        lineage_id = find_model(connection, served.id, lock=True).lineage_id
        edits = load_edits(connection, lineage_id, lock=True)[1]
        if (target := change.merged_into) is not None:
            if not served.model.algorithm.has_shares:
                raise ApiError(422, "invalid_merge", "Axes have no shares to add up. Hide one instead.")
            if target not in served.topics.positions:
                raise ApiError(422, "invalid_merge", f"`merged_into` is {target}, and the model has no such topic.")
            if topic_id in merge_chain(edits, target):
                detail = f"That would merge topic {topic_id} into itself. Name another, or undo the merge of {target}."
                raise ApiError(422, "invalid_merge", detail)
        edited = edits.get(topic_id, Edit()).model_copy(update=change.model_dump(exclude_unset=True))
        save_edit(connection, lineage_id, topic_id, edited)
