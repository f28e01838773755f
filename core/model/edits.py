"""An editor's changes, laid over a model that never changes. Every view reads topics through `EditedTopics`."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field, StrictBool

from core.analysis.labels import label_words, word_names
from core.analysis.seeds import Label
from core.compute.arrays import Floats, Ints
from core.fitting.algorithm import Prediction
from core.model.inference import Model
from core.options import WITHOUT_NUL, Count, Options

TopicId = Annotated[Count, Field(ge=0, lt=2**31 - 1)]
HiddenWords = Annotated[
    list[Annotated[str, Field(min_length=1, max_length=1_000), WITHOUT_NUL]], Field(max_length=1_000)
]


class Edit(Options):
    """Null undoes an edit."""

    label: Label | None = None
    hidden: StrictBool | None = Field(None, description="A hidden topic is no tag, and is in no trend.")
    hidden_words: HiddenWords | None = Field(None, description="Left out of its words, in any case.")
    merged_into: TopicId | None = Field(None, description="The topic that takes over its share and its documents.")


def merge_chain(edits: Mapping[int, Edit], topic_id: int) -> list[int]:
    """The topic, the one that it was merged into, and so on. It stops short of a circle."""
    chain = [topic_id]
    while (edit := edits.get(chain[-1])) and edit.merged_into is not None and edit.merged_into not in chain:
        chain.append(edit.merged_into)
    return chain


class EditedTopics:
    """Arrays and lists are in `ids` order."""

    def __init__(self, model: Model, edits: Mapping[int, Edit]) -> None:
        self._model, self.ids = model, model.manifest.topic_ids
        self.positions = {topic_id: position for position, topic_id in enumerate(self.ids)}
        self.edits = [edits.get(topic_id, Edit()) for topic_id in self.ids]
        # Edits belong to a lineage, so a merge may name a topic that this model lacks, or meet axes that cannot merge.
        chains = (merge_chain(edits if model.algorithm.has_shares else {}, topic_id) for topic_id in self.ids)
        self.owners = np.array(
            [[self.positions[each] for each in chain if each in self.positions][-1] for chain in chains]
        )
        self._merged = np.flatnonzero(self.owners != np.arange(len(self.ids)))
        self.hidden = np.array([bool(edit.hidden) for edit in self.edits])
        self.named = np.array([edit.label is not None for edit in self.edits])
        self.shown = ~self.hidden & (self.owners == np.arange(len(self.ids)))
        self._shows_all = bool(self.shown.all())
        self.shares = self.pool(model.topics.shares[None])[0]
        self.barred = [frozenset(word.strip().casefold() for word in edit.hidden_words or ()) for edit in self.edits]
        self.labels = [edit.label or self._automatic_label(position) for position, edit in enumerate(self.edits)]

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def has_merges(self) -> bool:
        return len(self._merged) > 0

    def merged_into(self, position: int) -> int | None:
        return None if self.owners[position] == position else self.ids[self.owners[position]]

    def pool(self, theta: Floats) -> Floats:
        """Each merged topic's share moved to its owner."""
        pooled = theta.copy() if self.has_merges else theta
        for position in self._merged:
            pooled[:, self.owners[position]] += theta[:, position]
            pooled[:, position] = 0
        return pooled

    def ranked(self, prediction: Prediction) -> Ints:
        """Each document's topics, strongest first."""
        if self.has_merges:
            return np.lexsort((-prediction.affinity, -self.pool(prediction.theta)))
        return (-prediction.affinity).argsort(axis=1, kind="stable")

    def ranked_shown(self, prediction: Prediction) -> Ints:
        """Without those that are hidden or merged away."""
        ranked = self.ranked(prediction)
        if self._shows_all:
            return ranked
        return ranked.compress(self.shown[ranked].ravel()).reshape(len(ranked), self.shown.sum())

    def strongest(self, prediction: Prediction) -> Ints:
        return np.where(prediction.placed, self.ranked(prediction)[:, 0], -1)

    def words(self, position: int, count: int, relevance: float = 1, pole: int = 1) -> list[tuple[str, float]]:
        """With their weights. A topic that has absorbed others has their words too, by their shares."""
        topics = self._model.topics
        vocabulary = self._model.pipeline.vocabulary
        barred = self.barred[position]
        weights = topics.weights[position]
        parts = np.flatnonzero(self.owners == position)
        if len(parts) > 1:
            weights = np.average(topics.weights[parts], axis=0, weights=topics.shares[parts] + 1e-12)
        best = topics.best_words(weights, count + 2 * len(barred), relevance, pole)
        pairs = zip(map(vocabulary.__getitem__, best.tolist()), weights[best].tolist(), strict=True)
        return [(word, weight) for word, weight in pairs if word.casefold() not in barred][:count]

    def _automatic_label(self, position: int) -> str:
        label, barred = self._model.labels[position], self.barred[position]
        if position in self._model.manifest.named or barred.isdisjoint(label_words(label.casefold())):
            return label
        offers = word_names(self._model.topics, self._model.pipeline.vocabulary, position, barred)
        return next((offer for offer in offers if offer not in self._model.labels), f"Topic {self.ids[position]}")
