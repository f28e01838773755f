"""Whether a model can be made at all, worked out before any memory is spent on it."""

from core.arrays import padded_width
from core.errors import InputError

_MOST_TOKENS = 2**31 - 1
"""Counts are 32-bit."""


def check_num_topics(num_topics: int, distinct_documents: int) -> None:
    if not distinct_documents:
        raise InputError("empty_corpus", "The corpus has no document with any text. Add some, then train.")
    if num_topics > distinct_documents:
        raise InputError(
            "too_many_topics",
            f"`num_topics` is {num_topics}, but the largest usable number is {distinct_documents}: that is how many"
            " distinct documents have words to model. Lower it, or add documents.",
        )


def check_memory(num_topics: int, vocabulary_size: int, num_documents: int, num_tokens: int, limit: int) -> None:
    # A cell is a count and its running sum. A word's cells are also φ, in double and in single precision.
    needed = padded_width(num_topics) * (20 * vocabulary_size + 8 * num_documents) + 18 * num_tokens
    if num_tokens > _MOST_TOKENS:
        raise InputError("model_too_large", f"A model holds at most {_MOST_TOKENS:,} tokens. Train on fewer documents.")
    if needed > limit:
        raise InputError(
            "model_too_large",
            f"{num_topics:,} topics over {vocabulary_size:,} words and {num_documents:,} documents need about"
            f" {needed / 1e6:,.0f} MB, and the limit is {limit / 1e6:,.0f} MB. Lower `num_topics` or"
            " `text.max_vocabulary`, or have the operator raise TOPICDESK_MAX_MODEL_MEMORY.",
        )
