"""Every score of a fitted model, with how it was computed."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from core.compute.arrays import Ints
from core.compute.parallel import Threads
from core.compute.shards import LARGEST_SAMPLE
from core.corpus import Corpus
from core.metrics.classification import LabelScores
from core.metrics.coherence import C_V_WINDOW, NPMI_WINDOW, coherence
from core.metrics.external import ExternalScores
from core.options import Name, Options
from core.topics import LEADING_WORDS, Priors, Topics

_COHERENCE = (
    f"Of each topic's top {LEADING_WORDS} words, on the model's own tokens (a sample beyond {LARGEST_SAMPLE:,}), as"
    " gensim counts it. A word that is missing from the sample counts as in one window, alone."
)
METHODS = {
    "npmi": f"Normalised pointwise mutual information in windows of {NPMI_WINDOW}. {_COHERENCE}",
    "umass": f"Log conditional probability in whole documents. {_COHERENCE}",
    "c_v": f"Cosine of NPMI vectors in windows of {C_V_WINDOW}. {_COHERENCE}",
    "diversity": f"The share of distinct words among all topics' top {LEADING_WORDS}.",
    "external": "Each document's strongest topic against its label, over labelled documents that have a topic.",
}
NO_LABELS = "`external` is null: no document has both a `label` and a known word."
NO_COHERENCE = "`coherence` is null: the vocabulary has fewer than two words."


class CoherenceScores(Options):
    npmi: float | None = None
    umass: float | None = None
    c_v: float | None = None


class TopicDiagnostics(CoherenceScores):
    id: int
    share: float = Field(description="Its part of the corpus.")
    num_documents: int = Field(description="Training documents whose strongest topic it is.")
    exclusivity: float | None = Field(None, description="From 0 to 1: how much its top words belong to it alone.")
    effective_words: float | None = Field(None, description="1 / Σφ²: small for a narrow topic.")
    corpus_distance: float | None = Field(
        None, description="KL divergence from the corpus's words: near 0 for a vague topic."
    )


class TracePoint(Options):
    iteration: int
    log_likelihood: float | None = None
    loss: float | None = None


class Metrics(Options):
    """A score is null unless `methods` lists it for this algorithm."""

    coherence: CoherenceScores
    diversity: float | None
    heldout_perplexity: float | None = None
    heldout_documents: int = 0
    log_likelihood: float | None = None
    trace: list[TracePoint] = []
    priors: Priors | None = None
    silhouette: float | None = None
    wcss: float | None = None
    bic: float | None = None
    loss: float | None = None
    singular_values: list[float] | None = None
    explained_variance: list[float] | None = None
    accuracy: float | None = None
    per_label: list[LabelScores] | None = None
    external: ExternalScores | None = None
    per_topic: Sequence[TopicDiagnostics]
    methods: dict[Name, Name] = METHODS
    notes: list[Name]


def diagnose(
    topics: Topics, topic_ids: Sequence[int], corpus: Corpus, strongest: Ints, threads: Threads
) -> list[TopicDiagnostics]:
    leading = topics.leading_words
    scores = vars(coherence(corpus, leading, threads)) if leading.shape[1] > 1 else {}
    sizes = np.bincount(strongest[strongest >= 0], minlength=len(topics))

    def diagnose_topic(topic: int) -> TopicDiagnostics:
        basics = {"id": topic_ids[topic], "share": topics.shares[topic], "num_documents": int(sizes[topic])}
        if not leading.size:
            return TopicDiagnostics(**basics)
        phi = topics.word_topic[:, topic].astype(np.float64)
        top = topics.word_topic[leading[topic]]
        return TopicDiagnostics(
            **basics,
            exclusivity=float(np.mean(top[:, topic] / top.sum(axis=1))),
            effective_words=1 / np.square(phi).sum(),
            corpus_distance=(phi * np.log(phi / topics.word_shares)).sum(),
            **{name: values[topic] for name, values in scores.items()},
        )

    return threads.map(diagnose_topic, range(len(topics)))


def mean_coherence(per_topic: Sequence[TopicDiagnostics]) -> CoherenceScores:
    if per_topic[0].npmi is None:
        return CoherenceScores()
    names = CoherenceScores.model_fields
    return CoherenceScores(**{name: float(np.mean([getattr(topic, name) for topic in per_topic])) for name in names})


def diversity(topics: Topics) -> float | None:
    leading = topics.leading_words
    return len(np.unique(leading)) / leading.size if leading.size else None
