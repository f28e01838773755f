"""What fitting LDA takes and gives, and the model as inference needs it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from scipy.sparse import csr_array

from core.compute.arrays import Bools, Floats
from core.compute.parallel import Threads
from core.compute.shards import Shards
from core.corpus import Corpus
from core.fitting.start import Start
from core.lda.counts import Counts
from core.lda.fold_in import fold_in
from core.lda.params import LdaParams
from core.progress import Progress, StopReason
from core.topics import Topics


@dataclass(frozen=True)
class LdaFit:
    alpha: Floats
    beta: float
    last: Counts
    average: Counts
    iterations: int
    stop_reason: StopReason
    trace: list[tuple[int, float]]
    """Sweeps, and the log-likelihood per token after them."""
    notes: list[str] = field(default_factory=list)


class Lda:
    def __init__(self, topic_word_counts: csr_array, alpha: Floats, beta: float, seed: int) -> None:
        self.alpha, self.beta, self.seed = alpha, beta, seed
        self.topics = Topics.of_counts(topic_word_counts, beta)

    def theta(self, corpus: Corpus, threads: Threads, iterations: int | None = None) -> Floats:
        return fold_in(corpus, self.topics.word_topic, self.alpha, self.seed, iterations, threads)


@dataclass(frozen=True)
class LdaJob:
    corpus: Shards[Corpus]
    vocabulary_size: int
    counted: Bools
    """The other documents get no counts."""
    held_out: Bools
    params: LdaParams
    start: Start | None
    seed: int
    threads: Threads
    progress: Progress
    score_held_out: Callable[[Lda], None]
    """It gets the model as it stands before those documents join, if there are any."""

    def whole(self) -> Corpus:
        """In this process, with the documents that are not counted left empty."""
        return Corpus.concatenate(self.corpus.collect(Corpus.keeping, self.counted))
