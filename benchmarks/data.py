"""A corpus to measure on."""

import gzip
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from core.compute.arrays import Floats
from core.compute.parallel import Threads
from core.corpus import Corpus
from core.model.inference import Model
from core.text.clean import join_title
from core.text.pipeline import Pipeline

THREADS = 2
type Article = dict[str, Any]
type Row = dict[str, object]
"""One line of a table, by column."""


class Dataset:
    def __init__(self, path: Path) -> None:
        self.name = path.name.partition(".")[0]
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
            self.articles: list[Article] = [json.loads(line) for line in lines]
        self.test = self.articles[::10]
        self.training = [article for row, article in enumerate(self.articles) if row % 10]
        num_labels = len({article.get("label") for article in self.articles} - {None})
        self.natural_topics = num_labels if 2 <= num_labels <= 30 else 20


def texts_of(articles: Sequence[Article]) -> list[str]:
    return [join_title(article.get("title"), article.get("text")) for article in articles]


def encode(pipeline: Pipeline, articles: Sequence[Article]) -> Corpus:
    return pipeline.encode(texts_of(articles), Threads(THREADS)).corpus


def token_lists(corpus: Corpus) -> list[list[str]]:
    """For the peers, which take no empty document."""
    return [list(map(str, corpus[row].tolist())) for row in range(len(corpus)) if len(corpus[row])]


def alpha_of(model: Model) -> Floats:
    return np.array(model.manifest.priors.alpha if model.manifest.priors else [])


def median_seconds(work: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return float(np.median(times))
