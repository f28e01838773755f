"""Training an LDA model.

1. Start the training documents in their clusters, and sweep until the likelihood levels off.
2. Hand the model to the caller, to score the held-out documents, which nothing has seen so far.
3. Admit those documents, and average the counts of the last sweeps over all of them.
"""

import math
from typing import Any

import numpy as np

from core.compute.arrays import Floats, Ints
from core.compute.parallel import ALONE
from core.corpus import Corpus
from core.kmeans.warm_start import document_clusters
from core.lda.counts import Counts
from core.lda.dense import DenseSampler
from core.lda.fold_in import PLACING_ALPHA
from core.lda.loans import Loan
from core.lda.model import Lda, LdaFit, LdaJob
from core.lda.params import LdaParams
from core.lda.priors import Evidence, Histogram
from core.lda.sampler import Sampler, Tokens
from core.lda.sparse import SparseSampler
from core.lda.spread import SpreadSampler
from core.lda.uncollapsed import UncollapsedSampler
from core.lda.variational import fit_variational
from core.progress import Progress, StopReason, unreported

MOST_DENSE_TOPICS = 256
_CHECK_EVERY = 5
_FEWEST_SWEEPS, _MOST_SWEEPS = 40, 1_000
_CHEAP_DRAWS, _MOST_CHEAP_SWEEPS = 20_000_000, 300
"""A small corpus's likelihood is too noisy to judge early, and this many draws take a fraction of a second."""
_LEVEL = 0.001
"""Converged, once the log-likelihood per token gains less than this a sweep, over the last third of the sweeps."""
_SCORING_SWEEPS = 5
_PLACING_SWEEPS, _ADMISSION_SWEEPS = 3, 15
_SKETCH_DRAWS, _SKETCH_SWEEPS = 2_000_000, (10, 40)
_FEWEST_SAMPLES, _MOST_SAMPLES = 20, 50


def fit_lda(job: LdaJob, num_topics: int) -> LdaFit:
    params, corpus, start = job.params, job.corpus, job.start
    alpha = _first_alpha(params, num_topics)
    beta = params.beta
    if start and start.alpha is not None and start.beta and params.optimize_priors:
        alpha, beta = start.alpha, start.beta
    clusters = None
    wants_clusters = params.init == "warm" and not start
    if wants_clusters:
        job.progress("initialising", 0.0)
        training = job.counted & ~job.held_out & (corpus.lengths > 0)
        clusters = document_clusters(corpus, training, num_topics, job.seed, job.threads)
    method = fit_variational if params.method == "em" else _fit_by_sampling
    fit = method(job, clusters, alpha, beta)
    if wants_clusters and clusters is None:
        fit.notes.append("The documents were too few to cluster, so fitting began from random topics.")
    return fit


def sketch_lda(corpus: Corpus, clusters: Ints, num_topics: int, params: LdaParams, seed: int) -> Lda:
    """A rough model from a few sweeps, to compare with others like it."""
    kind = collapsed_sampler(num_topics)
    layout = kind.arrange(corpus, np.zeros(len(corpus), np.bool_))
    sampler = kind(layout, _first_alpha(params, num_topics), params.beta, seed, ALONE)
    chain = _Chain(sampler, len(corpus.words), corpus.vocabulary_size, params, unreported)
    chain.start(corpus.lengths, Tokens.ALL)
    sampler.assign(Tokens.ALL, clusters)
    chain.run(int(np.clip(_SKETCH_DRAWS // len(corpus.words), *_SKETCH_SWEEPS)))
    return Lda(chain.run_averaging(_SCORING_SWEEPS).topic_word, sampler.alpha, sampler.beta, seed)


def collapsed_sampler(num_topics: int) -> Any:
    """The faster kind."""
    return DenseSampler if num_topics <= MOST_DENSE_TOPICS else SparseSampler


def _sampler(job: LdaJob, alpha: Floats, beta: float) -> Sampler:
    kind = UncollapsedSampler if job.params.method == "gibbs" else collapsed_sampler(len(alpha))
    if job.corpus.executor.is_remote:
        return SpreadSampler(kind, job.corpus.apply(Corpus.keeping, job.counted), job.held_out, alpha, beta, job.seed)
    sampler: Sampler = kind(kind.arrange(job.whole(), job.held_out), alpha, beta, job.seed, job.threads)
    return sampler


def _first_alpha(params: LdaParams, num_topics: int) -> Floats:
    return np.broadcast_to(np.array(params.alpha, np.float64), num_topics).copy()


def _fit_by_sampling(job: LdaJob, clusters: Ints | None, alpha: Floats, beta: float) -> LdaFit:
    lengths = job.corpus.lengths * job.counted
    held_out = job.held_out
    params = job.params
    chain = _Chain(_sampler(job, alpha, beta), int(lengths.sum()), job.vocabulary_size, params, job.progress)
    reason = StopReason.ITERATION_LIMIT
    chain.start(lengths[~held_out], Tokens.TRAINING)
    if job.start:
        chain.sampler.loan = Loan.for_placing(job.start, job.corpus, job.counted)
        chain.admit(Tokens.TRAINING, _PLACING_SWEEPS)
        chain.sampler.loan = Loan.lasting(job.start, job.corpus, job.counted)
    else:
        chain.sampler.assign(Tokens.TRAINING, clusters)

    if params.iterations is None:
        if chain.run_until_level():
            reason = StopReason.CONVERGED
        final_sweeps = max(_FEWEST_SAMPLES, chain.sweeps // 3)
        chain.planned = chain.sweeps + _SCORING_SWEEPS + final_sweeps
    else:
        final_sweeps = max(1, params.iterations // 4)
        chain.run(params.iterations - final_sweeps - _SCORING_SWEEPS)

    scoring = chain.run_averaging(chain.planned - final_sweeps - chain.sweeps).topic_word
    if held_out.any():
        job.score_held_out(Lda(scoring, chain.sampler.alpha, chain.sampler.beta, job.seed))
        chain.admit(Tokens.HELD_OUT, _ADMISSION_SWEEPS)
        chain.start(lengths, Tokens.ALL)
    average = chain.run_averaging(final_sweeps)
    chain.check(learn=False)
    last = chain.sampler.counts()
    return LdaFit(chain.sampler.alpha, chain.sampler.beta, last, average, chain.sweeps, reason, chain.trace)


class _Chain:
    """Runs the sampler, and between sweeps learns the priors, keeps the trace and reports progress."""

    def __init__(
        self, sampler: Sampler, num_tokens: int, num_words: int, params: LdaParams, progress: Progress
    ) -> None:
        self.sampler = sampler
        self._num_words = num_words
        self._learns = params.optimize_priors
        self._progress = progress
        self._fewest = int(np.clip(_CHEAP_DRAWS // num_tokens, _FEWEST_SWEEPS, _MOST_CHEAP_SWEEPS))
        self.sweeps = 0
        self.planned = params.iterations or 2 * self._fewest
        self.trace: list[tuple[int, float]] = []

    def admit(self, tokens: Tokens, sweeps: int) -> None:
        """Give tokens their first topics, and sweep those alone. Collapsed sweeps settle them soonest."""
        sampler = self.sampler
        learned = sampler.alpha
        sampler.alpha = np.maximum(sampler.alpha, PLACING_ALPHA)
        sampler.admit(tokens)
        for sweep in range(sweeps):
            if sweep == _PLACING_SWEEPS:
                sampler.alpha = learned
            sampler.redraw(tokens)
        sampler.alpha = learned

    def start(self, lengths: Ints, tokens: Tokens) -> None:
        self._tokens = tokens
        self._lengths = Histogram.of_values(lengths)
        self._num_tokens = int(lengths.sum())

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
        sampled = range(0, sweeps, math.ceil(sweeps / _MOST_SAMPLES)) if sweeps else [0]
        for left in reversed(range(sweeps)):
            self._sweep()
            if left in sampled:
                self.sampler.add_to_sums()
        if not sweeps:  # The state as it stands is the one sample.
            self.sampler.add_to_sums()
        mean = self.sampler.take_sums()
        mean.word_topic.data /= len(sampled)
        mean.doc_topic.data /= len(sampled)
        return mean

    def check(self, learn: bool) -> None:
        sampler = self.sampler
        evidence = Evidence.of(sampler.histograms(), self._lengths, self._num_words)
        if learn:
            sampler.alpha = evidence.better_alpha(sampler.alpha)
            sampler.beta = evidence.better_beta(sampler.beta)
        self.trace.append((self.sweeps, evidence.log_likelihood(sampler.alpha, sampler.beta) / self._num_tokens))

    def _sweep(self) -> None:
        self._progress("sampling", self.sweeps / self.planned)
        self.sampler.sweep(self._tokens)
        self.sweeps += 1
