"""Time and peak memory of training at K=100, on a corpus and on one ten times as large."""

import random
import time
from collections.abc import Iterator

from benchmarks.data import Article, Dataset, Row
from benchmarks.service import running_service

NUM_TOPICS = 100


def measure(dataset: Dataset) -> Iterator[Row]:
    for scale in (1, 10):
        with running_service() as service:
            corpus_id = service.add_corpus([])
            for copy in range(scale):
                articles = [_shuffled(article, copy) for article in dataset.articles] if copy else dataset.articles
                for start in range(0, len(articles), 1_000):
                    service.call(f"/corpora/{corpus_id}/documents", {"documents": articles[start : start + 1_000]})
            with service.watching_memory() as peaks:
                began = time.perf_counter()
                model = service.call(service.train(corpus_id, NUM_TOPICS))
                seconds = time.perf_counter() - began
        yield {
            "Corpus": f"{dataset.name} × {scale}",
            "Tokens": f"{model['num_tokens']:,}",
            "Sweeps": model["iterations"],
            "Seconds": f"{seconds:.1f}",
            "Peak MB: worker": f"{peaks['worker']:.0f}",
            "With the API": f"{peaks['both']:.0f}",
        }


def _shuffled(article: Article, seed: int) -> str:
    """The same words in another order, which is no near-copy."""
    words = article.get("text", "").split()
    random.Random(seed).shuffle(words)
    return " ".join(words)
