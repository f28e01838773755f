"""Where a fit begins, when a parent model or seed words say so."""

from dataclasses import dataclass

from core.compute.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Seed:
    label: str
    topic: int
    words: Ints
    documents: Bools
    """Those that are most plainly about these words."""


@dataclass(frozen=True)
class Start:
    topics: Ints
    """Each document's first topic. Every topic has a training document."""
    settled: Bools
    """Documents that should keep it unless the evidence is clear, such as those that readers know under it."""
    word_counts: Floats
    """Topics × vocabulary: roughly how often each topic used each word."""
    word_weights: Floats
    """The parent's `Topics.weights` over the new vocabulary, and zeros for a new topic."""
    seeds: list[Seed]
    alpha: Floats | None = None
    beta: float | None = None
