"""One chain over shards on several machines (Newman, Asuncion, Smyth and Welling, 2009).

In a round, each shard sweeps its own tokens with one of the usual samplers, which borrows the other shards' word
counts as they stood after the last round. Then the shards' word counts are added up. Nothing else travels.
"""

from dataclasses import dataclass
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from core.compute.arrays import Bools, Floats, Ints
from core.compute.parallel import ALONE
from core.compute.points import stacked
from core.compute.shards import Shards
from core.corpus import Corpus
from core.lda.counts import Counts
from core.lda.loans import Loan
from core.lda.priors import Histogram
from core.lda.sampler import BlockSampler, Sampler, Tokens


@dataclass(frozen=True)
class _State:
    topics: Ints
    counts: Counts


class SpreadSampler(Sampler):
    def __init__(
        self, kind: Any, corpus: Shards[Corpus], held_out: Bools, alpha: Floats, beta: float, seed: int
    ) -> None:
        super().__init__(alpha, beta, seed)
        self._kind = kind
        self._layouts = corpus.apply(kind.arrange, held_out)
        self._states: Any = None
        """`Shards` of `_State`, from the first round on."""
        self._word_topic: Any = None
        self._doc_sums: Shards[csr_array] | None = None
        self._word_sums: Any = 0
        self._lent: tuple[Loan | None, Shards[tuple[Ints, Ints]] | None] = (None, None)

    def assign(self, tokens: Tokens, document_topics: Ints | None = None) -> None:
        self._round([methodcaller("assign", tokens, own) for own in self._layouts.dealt(document_topics)])

    def admit(self, tokens: Tokens) -> None:
        if self._word_topic is None and self.loan:
            self._word_topic = csr_array(self.loan.word_topic.shape, dtype=np.int32)
        self._round([methodcaller("admit", tokens)] * len(self._layouts.rows))

    def redraw(self, tokens: Tokens) -> None:
        self._round([methodcaller("redraw", tokens)] * len(self._layouts.rows))

    def counts(self) -> Counts:
        return Counts(self._word_topic, stacked(self._states.collect(attrgetter("counts.doc_topic"))))

    def histograms(self) -> tuple[Histogram, Histogram, Ints]:
        documents = self._states.add_up(lambda state: Histogram.of_sparse(state.counts.doc_topic))
        return documents, Histogram.of_values(self._word_topic.data), self._word_topic.sum(axis=0)

    def add_to_sums(self) -> None:
        self._doc_sums = self._states.apply(_added, self._doc_sums)
        self._word_sums = self._word_sums + self._word_topic.astype(np.float32)

    def take_sums(self) -> Counts:
        assert self._doc_sums
        sums = Counts(self._word_sums, stacked(self._doc_sums.collect(csr_array)))
        self._doc_sums, self._word_sums = None, 0
        return sums

    def _round(self, steps: list[methodcaller]) -> None:
        loan = self.loan
        seeds = self._random.integers(2**63, size=len(steps)).tolist()
        if loan and loan is not self._lent[0]:  # Its rows for documents are sent once.
            self._lent = loan, self._layouts.apply(lambda _, *rows: rows, loan.topics, loan.amounts)
        seen = self._word_topic + loan.word_topic if loan else self._word_topic
        shared = {"kind": self._kind, "alpha": self.alpha, "beta": self.beta, "seen": seen}
        self._states, self._word_topic = self._layouts.advance(
            _step, self._states, steps, seeds, self._lent[1], **shared
        )


def _step(
    layout: object,
    state: _State | None,
    step: methodcaller,
    seed: int,
    lent: tuple[Ints, Ints] | None,
    kind: Any,
    alpha: Floats,
    beta: float,
    seen: csr_array | None,
) -> tuple[_State, csr_array]:
    """`seen` is every shard's word counts, and any that are lent."""
    sampler: BlockSampler = kind(layout, alpha, beta, seed, ALONE)
    if state:
        sampler.resume(state.topics)
    if seen is not None:
        nothing = np.zeros(state.counts.doc_topic.shape[0] if state else 0, np.int32)
        sampler.loan = Loan(seen - state.counts.word_topic if state else seen, *lent or (nothing, nothing))
    step(sampler)
    counts = sampler.counts()
    return _State(sampler.topics, counts), counts.word_topic


def _added(state: _State, sums: csr_array | None) -> csr_array:
    counts: csr_array = state.counts.doc_topic.astype(np.float32)
    return counts if sums is None else sums + counts
