"""Whether a model can be made at all, worked out before any memory is spent on it."""

from typing import Any

import numpy as np

from core.compute.arrays import Floats
from core.compute.shards import LARGEST_SAMPLE
from core.errors import InputError, too_many_topics
from core.features.options import FeatureOptions
from core.fitting.algorithm import Algorithm
from core.model.config import MOST_TOPICS
from core.shapes import Sizes

_MOST_TOKENS = 2**31 - 1
"""Counts are 32-bit."""
_LEAST_SPREAD = 0.0001
"""Closer vectors would be lost under the floor on a variance."""
_VECTOR_BYTES = 16
"""For each number of a vector, with the copies that are made of it."""


def check_num_topics(num_topics: int, distinct_documents: int) -> None:
    if not distinct_documents:
        raise InputError("empty_corpus", "The corpus has no document with any text. Add some, then train.")
    if num_topics > distinct_documents:
        raise too_many_topics(num_topics, distinct_documents, "distinct documents have something to model")


def check_labels(num_labels: int, num_topics: int | None) -> int:
    """A classifier's number of topics."""
    if not 2 <= num_labels <= MOST_TOPICS:
        raise InputError(
            "unusable_labels",
            f"A classifier needs from 2 to {MOST_TOPICS:,} different values of `label` on documents with text, and the"
            f" corpus has {num_labels:,}. Label the documents, or name a file's column in `label_field`.",
        )
    if num_topics not in (None, num_labels):
        detail = f"A classifier has a topic for each label, and there are {num_labels:,}. Leave `num_topics` out."
        raise InputError("unusable_labels", detail)
    return num_labels


def check_memory(
    algorithm: Algorithm[Any],
    features: FeatureOptions | None,
    sizes: Sizes,
    num_tokens: int,
    limit: int,
    is_spread: bool = False,
) -> None:
    """Where the corpus `is_spread` over a cluster, the limit is on the process that leads it."""
    if num_tokens > _MOST_TOKENS:
        raise InputError("model_too_large", f"A model holds at most {_MOST_TOKENS:,} tokens. Train on fewer documents.")
    held = min(num_tokens, LARGEST_SAMPLE) if is_spread else num_tokens
    needed = algorithm.memory(sizes, held)
    fixes = "`num_topics` or `text.max_vocabulary`"
    if features and features.kind != "tfidf":
        needed += 20 * sizes["dimensions"] * (sizes["documents"] + (sizes["vector"] or sizes["words"]))
        needed = needed + _VECTOR_BYTES * sizes["vector"] * sizes["documents"]
        fixes = f"`features.dimensions`, {fixes}"
    if needed > limit:
        raise InputError(
            "model_too_large",
            f"{sizes['topics']:,} topics over {sizes['words']:,} words and {sizes['documents']:,} documents need about"
            f" {needed / 1e6:,.0f} MB, and the limit is {limit / 1e6:,.0f} MB. Lower {fixes}, or have the operator"
            " raise TOPICDESK_MAX_MODEL_MEMORY.",
        )


def check_spread(vectors: Floats) -> None:
    """A row of NaN stands for no vector."""
    spread = np.max(np.fmax.reduce(vectors) - np.fmin.reduce(vectors))
    if 0 < spread < _LEAST_SPREAD:
        detail = f"The vectors differ by at most {spread:.1g}, which is too little to measure."
        raise InputError("invalid_vector", f"{detail} Scale them up, so that they differ by {_LEAST_SPREAD} or more.")


def check_vector_memory(num_documents: int, size: int, limit: int) -> None:
    if _VECTOR_BYTES * num_documents * size > limit:
        detail = f"{num_documents:,} vectors of {size:,} numbers need more than {limit / 1e6:,.0f} MB. Train on fewer"
        raise InputError("model_too_large", f"{detail}, or have the operator raise TOPICDESK_MAX_MODEL_MEMORY.")
