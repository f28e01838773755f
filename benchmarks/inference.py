"""Raw articles over HTTP, against tomotopy's `infer` in process on ready-made tokens."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.data import THREADS, Dataset, Row, alpha_of, encode, token_lists
from benchmarks.peers import tomotopy_phi, train_tomotopy
from benchmarks.service import running_service
from core.compute.arrays import Floats, padded
from core.compute.parallel import Threads
from core.corpus import Corpus
from core.lda.fold_in import fold_in

NUM_TOPICS, BATCH = 50, 300
_LONG_CHAIN, _ROUNDS = 2_000, 3


def measure(dataset: Dataset) -> Iterator[Row]:
    held_back = min(2 * BATCH, len(dataset.articles) // 3)
    training, unseen = dataset.articles[held_back:], dataset.articles[:held_back]
    with running_service() as service:
        path = service.train(service.add_corpus(training), NUM_TOPICS)
        model = service.export(path)
        peer, _ = train_tomotopy(encode(model.pipeline, training), NUM_TOPICS, 200)
        peer_model = (padded(tomotopy_phi(peer, len(model.pipeline.vocabulary)).T), peer.alpha.astype(np.float64))
        unseen = [article for article, n in zip(unseen, encode(model.pipeline, unseen).lengths, strict=True) if n]

        def ours_one_by_one() -> list[Any]:
            return [service.call(f"{path}/infer", article)["theta"] for article in articles]

        def ours_batched() -> list[Any]:
            return [each["theta"] for each in service.call(f"{path}/infer/batch", {"documents": articles})["results"]]

        def theirs_one_by_one() -> list[Any]:
            return [peer.infer(peer.make_doc(each), workers=1)[0] for each in tokens]

        def theirs_batched() -> list[Any]:
            return list(peer.infer([peer.make_doc(each) for each in tokens], workers=THREADS)[0])

        # The service keeps no answers, but after the first round it has met every spelling, as one in use would have.
        for work, ours, theirs, articles in (
            ("One at a time", ours_one_by_one, theirs_one_by_one, unseen[::2]),
            ("Batch", ours_batched, theirs_batched, unseen[1::2]),
        ):
            corpus = encode(model.pipeline, articles)
            tokens = token_lists(corpus)
            to_ms = 1e3 / len(corpus)
            seconds, error = _run(ours, corpus, model.topics.word_topic, alpha_of(model))
            peer_seconds, peer_error = _run(theirs, corpus, *peer_model)
            yield {
                "Corpus": dataset.name,
                "Work": f"{work}, {len(articles)}",
                "ms an article: ours, tomotopy": f"{seconds * to_ms:.2f}, {peer_seconds * to_ms:.2f}",
                "Faster": f"{peer_seconds / seconds:.1f}×",
                "Distance from a long chain": f"{error:.3f}, {peer_error:.3f}",
            }


def _run(infer: Callable[[], list[Any]], corpus: Corpus, word_topic: Floats, alpha: Floats) -> tuple[float, float]:
    """The median round's seconds, and the mean total variation distance from a long chain on the same model."""
    rounds = []
    for _ in range(_ROUNDS):
        start = time.perf_counter()
        theta = infer()
        rounds.append(time.perf_counter() - start)
    reference = fold_in(corpus, word_topic, alpha, 12_345, _LONG_CHAIN, Threads(THREADS))
    return float(np.median(rounds)), float(np.abs(np.array(theta) - reference).sum(axis=1).mean() / 2)
