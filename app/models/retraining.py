"""A retrain's request: what it leaves out comes from its parent's."""

from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from app.errors import ApiError, explain
from app.models.lineages import load_edits
from app.models.store import ModelRow
from core.model.config import Config
from core.registry import ALGORITHMS


def inherit(connection: Connection, parent: ModelRow, written: dict[str, Any]) -> Config:
    """Objects are inherited field by field, and what does not suit the algorithm is not inherited."""
    defaults = dict(parent.request)
    before = Config.model_validate(parent.summary["config"])
    algorithm = ALGORITHMS.get(str(written.get("algorithm", before.algorithm)), ALGORITHMS[before.algorithm])
    unsuitable = {
        "params": algorithm is not ALGORITHMS[before.algorithm],
        "features": not algorithm.takes_features,
        "seed_topics": not algorithm.takes_seeds,
        "num_topics": algorithm.learns_labels,
    }
    defaults = {name: value for name, value in defaults.items() if not unsuitable.get(name)}
    if isinstance(defaults.get("num_topics"), int):  # A new beat must not take an old topic's place.
        names = [edit.label for edit in load_edits(connection, parent.lineage_id)[1].values()]
        names += [seed.label for seed in before.seed_topics]
        defaults["num_topics"] += _count_new(written.get("seed_topics"), names)
    merged = defaults | written
    for name in ("text", "params", "features"):
        if isinstance(written.get(name), dict):
            merged[name] = (defaults.get(name) or {}) | written[name]
    try:
        config = Config.model_validate(merged)
    except ValidationError as error:
        raise ApiError(
            422, "invalid_request", f"With the parent's request as defaults: {explain(error.errors())}"
        ) from error
    if (old := before.features) and old.needs_vectors and (config.features is None or config.features.kind != old.kind):
        detail = f"The parent reads `{old.kind}` features, so its retrain must too. For others, train without `parent`."
        raise ApiError(422, "invalid_request", detail)
    return config


def _count_new(seeds: object, labels: list[str | None]) -> int:
    """`seeds` are as written, and may yet be refused."""
    listed = seeds if isinstance(seeds, list) else []
    return sum(isinstance(seed, dict) and seed.get("label") not in labels for seed in listed)
