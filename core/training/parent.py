"""What a retrain knows of the model that it follows."""

from dataclasses import dataclass, replace

import numpy as np

from core.compute.arrays import Bools, Floats, Ints
from core.compute.parallel import ALONE
from core.model.edits import EditedTopics
from core.model.inference import Model
from core.text.pipeline import Encoded
from core.text.survey import Survey

_NOVEL = 0.9


@dataclass(frozen=True)
class Parent:
    """The arrays have a row for each document of the retrain."""

    id: str
    model: Model
    edited: EditedTopics
    tags: Ints
    """The position of its strongest topic in the parent, or -1."""
    novelty: Floats
    """NaN where the parent was trained on it."""
    known: Bools
    """Whether those two are filled in."""

    def completed(self, survey: Survey, vectors: Floats | None) -> Parent:
        """With the parent's reading of the documents that it had not met."""
        if self.known.all():
            return self
        tags = self.tags.copy()
        novelty = self.novelty.copy()
        missing = ~self.known
        encoded = self.model.pipeline.encode_survey(survey)
        own = vectors if self.model.manifest.vector_size else None
        tags[missing], novelty[missing] = encoded.by_document(_read, missing, own, model=self.model).T
        return replace(self, tags=tags, novelty=novelty, known=np.ones_like(self.known))

    @property
    def explained(self) -> Bools:
        return (self.tags >= 0) & ~self.novel

    @property
    def novel(self) -> Bools:
        novel: Bools = self.novelty > _NOVEL
        return novel

    def position_of(self, label: str) -> int | None:
        """Of the topic that a seed of this name would continue."""
        given = (at for at in self.model.manifest.named if self.model.labels[at] == label)
        return next(given, self.edited.labels.index(label) if label in self.edited.labels else None)

    def unexplained_topics(self, training: Bools) -> float:
        """How many topics' worth of the new documents are novel, beyond what chance would give."""
        by_chance = (1 - _NOVEL) * np.count_nonzero(training & ~np.isnan(self.novelty))
        excess = np.count_nonzero(training & self.novel) - by_chance - 3 * by_chance**0.5
        return max(0.0, float(excess / max(1, int(training.sum())) * len(self.model.topics)))

    def over_vocabulary(self, matrix: Floats, vocabulary: list[str]) -> Floats:
        """A matrix of the parent's, topics × words, with its columns moved to another vocabulary."""
        numbers = {word: number for number, word in enumerate(self.model.pipeline.vocabulary)}
        sources = np.array([numbers.get(word, -1) for word in vocabulary], np.int64)
        moved = np.zeros((len(matrix), len(vocabulary)), np.float32)
        moved[:, sources >= 0] = matrix[:, sources[sources >= 0]]
        return moved


def _read(encoded: Encoded, wanted: Bools, vectors: Floats | None, model: Model) -> Floats:
    """Rows of a tag and a novelty."""
    if not wanted.any():
        return np.zeros((0, 2))
    found = model.read(encoded.select(wanted), ALONE, None if vectors is None else vectors[wanted])
    return np.stack([found.prediction.strongest, found.novelty], axis=1)
