"""Training an LDA model.

1. Start the training documents in their clusters, and sweep until the likelihood levels off.
2. Hand the model to the caller, to score the held-out documents, which nothing has seen so far.
3. Admit those documents, and average the counts of the last sweeps over all of them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.corpus import Corpus
from core.lda.counts import Average, Counts, current_counts
from core.lda.model import Lda
from core.lda.params import LdaParams
from core.lda.priors import Evidence, Histogram
from core.lda.sampler import Sampler, Tokens
from core.lda.warm_start import document_clusters
from core.parallel import Threads
from core.progress import Progress

_CHECK_EVERY = 5
_FEWEST_SWEEPS, _MOST_SWEEPS = 40, 1_000
_CHEAP_DRAWS, _MOST_CHEAP_SWEEPS = 20_000_000, 300
"""A small corpus's likelihood is too noisy to judge early, and this many draws take a fraction of a second."""
_LEVEL = 0.001
"""Converged, once the log-likelihood per token gains less than this a sweep, over the last third of the sweeps."""
_SCORING_SWEEPS = 5
_ADMISSION_SWEEPS = 15
_FEWEST_SAMPLES, _MOST_SAMPLES = 20, 50


@dataclass(frozen=True)
class LdaFit:
    alpha: Floats
    beta: float
    last: Counts
    average: Counts
    iterations: int
    trace: list[tuple[int, float]]
    """Sweeps, and the joint log-likelihood per token after them."""
    notes: list[str]


def fit_lda(
    corpus: Corpus,
    held_out: Bools,
    num_topics: int,
    params: LdaParams,
    seed: int,
    threads: Threads,
    progress: Progress,
    score_held_out: Callable[[Lda], None],
) -> LdaFit:
    """`score_held_out` gets the model as it stands, if any document is held out."""
    notes = []
    clusters = None
    if params.init == "warm":
        progress("initialising", 0.0)
        clusters = document_clusters(corpus, ~held_out & (corpus.lengths > 0), num_topics, seed, threads)
        if clusters is None:
            notes.append("The documents were too few to cluster, so sampling began from random topics.")
    alpha = np.broadcast_to(np.array(params.alpha, np.float64), num_topics).copy()
    chain = _Chain(Sampler(corpus, held_out, alpha, params.beta, seed, threads), params, threads, progress)
    chain.start(corpus.lengths[~held_out], Tokens.TRAINING)
    chain.sampler.assign(Tokens.TRAINING, clusters)

    if params.iterations is None:
        if not chain.run_until_level():
            notes.append(
                f"The likelihood was still rising after {_MOST_SWEEPS} sweeps. Set `params.iterations` for more."
            )
        final_sweeps = max(_FEWEST_SAMPLES, chain.sweeps // 3)
        chain.planned = chain.sweeps + _SCORING_SWEEPS + final_sweeps
    else:
        final_sweeps = max(1, params.iterations // 4)
        chain.run(params.iterations - final_sweeps - _SCORING_SWEEPS)

    scoring = chain.run_averaging(chain.planned - final_sweeps - chain.sweeps)
    if held_out.any():
        score_held_out(Lda(scoring.topic_word, chain.sampler.alpha, chain.sampler.beta, seed))
        chain.sampler.admit(Tokens.HELD_OUT)
        for _ in range(_ADMISSION_SWEEPS):
            chain.sampler.sweep(Tokens.HELD_OUT)
        chain.start(corpus.lengths, Tokens.ALL)
    del scoring
    average = chain.run_averaging(final_sweeps)
    chain.check(learn=False)
    last = current_counts(chain.sampler)
    return LdaFit(chain.sampler.alpha, chain.sampler.beta, last, average, chain.sweeps, chain.trace, notes)


class _Chain:
    """Runs the sampler, and between sweeps learns the priors, keeps the trace and reports progress."""

    def __init__(self, sampler: Sampler, params: LdaParams, threads: Threads, progress: Progress) -> None:
        self.sampler, self._learns, self._threads, self._progress = sampler, params.optimize_priors, threads, progress
        self._fewest = int(np.clip(_CHEAP_DRAWS // len(sampler.topics), _FEWEST_SWEEPS, _MOST_CHEAP_SWEEPS))
        self.sweeps, self.planned = 0, params.iterations or 2 * self._fewest
        self.trace: list[tuple[int, float]] = []

    def start(self, lengths: Ints, tokens: Tokens) -> None:
        self._tokens, self._lengths, self._num_tokens = tokens, Histogram.of_values(lengths), int(lengths.sum())

    def run(self, sweeps: int) -> None:
        for _ in range(sweeps):
            self._sweep()
            # Checks thin out as the priors settle.
            if self.sweeps % (_CHECK_EVERY * (1 + self.sweeps // 100)) == 0:
                self.check(self._learns)

    def run_until_level(self) -> bool:
        self.run(self._fewest)
        while self.sweeps < _MOST_SWEEPS:
            sweeps, likelihoods = zip(*self.trace, strict=True)
            if likelihoods[-1] - np.interp(sweeps[-1] * 2 / 3, sweeps, likelihoods) < _LEVEL * sweeps[-1] / 3:
                return True
            self.planned = max(self.planned, self.sweeps * 3 // 2)
            self.run(_CHECK_EVERY)
        return False

    def run_averaging(self, sweeps: int) -> Counts:
        """The priors stay as they are, so that every sample is from one posterior."""
        average, stride = Average(self.sampler, self._threads), -(-sweeps // _MOST_SAMPLES)
        for left in reversed(range(sweeps)):
            self._sweep()
            if left and left % stride == 0:
                average.add()
        average.add()
        return average.counts()

    def check(self, learn: bool) -> None:
        sampler = self.sampler
        evidence = Evidence.of(sampler, self._lengths, self._threads)
        if learn:
            sampler.alpha, sampler.beta = evidence.better_alpha(sampler.alpha), evidence.better_beta(sampler.beta)
        self.trace.append((self.sweeps, evidence.log_likelihood(sampler.alpha, sampler.beta) / self._num_tokens))

    def _sweep(self) -> None:
        self._progress("sampling", self.sweeps / self.planned)
        self.sampler.sweep(self._tokens)
        self.sweeps += 1
