"""What was worked out in training, with the editors' changes shown beside it."""

import orjson

from app.errors import ApiError
from app.models.cache import Served
from app.models.chunks import load_file
from app.models.lineages import load_edits
from app.models.schemas import ChangesView, MetricsView
from app.models.store import find_model
from app.service import Service
from core.model.edits import Edit
from core.model.files import METRICS


def edited_metrics(service: Service, served: Served) -> MetricsView:
    with service.database.read() as connection:
        find_model(connection, served.id)
        metrics = orjson.loads(load_file(connection, served.id, METRICS))
    for position, topic in enumerate(metrics["per_topic"]):
        topic |= served.edited_fields(position)
    return MetricsView.model_validate(metrics)


def edited_changes(service: Service, served: Served) -> ChangesView:
    if (changes := served.model.manifest.changes) is None:
        raise ApiError(409, "no_parent", "The model is no retrain. Train one with `parent` to see what changes.")
    with service.database.read() as connection:
        edits = load_edits(connection, find_model(connection, served.id).lineage_id)[1]
    ended = {
        each: edits.get(each, Edit()).label or label
        for each, label in zip(changes.ended, changes.ended_labels, strict=True)
    }
    return ChangesView(**dict(changes), labels=dict(zip(served.topics.ids, served.topics.labels, strict=True)) | ended)
