"""A model's scores on documents that a caller brings."""

from collections.abc import Sequence

import numpy as np

from app.corpora.documents import DocumentFields
from app.inference.results import read_vectors
from app.inference.schemas import Evaluation
from app.models.cache import Served
from app.settings import Settings
from core.compute.parallel import Threads
from core.metrics.classification import label_scores
from core.metrics.external import external_scores
from core.metrics.held_out import Completion
from core.metrics.report import NO_LABELS


def evaluate(served: Served, documents: Sequence[DocumentFields], settings: Settings, threads: Threads) -> Evaluation:
    model = served.model
    corpus = model.pipeline.encode([document.content for document in documents], threads).corpus
    completion = Completion()
    no_perplexity = "only LDA gives words a probability"
    if model.algorithm.predicts_words:
        completion = model.complete(corpus, threads)
        no_perplexity = "no document has two known words"
    labels = [document.label for document in documents]
    strongest = np.full(len(documents), -1)
    if any(labels):
        vectors = read_vectors(model, documents, settings, threads)
        strongest = served.topics.strongest(model.predict(corpus, threads, vectors))
    external = external_scores(labels, strongest)
    accuracy = None
    per_label = None
    if model.algorithm.learns_labels and any(labels):
        merged: dict[str | None, str] = {
            label: model.labels[at] for label, at in zip(model.labels, served.topics.owners, strict=True)
        }
        accuracy, per_label = label_scores(
            model.labels, [merged.get(label, label) for label in labels], strongest.tolist()
        )
    gaps = {f"`heldout_perplexity` is null: {no_perplexity}.": completion.perplexity, NO_LABELS: external}
    return Evaluation(
        num_documents=len(documents),
        num_tokens=completion.num_tokens,
        heldout_perplexity=completion.perplexity,
        external=external,
        accuracy=accuracy,
        per_label=per_label,
        notes=[note for note, value in gaps.items() if value is None],
    )
