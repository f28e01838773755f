"""Compile kernels, or load them from the cache, before a caller has to wait for them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from core.analysis.bags import Bags, Postings, buckets_of
from core.analysis.neighbours import Searchable
from core.analysis.succession import first_ids
from core.analysis.trends import Tally
from core.attribution import attribute, supporting_words
from core.compute.arrays import LANES
from core.compute.parallel import ALONE, Threads
from core.lda.fit import MOST_DENSE_TOPICS
from core.lda.model import Lda
from core.model.config import Config
from core.model.manifest import Provenance
from core.progress import Stopwatch, unreported
from core.registry import ALGORITHMS
from core.text.lexicon import Lexicon
from core.text.pipeline import Pipeline, Tokenizer
from core.text.survey import survey_in_memory
from core.training.preparation import prepare
from core.training.run import train

_WORDS = ["river", "flood", "storm", "vote", "party", "seat"]
_RARER: list[dict[str, Any]] = [
    *({"algorithm": name} for name in ALGORITHMS if name != "lda"),
    *({"params": {"method": method, "iterations": 2}} for method in ("em", "gibbs")),
    {"seed_topics": [{"label": "Floods", "words": ["flood"]}], "params": {"iterations": 2}},
    *({"algorithm": name, "num_topics": LANES} for name in ("kmeans", "nmf")),  # Rows with no padding are another type.
    {"num_topics": MOST_DENSE_TOPICS + 1, "params": {"iterations": 2, "init": "random"}},
    {"algorithm": "kmeans", "features": {"kind": "word2vec"}},
]


def warm_up_inference() -> None:
    pipeline = Pipeline(Tokenizer(Lexicon({"en": []}), boilerplate=[1]), _WORDS)
    threads = Threads()
    corpus = pipeline.encode([" ".join(_WORDS)], threads).corpus
    lda = Lda(csr_array(np.ones((2, len(_WORDS)))), np.ones(2), 1.0, 0)
    attribution = attribute(corpus, lda.theta(corpus, threads), lda.topics)
    supporting_words(corpus, attribution, np.zeros((1, 1), np.int64), lda.topics, np.arange(2))
    Searchable([Postings(bags := Bags.of_terms(corpus, buckets_of(_WORDS)))], [np.ones(1, np.bool_)]).cosines(bags)
    Tally.of(np.ones((1, 1), np.float32), np.zeros(1, np.int64), np.zeros(1, np.int64), 1)


def warm_up_training(threads: Threads) -> Iterator[None]:
    """Each step warms one kind of request, the default first."""
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(_WORDS, 8)) for _ in range(300)]
    for request in ({"params": {"iterations": 20}, "text": {"language": "en"}}, *_RARER):
        config = Config.model_validate({"num_topics": 2} | request)
        prepared = prepare(survey_in_memory(texts, config.text, threads), ["a", "b"] * 150, None, config, None, 2**30)
        train(prepared, Provenance(), first_ids, threads, unreported, Stopwatch())
        yield


if __name__ == "__main__":
    warm_up_inference()
    list(warm_up_training(ALONE))
