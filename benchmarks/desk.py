"""What an editor waits for, on a corpus grown to 100,000 documents over a year."""

import time
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from urllib.parse import quote

import numpy as np

from benchmarks.data import Article, Dataset, Row
from benchmarks.service import running_service

SIZE, NUM_TOPICS, _ROUNDS = 100_000, 50, 30


def grown(articles: list[Article], size: int) -> Iterator[Article]:
    """Each is a random mix of the words of two real ones, so that none is a copy."""
    random = np.random.default_rng(0)
    words = [np.array(article["text"].split() or [""], object) for article in articles]
    for row in range(size):
        one, other = words[row % len(words)], words[random.integers(len(words))]
        mixed = [*random.choice(one, len(one) * 3 // 4 + 1), *random.choice(other, len(one) // 4)]
        day = date(2026, 1, 1) + timedelta(days=row * 365 // size)
        yield {"id": str(row), "text": " ".join(mixed), "date": str(day), "metadata": {"desk": f"desk{row % 12}"}}


def measure(dataset: Dataset) -> Iterator[Row]:
    articles = list(grown(dataset.articles, SIZE + 2 * _ROUNDS))
    with running_service() as service:
        corpus_id = service.add_corpus([])
        for start in range(0, SIZE, 10_000):
            service.call(f"/corpora/{corpus_id}/documents", {"documents": articles[start : start + 10_000]})
        path = service.train(corpus_id, NUM_TOPICS)
        spare = iter(articles[SIZE:])

        def add_one(_: int) -> None:
            total = service.call(f"{path}/documents?limit=0")["total"]
            service.call(f"/corpora/{corpus_id}/documents", {"documents": [next(spare)]})
            while service.call(f"{path}/documents?limit=0")["total"] == total:
                time.sleep(0.002)

        def add_one_beside_training(turn: int) -> None:
            if not turn:
                service.call("/models", {"corpus_id": corpus_id, "num_topics": 200, "params": {"iterations": 10_000}})
            add_one(turn)

        word = quote(max(articles[0]["text"].split(), key=len))
        work: dict[str, Callable[[int], object]] = {
            "A page of `documents`, by topic, dates and desk": lambda turn: service.fetch(
                f"{path}/documents?topic={turn}&from=2026-03-01&to=2026-10-31&metadata.desk=desk{turn % 12}"
            ),
            "`similar` to a story": lambda turn: service.fetch(f"{path}/similar", {"document_id": str(turn * 997)}),
            "`similar` to a text, with filters": lambda turn: service.fetch(
                f"{path}/similar",
                {"text": dataset.articles[turn]["text"], "from": "2026-06-01", "metadata.desk": "desk3"},
            ),
            "`similar` to a history of 50": lambda turn: service.fetch(
                f"{path}/similar", {"document_ids": [str(turn + 1_009 * read) for read in range(50)]}
            ),
            "`trends` by week": lambda _: service.fetch(f"{path}/trends"),
            "`trends` by day": lambda _: service.fetch(f"{path}/trends?period=day"),
            "`trends` by month and desk": lambda _: service.fetch(f"{path}/trends?period=month&by=metadata.desk"),
            "A page of `documents`, by a search word": lambda _: service.fetch(f"{path}/documents?q={word}"),
            "One added story, until it is listed": add_one,
            "The same, while a model trains": add_one_beside_training,
        }
        for name, call in work.items():
            times = []
            for turn in range(_ROUNDS):
                began = time.perf_counter()
                call(turn)
                times.append(1e3 * (time.perf_counter() - began))
            yield {
                "Corpus": dataset.name,
                "Work": name,
                "ms: first": f"{times[0]:.0f}",
                "Median": f"{np.median(times[1:]):.1f}",
                "Slowest of the rest": f"{max(times[1:]):.0f}",
            }
