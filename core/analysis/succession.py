"""Which of a retrain's topics are its parent's, and what became of the rest."""

from collections.abc import Callable

import numpy as np
import scipy  # It loads a part when that is first used, which spares every start.
from pydantic import Field

from core.compute.arrays import Bools, Floats, Ints
from core.compute.points import unit_rows
from core.options import Name, Options
from core.topics import Topics

LEAST_SIMILARITY = 0.5
_PREFERENCE = 0.5
_SPLIT_SHARE, _MAIN_SHARE = 0.2, 0.5

type NewIds = Callable[[int], list[int]]
"""That many ids, which no other topic of the lineage has had or will have."""


def first_ids(count: int) -> list[int]:
    """`NewIds` for a model that stands alone."""
    return list(range(count))


class Continued(Options):
    id: int
    similarity: float = Field(description="From 0 to 1: the cosine between its telling words then and now.")


class Split(Options):
    id: int
    into: list[int]


class Merged(Options):
    ids: list[int]
    into: int


class Changes(Options):
    parent_id: Name
    continued: list[Continued]
    new: list[int]
    ended: list[int]
    ended_labels: list[Name]
    split: list[Split] = Field(description="Topics that gave a new one most of its documents.")
    merged: list[Merged] = Field(description="Ended topics whose documents mostly went to one other.")
    kept_tags: float | None = Field(description="The share of the parent's own documents whose tag is unchanged.")


def telling_words(topics: Topics) -> Floats:
    """Each word's part in a topic's divergence from the corpus, at unit length. Signed weights stand as they are."""
    if (topics.weights < 0).any():
        return topics.weights
    if len(topics) == 1:
        return unit_rows(topics.phi)
    return unit_rows(np.sqrt(topics.phi) * np.maximum(np.log(topics.phi / topics.word_shares.astype(np.float32)), 0))


def document_flows(before: Ints, after: Ints, shape: tuple[int, int]) -> Floats:
    """How many documents went from each old topic to each new one."""
    flows = np.zeros(shape)
    both = (before >= 0) & (after >= 0)
    np.add.at(flows, (before[both], after[both]), 1)
    return flows


def succeed(
    parent_id: str,
    old_ids: list[int],
    old_labels: list[str],
    owners: Ints,
    similarities: Floats,
    preferred: Bools,
    flows: Floats,
    arrivals: Floats,
    new_ids: NewIds,
) -> tuple[list[int], Changes]:
    """The new topics' ids. Both matrices are old × new, and `arrivals` counts all of each new topic's documents.

    Of two old topics that became one, a `preferred` one continues. Old topics with one of `owners` are one tag.
    """
    allowed = np.where(similarities >= LEAST_SIMILARITY, similarities + _PREFERENCE * preferred[:, None], 0)
    pairs = zip(*(side.tolist() for side in scipy.optimize.linear_sum_assignment(allowed, maximize=True)), strict=True)
    origins = {new: old for old, new in pairs if allowed[old, new]}
    fresh = iter(new_ids(flows.shape[1] - len(origins)))
    ids = [old_ids[origins[new]] if new in origins else next(fresh) for new in range(flows.shape[1])]
    began = [new for new in range(len(ids)) if new not in origins]
    ended = sorted(set(range(len(old_ids))) - set(origins.values()))

    leaving = flows / np.maximum(flows.sum(axis=1, keepdims=True), 1)
    arriving = flows / np.maximum(arrivals, 1)
    splits = []
    for old, old_id in enumerate(old_ids):
        heirs = [ids[new] for new in began if leaving[old, new] >= _SPLIT_SHARE and arriving[old, new] > _MAIN_SHARE]
        into = heirs if old in ended else [old_id, *heirs]
        if len(into) > 1:
            splits.append(Split(id=old_id, into=into))
    merges = []
    for new, new_id in enumerate(ids):
        absorbed = [old_ids[old] for old in ended if leaving[old, new] > _MAIN_SHARE]
        sources = [new_id, *absorbed] if new in origins else absorbed
        if len(sources) > 1:
            merges.append(Merged(ids=sources, into=new_id))
    kept = sum(flows[owners == owners[old], new].sum() for new, old in origins.items())
    return ids, Changes(
        parent_id=parent_id,
        continued=[
            Continued(id=ids[new], similarity=min(1, similarities[old, new])) for new, old in sorted(origins.items())
        ],
        new=[ids[new] for new in began],
        ended=[old_ids[old] for old in ended],
        ended_labels=[old_labels[old] for old in ended],
        split=splits,
        merged=merges,
        kept_tags=kept / flows.sum() if flows.any() else None,
    )
