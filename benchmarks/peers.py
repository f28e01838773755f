"""tomotopy and MALLET, on the same tokens as Topicdesk and with their tokenising left out of their time."""

import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import tomotopy

from benchmarks.data import THREADS, token_lists
from core.arrays import Floats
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


def sweep_mallet(corpus: Corpus, num_topics: int, sweeps: int) -> tuple[float, float]:
    """Seconds, less those of a run of no sweeps (starting Java and loading), and log-likelihood per token."""

    def mallet(arguments: str) -> tuple[float, str]:
        start = time.perf_counter()
        result = subprocess.run(["mallet", *arguments.split()], cwd=folder, capture_output=True, check=True)
        return time.perf_counter() - start, result.stderr.decode()

    with tempfile.TemporaryDirectory() as folder:
        lines = (f"{row}\tX\t{' '.join(tokens)}\n" for row, tokens in enumerate(token_lists(corpus)))
        Path(folder, "tokens.txt").write_text("".join(lines))
        mallet(r"import-file --input tokens.txt --output corpus --keep-sequence --token-regex \d+")
        train = f"train-topics --input corpus --num-topics {num_topics} --alpha {ALPHA * num_topics} --beta {BETA}"
        train += f" --num-threads {THREADS} --optimize-interval 0 --show-topics-interval 0 --random-seed 1"
        overhead, _ = mallet(f"{train} --num-iterations 0")
        seconds, log = mallet(f"{train} --num-iterations {sweeps}")
    return seconds - overhead, float(re.findall(r"LL/token: (\S+)", log)[-1])
