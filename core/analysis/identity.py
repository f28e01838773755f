"""Giving a fit's topics their ids and names."""

from dataclasses import dataclass

import numpy as np

from core.analysis.labels import label_words, name_topics
from core.analysis.parent import Parent
from core.analysis.succession import LEAST_SIMILARITY, Changes, NewIds, document_flows, succeed, telling_words
from core.arrays import Floats, Ints
from core.start import Start
from core.topics import Topics


@dataclass(frozen=True)
class Identity:
    ids: list[int]
    labels: list[str]
    named: list[int]
    """The positions of topics whose label the caller gave."""
    changes: Changes | None


def identify(
    topics: Topics,
    vocabulary: list[str],
    strongest: Ints,
    classes: list[str] | None,
    start: Start | None,
    parent: Parent | None,
    new_ids: NewIds,
) -> Identity:
    """`classes` names every topic of a classifier."""
    names = dict(enumerate(classes or ())) | {seed.topic: seed.label for seed in (start.seeds if start else ())}
    if parent is None:
        ids = new_ids(len(topics))
        return Identity(
            ids, name_topics(topics, vocabulary, ids, [names.get(at) for at in range(len(ids))]), sorted(names), None
        )

    old = parent.model.manifest
    shape, was_trained = (len(old.topic_ids), len(topics)), np.isnan(parent.novelty)
    flows = document_flows(
        np.where(was_trained if was_trained.any() else parent.explained, parent.tags, -1), strongest, shape
    )
    similarities = _similarities(topics, vocabulary, parent, flows)
    for member, owner in enumerate(parent.edited.owners):  # An editor's merge lives on while any part of it does.
        similarities[owner] = np.maximum(similarities[owner], np.minimum(similarities[member], LEAST_SIMILARITY))
    if classes:
        similarities[old.named] = 0
    for now, name in names.items():  # What the caller calls by one name is one topic, and a new name is a new one.
        if (before := parent.position_of(name)) is not None:
            similarities[before], similarities[:, now] = 0, 0
            similarities[before, now] = 1
        elif not classes or old.named:
            similarities[:, now] = 0
    is_cared_for = [
        edit.label is not None or (parent.edited.owners == at).sum() > 1 for at, edit in enumerate(parent.edited.edits)
    ]
    # A new topic's documents that came after the parent were never tagged with conviction, so they make no split.
    from_old = np.bincount(strongest[strongest >= 0], minlength=len(topics)).astype(np.float64)
    ids, changes = succeed(
        parent.id, old.topic_ids, old.topic_labels, similarities, np.array(is_cared_for), flows, from_old, new_ids
    )

    # A label does not outlive its words, which may have gone with a document that was taken down.
    named_ids, known = {old.topic_ids[before] for before in old.named}, set(vocabulary)
    inherited = {
        topic_id: label
        for topic_id, label in zip(old.topic_ids, old.topic_labels, strict=True)
        if topic_id in named_ids or all(word in known or known.issuperset(word.split()) for word in label_words(label))
    }
    given = [names.get(at) or inherited.get(topic_id) for at, topic_id in enumerate(ids)]
    named = [at for at, topic_id in enumerate(ids) if at in names or topic_id in named_ids]
    return Identity(ids, name_topics(topics, vocabulary, ids, given), named, changes)


def _similarities(topics: Topics, vocabulary: list[str], parent: Parent, flows: Floats) -> Floats:
    """Old × new: by their words or, where the documents are vectors alone, by the documents that they share."""
    if len(vocabulary) > 1 and parent.model.manifest.vocabulary_size > 1:
        cosines: Floats = (
            parent.over_vocabulary(telling_words(parent.model.topics), vocabulary) @ telling_words(topics).T
        )
        return cosines.astype(np.float64)
    shared: Floats = flows / np.sqrt(np.maximum(np.outer(flows.sum(axis=1), flows.sum(axis=0)), 1))
    return shared
