"""Every score of a fitted model, with how it was computed."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from core.arrays import Ints
from core.corpus import Corpus
from core.manifest import Priors
from core.metrics.coherence import C_V_WINDOW, NPMI_WINDOW, SAMPLE_TOKENS, coherence
from core.metrics.external import ExternalScores
from core.metrics.held_out import FEWEST_DOCUMENTS
from core.options import Name, Options
from core.parallel import Threads
from core.topics import LEADING_WORDS, Topics

_COHERENCE = (
    f"Of each topic's top {LEADING_WORDS} words, on the model's own tokens (a sample beyond {SAMPLE_TOKENS:,}), as"
    " gensim counts it. A word that is missing from the sample counts as in one window, alone."
)
METHODS = {
    "npmi": f"Normalised pointwise mutual information in windows of {NPMI_WINDOW}. {_COHERENCE}",
    "umass": f"Log conditional probability in whole documents. {_COHERENCE}",
    "c_v": f"Cosine of NPMI vectors in windows of {C_V_WINDOW}. {_COHERENCE}",
    "diversity": f"The share of distinct words among all topics' top {LEADING_WORDS}.",
    "heldout_perplexity": "Document completion: θ is folded in from every other word, and predicts the rest. The"
    " documents were scored before the warm start or the sampler had seen them or their copies, and then joined the"
    " model. Unknown words are left out, so compare only models with the same vocabulary.",
    "log_likelihood": "Joint log p(words, topics) per token after the last sweep.",
    "trace": "The same after earlier sweeps, without the held-out documents until the last entry.",
    "external": "Each document's strongest topic against its label, over labelled documents that have a topic.",
}
NO_PERPLEXITY = (
    f"`heldout_perplexity` is null: it needs {FEWEST_DOCUMENTS} distinct documents of two words or more, and more"
    " documents than topics."
)
NO_LABELS = "`external` is null: no document has both a `label` and a known word."
NO_COHERENCE = "`coherence` is null: the vocabulary has only one word."


class CoherenceScores(Options):
    npmi: float | None = None
    umass: float | None = None
    c_v: float | None = None


class TopicDiagnostics(CoherenceScores):
    id: int
    share: float = Field(description="Its part of all tokens.")
    num_documents: int = Field(description="Training documents whose strongest topic it is.")
    exclusivity: float = Field(description="From 0 to 1: how much its top words belong to it alone.")
    effective_words: float = Field(description="1 / Σφ²: small for a narrow topic.")
    corpus_distance: float = Field(description="KL divergence from the corpus's words: near 0 for a vague topic.")


class TracePoint(Options):
    iteration: int
    log_likelihood: float


class Metrics(Options):
    coherence: CoherenceScores
    diversity: float
    heldout_perplexity: float | None
    heldout_documents: int
    log_likelihood: float | None
    trace: list[TracePoint]
    priors: Priors | None
    silhouette: float | None = None
    wcss: float | None = None
    bic: float | None = None
    external: ExternalScores | None = None
    per_topic: list[TopicDiagnostics]
    methods: dict[Name, Name] = METHODS
    notes: list[Name]


def diagnose(
    topics: Topics, topic_ids: Sequence[int], corpus: Corpus, strongest: Ints, threads: Threads
) -> list[TopicDiagnostics]:
    leading = topics.leading_words
    scores = vars(coherence(corpus, leading, threads)) if leading.shape[1] > 1 else {}
    sizes = np.bincount(strongest[strongest >= 0], minlength=len(topics))

    def diagnose_topic(topic: int) -> TopicDiagnostics:
        phi, top = topics.word_topic[:, topic].astype(np.float64), topics.word_topic[leading[topic]]
        return TopicDiagnostics(
            id=topic_ids[topic],
            share=topics.shares[topic],
            num_documents=int(sizes[topic]),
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


def diversity(topics: Topics) -> float:
    return len(np.unique(topics.leading_words)) / topics.leading_words.size
