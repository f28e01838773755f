"""Compile every kernel, or load it from the cache, before a caller has to wait for it."""

import numpy as np
from scipy.sparse import csr_array

from core.attribution import attribute, supporting_words
from core.lda.model import Lda
from core.lda.params import LdaParams
from core.manifest import Config
from core.parallel import Threads
from core.progress import Stopwatch, unreported
from core.text.lexicon import Lexicon
from core.text.pipeline import Pipeline, Tokenizer
from core.text.survey import survey
from core.training import prepare, train

_WORDS = ["river", "flood", "storm", "vote", "party", "seat"]


def warm_up_inference() -> None:
    pipeline, threads = Pipeline(Tokenizer(Lexicon({"en": []}), boilerplate=[1]), _WORDS), Threads()
    corpus = pipeline.encode([" ".join(_WORDS)], threads).corpus
    lda = Lda(csr_array(np.ones((2, len(_WORDS)))), np.ones(2), 1.0, 0)
    attribution = attribute(corpus, lda.theta(corpus, threads), lda.topics)
    supporting_words(corpus, attribution, np.zeros((1, 1), np.int64), lda.topics)


def warm_up_training(threads: Threads) -> None:
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(_WORDS, 8)) for _ in range(30)]
    config = Config(num_topics=2, params=LdaParams(iterations=20))
    prepared = prepare(survey([texts], texts[:1], config.text, threads), config, 2**30)
    train(prepared, [None] * len(texts), threads, unreported, Stopwatch())
