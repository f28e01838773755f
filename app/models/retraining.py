"""A retrain's request: what it leaves out comes from its parent's."""

from typing import Any

from pydantic import ValidationError

from app.errors import ApiError, explain
from app.models.store import ModelRow
from core.config import Config


def inherit(parent: ModelRow, written: dict[str, Any]) -> Config:
    """`text` and `params` are inherited field by field. With another algorithm, its own settings start afresh."""
    defaults, before = dict(parent.request), Config.model_validate(parent.summary["config"])
    if written.get("algorithm", before.algorithm) != before.algorithm:
        defaults = {name: value for name, value in defaults.items() if name not in ("params", "features")}
    if before.build().learns_labels:
        defaults.pop("num_topics", None)
    merged = defaults | written
    for name in ("text", "params"):
        if isinstance(written.get(name), dict):
            merged[name] = defaults.get(name, {}) | written[name]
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
