"""POST /models to ready, with defaults, against tomotopy's 1,000 sweeps. One scorer judges both models."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.data import THREADS, Dataset, Row, alpha_of, encode
from benchmarks.peers import Mallet, tomotopy_phi, train_tomotopy
from benchmarks.service import running_service
from core.attribution import attribute
from core.compute.arrays import Floats, padded
from core.compute.parallel import Threads
from core.corpus import Corpus
from core.lda.fold_in import fold_in
from core.metrics.coherence import coherence
from core.metrics.external import external_scores
from core.topics import LEADING_WORDS, Topics

_SCORING_ITERATIONS = 200


def measure(dataset: Dataset) -> Iterator[Row]:
    with running_service() as service:
        corpus_id = service.add_corpus(dataset.training)
        service.wait_until_idle()
        for num_topics in sorted({dataset.natural_topics, 20}):
            start = time.perf_counter()
            path = service.train(corpus_id, num_topics)
            seconds = time.perf_counter() - start
            model = service.export(path)
            external = service.call(f"{path}/metrics")["external"]
            corpus, test = encode(model.pipeline, dataset.training), encode(model.pipeline, dataset.test)

            peer, peer_seconds = train_tomotopy(corpus, num_topics, 1_000)
            labels = [article.get("label") for article, n in zip(dataset.training, corpus.lengths, strict=True) if n]
            peer_external = external_scores(labels, np.array([doc.get_topic_dist().argmax() for doc in peer.docs]))
            peer_topics = Topics(
                padded(tomotopy_phi(peer, corpus.vocabulary_size).T), np.full(num_topics, 1 / num_topics)
            )
            ours = _score(model.topics, alpha_of(model), corpus, test)
            theirs = _score(peer_topics, peer.alpha.astype(np.float64), corpus, test)
            yield {
                "Corpus": dataset.name,
                "K": num_topics,
                "Seconds: ours, tomotopy": f"{seconds:.2f}, {peer_seconds:.1f}",
                "Faster": f"{peer_seconds / seconds:.1f}×",
                "Perplexity": f"{ours[0]:.0f}, {theirs[0]:.0f}",
                "V-measure": f"{external['v_measure']:.3f}, {peer_external.v_measure:.3f}" if peer_external else "",
                "NPMI": f"{ours[1]:.3f}, {theirs[1]:.3f}",
            }


def measure_quality(dataset: Dataset) -> Iterator[Row]:
    """The mean of three seeds, against one run of MALLET."""
    num_topics = dataset.natural_topics
    threads = Threads(THREADS)
    with running_service() as service:
        corpus_id = service.add_corpus(dataset.articles)
        paths = [service.train(corpus_id, num_topics, seed=seed) for seed in range(3)]
        agreements = [service.call(f"{path}/metrics")["external"]["v_measure"] for path in paths]
        models = [service.export(path) for path in paths]
    corpus = encode(models[0].pipeline, dataset.articles)
    counts, strongest = Mallet(corpus).fit(num_topics)
    labels = [article.get("label") for article, n in zip(dataset.articles, corpus.lengths, strict=True) if n]
    leading = [*(model.topics.leading_words for model in models), np.argsort(-counts, axis=1)[:, :LEADING_WORDS]]
    *ours, theirs = (coherence(corpus, words, threads).npmi.mean() for words in leading)
    peer = external_scores(labels, strongest)
    yield {
        "Corpus": dataset.name,
        "K": num_topics,
        "V-measure: ours, MALLET": f"{np.mean(agreements):.3f}, {peer.v_measure if peer else 0:.3f}",
        "NPMI": f"{np.mean(ours):.3f}, {theirs:.3f}",
    }


def _score(topics: Topics, alpha: Floats, corpus: Corpus, test: Corpus) -> tuple[float, float]:
    """Perplexity by document completion on documents that neither system was given, and NPMI."""
    threads = Threads(THREADS)
    (observed, scored) = test.halves()
    theta = fold_in(observed, topics.word_topic, alpha, 0, _SCORING_ITERATIONS, threads)
    perplexity = np.exp(-attribute(scored, theta, topics).log_likelihoods.sum() / len(scored.words))
    return float(perplexity), float(coherence(corpus, topics.leading_words, threads).npmi.mean())
