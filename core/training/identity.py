"""Giving a fit's topics their ids and names."""

from dataclasses import dataclass

import numpy as np

from core.analysis.labels import lasting_labels, name_topics
from core.analysis.succession import LEAST_SIMILARITY, Changes, NewIds, document_flows, succeed, telling_words
from core.compute.arrays import Bools, Floats, Ints
from core.fitting.start import Start
from core.model.edits import EditedTopics
from core.topics import Topics
from core.training.parent import Parent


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
        labels = name_topics(topics, vocabulary, ids, [names.get(at) for at in range(len(ids))])
        return Identity(ids, labels, sorted(names), None)

    old = parent.model.manifest
    was_trained = np.isnan(parent.novelty)
    old_tags = np.where(was_trained if was_trained.any() else parent.explained, parent.tags, -1)
    flows = document_flows(old_tags, strongest, (len(old.topic_ids), len(topics)))
    similarities = _similarities(topics, vocabulary, parent, flows)
    _honour_names_and_merges(similarities, parent, names, are_classes=bool(classes))
    # A new topic's documents that came after the parent were never tagged with conviction, so they make no split.
    arrivals = np.bincount(strongest[strongest >= 0], minlength=len(topics)).astype(np.float64)
    owners, preferred = parent.edited.owners, _cared_for(parent.edited)
    ids, changes = succeed(
        parent.id, old.topic_ids, old.topic_labels, owners, similarities, preferred, flows, arrivals, new_ids
    )

    named_ids = {old.topic_ids[before] for before in old.named}
    old_labels = dict(zip(old.topic_ids, old.topic_labels, strict=True))
    names |= {at: old_labels[topic_id] for at, topic_id in enumerate(ids) if topic_id in named_ids and at not in names}
    joined = _joined(changes, parent.edited)
    automatic = [None if topic_id in joined else old_labels.get(topic_id) for topic_id in ids]
    given = [names.get(at) or label for at, label in enumerate(lasting_labels(topics, vocabulary, automatic))]
    return Identity(ids, name_topics(topics, vocabulary, ids, given), sorted(names), changes)


def _honour_names_and_merges(similarities: Floats, parent: Parent, names: dict[int, str], are_classes: bool) -> None:
    """What people have said of the topics outweighs their words."""
    named_before = parent.model.manifest.named
    for member, owner in enumerate(parent.edited.owners):  # An editor's merge lives on while any part of it does.
        similarities[owner] = np.maximum(similarities[owner], np.minimum(similarities[member], LEAST_SIMILARITY))
    if are_classes:
        similarities[named_before] = 0
    for now, name in names.items():  # What the caller calls by one name is one topic, and a new name is a new one.
        if (before := parent.position_of(name)) is not None:
            similarities[before] = similarities[:, now] = 0
            similarities[before, now] = 1
        elif not are_classes or named_before:
            similarities[:, now] = 0


def _cared_for(edited: EditedTopics) -> Bools:
    """The topics that an editor has named, or merged another into."""
    cared_for: Bools = edited.named | (np.bincount(edited.owners, minlength=len(edited)) > 1)
    return cared_for


def _joined(changes: Changes, edited: EditedTopics) -> set[int]:
    """The ids of topics that have taken in one which editors had kept apart."""
    return {
        merge.into
        for merge in changes.merged
        if len({edited.owners[edited.positions[topic_id]] for topic_id in merge.ids}) > 1
    }


def _similarities(topics: Topics, vocabulary: list[str], parent: Parent, flows: Floats) -> Floats:
    """Old × new: by their words or, where the documents are vectors alone, by the documents that they share."""
    if len(vocabulary) > 1 and parent.model.manifest.vocabulary_size > 1:
        before = parent.over_vocabulary(telling_words(parent.model.topics), vocabulary)
        cosines: Floats = before @ telling_words(topics).T
        return cosines.astype(np.float64)
    shared: Floats = flows / np.sqrt(np.maximum(np.outer(flows.sum(axis=1), flows.sum(axis=0)), 1))
    return shared
