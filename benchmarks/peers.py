"""tomotopy and MALLET, on the same tokens as Topicdesk and with their tokenising left out of their time."""

import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import tomotopy

from benchmarks.data import THREADS, token_lists
from core.compute.arrays import Floats, Ints
from core.corpus import Corpus

ALPHA, BETA = 0.1, 0.01


def train_tomotopy(corpus: Corpus, num_topics: int, sweeps: int, learn_alpha: bool = True) -> tuple[Any, float]:
    """The model, and its seconds."""
    model = tomotopy.LDAModel(k=num_topics, alpha=ALPHA, eta=BETA, seed=1)
    if not learn_alpha:
        model.optim_interval = 0
    for tokens in token_lists(corpus):
        model.add_doc(tokens)
    start = time.perf_counter()
    model.train(sweeps, workers=THREADS)
    return model, time.perf_counter() - start


def tomotopy_phi(model: Any, vocabulary_size: int) -> Floats:
    """In our order of words."""
    phi = np.zeros((model.k, vocabulary_size))
    phi[:, [int(word) for word in model.used_vocabs]] = [model.get_topic_word_dist(k) for k in range(model.k)]
    return phi


def tomotopy_growth(corpus: Corpus, num_topics: int) -> float:
    """The megabytes that its model adds to a process, after a few sweeps."""
    tokens = token_lists(corpus)
    before = psutil.Process().memory_info().rss
    model = tomotopy.LDAModel(k=num_topics, alpha=ALPHA, eta=BETA, seed=1)
    for own in tokens:
        model.add_doc(own)
    sizes = []
    model.train(10, workers=THREADS, callback=lambda *_: sizes.append(psutil.Process().memory_info().rss))
    return float(max(sizes) - before) / 1e6


class Mallet:
    def __init__(self, corpus: Corpus) -> None:
        self._kept = tempfile.TemporaryDirectory()
        self._vocabulary_size = corpus.vocabulary_size
        self._folder = Path(self._kept.name)
        lines = (f"{row}\tX\t{' '.join(tokens)}\n" for row, tokens in enumerate(token_lists(corpus)))
        (self._folder / "tokens.txt").write_text("".join(lines))
        self._run(r"import-file --input tokens.txt --output corpus --keep-sequence --token-regex \d+")

    def sweep(self, num_topics: int, sweeps: int) -> tuple[float, float]:
        """Seconds, less those of a run of no sweeps (starting Java and loading), and log-likelihood per token."""
        fixed = f"--alpha {ALPHA * num_topics} --beta {BETA} --optimize-interval 0 --num-iterations"
        (overhead, _), (seconds, log) = (self._train(num_topics, f"{fixed} {count}") for count in (0, sweeps))
        return seconds - overhead, float(re.findall(r"LL/token: (\S+)", log)[-1])

    def fit(self, num_topics: int) -> tuple[Floats, Ints]:
        """After 1,000 sweeps with priors optimised: topics × vocabulary counts, and each document's first topic."""
        self._train(num_topics, "--optimize-interval 10 --word-topic-counts-file words --output-doc-topics documents")
        counts = np.zeros((num_topics, self._vocabulary_size))
        for _, word, *cells in map(str.split, (self._folder / "words").read_text().splitlines()):
            for topic, count in (cell.split(":") for cell in cells):
                counts[int(topic), int(word)] = int(count)
        return counts, np.loadtxt(self._folder / "documents")[:, 2:].argmax(axis=1)

    def _train(self, num_topics: int, options: str) -> tuple[float, str]:
        usual = f"--num-threads {THREADS} --show-topics-interval 0 --random-seed 1"
        return self._run(f"train-topics --input corpus --num-topics {num_topics} {usual} {options}")

    def _run(self, arguments: str) -> tuple[float, str]:
        start = time.perf_counter()
        result = subprocess.run(["mallet", *arguments.split()], cwd=self._folder, capture_output=True, check=True)
        return time.perf_counter() - start, result.stderr.decode()
