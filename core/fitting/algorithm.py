"""What every algorithm does. Training, storage, metrics and the service know no more of one than this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np

from core.compute.arrays import Bools, Floats, Ints
from core.compute.parallel import Threads
from core.compute.points import Points, rows_of, stacked
from core.compute.shards import Shards
from core.corpus import Corpus
from core.features.options import FeatureOptions
from core.features.space import Inputs
from core.fitting.selection import Trial
from core.fitting.start import Start
from core.options import Options
from core.progress import Progress, StopReason, Stopwatch, Tick
from core.shapes import Shape, Sizes
from core.topics import Priors, Topics

type Arrays = Mapping[str, Any]
"""By file name."""


@dataclass(frozen=True)
class Prediction:
    """A row for each document, and a column for each topic."""

    theta: Floats
    affinity: Floats
    """It ranks a document's topics, and a topic's documents, where θ would tie."""
    placed: Bools
    """False for a document in which the model found nothing. Its rows mean nothing."""
    scores: Floats | None = None

    @property
    def strongest(self) -> Ints:
        """Positions, with -1 for a document that was not placed."""
        return np.where(self.placed, self.affinity.argmax(axis=1), -1)


type Predictor = Callable[[Inputs, Threads, int | None], Prediction]
"""The last argument is a number of iterations, for those that take one."""


@dataclass(frozen=True)
class Fitted:
    """What is stored of a fit."""

    arrays: Arrays
    priors: Priors | None
    seed: int


@dataclass(frozen=True)
class Task:
    corpus: Shards[Corpus]
    """Every document."""
    inputs: Shards[Inputs]
    """The same, with their features."""
    readable: Bools
    features: FeatureOptions | None
    counted: Bools
    """Those to train on. The others are copies of these."""
    first_copy: Ints
    labels: Sequence[str | None]
    seed: int
    threads: Threads
    progress: Progress
    stopwatch: Stopwatch
    start: Start | None = None

    @property
    def training(self) -> Bools:
        return self.counted & self.readable

    def points(self, documents: Bools) -> Points:
        points: Points = stacked(self.inputs.collect(points_of, documents))
        return points

    @property
    def tick(self) -> Tick:
        return partial(self.progress, "fitting")

    def random(self) -> np.random.Generator:
        """From its beginning, so that a fit does not depend on what ran before it."""
        return np.random.default_rng(self.seed)


def points_of(inputs: Inputs, documents: Bools) -> Points:
    return rows_of(inputs.points, documents)


@dataclass(frozen=True)
class Fit:
    fitted: Fitted
    predict_rows: Callable[[slice], Prediction]
    """For the task's own documents."""
    iterations: int
    stop_reason: StopReason
    unseen: Bools
    """Documents that were scored as new ones would be."""
    unseen_fits: Floats
    """Their `Attribution.fits`."""
    metrics: dict[str, Any]
    """Fields of `Metrics`."""
    notes: list[str] = field(default_factory=list)
    labels: list[str] | None = None
    """For topics that come with names."""


class Algorithm[Params: Options](ABC):
    params_type: type[Params]
    features: ClassVar[FeatureOptions | None] = None
    """What it reads by default, or None for the words themselves."""
    takes_features: ClassVar[bool] = False
    """Whether a caller can choose others."""
    has_shares: ClassVar[bool] = True
    """Whether θ is fit to show."""
    takes_seeds: ClassVar[bool] = True
    predicts_words: ClassVar[bool] = False
    """Whether θ and φ are a probability model, which has a perplexity."""
    learns_labels: ClassVar[bool] = False
    """Whether its topics are the documents' labels."""
    largest_min_df: ClassVar[int | None] = None
    """A cap on the default, for one that gains from rare words."""
    methods: ClassVar[dict[str, str]] = {}
    """How each of its own fields of `Metrics` is computed."""

    def __init__(self, params: Params) -> None:
        self.params = params
        """`fit` replaces any default that depends on the documents with its value."""

    @property
    def can_spread(self) -> bool:
        """Whether it can train on shards that stay on a cluster."""
        return False

    def check(self, num_topics: int | None, features: FeatureOptions | None) -> None:  # noqa: B027
        """Raises ValueError if the parameters do not suit the rest of the request. Most always do."""

    @abstractmethod
    def memory(self, sizes: Sizes, num_tokens: int) -> int:
        """Roughly the bytes that fitting needs."""

    @abstractmethod
    def shapes(self) -> dict[str, Shape]:
        """Of the arrays that a fit gives."""

    @abstractmethod
    def fit(self, task: Task, num_topics: int) -> Fit: ...

    @abstractmethod
    def load(self, fitted: Fitted) -> tuple[Topics, Predictor]: ...

    def word_weights(self, fitted: Fitted) -> Floats:
        """Topics × vocabulary, for an export. Only asked for if `shapes` has no such array."""
        return self.load(fitted)[0].weights

    @abstractmethod
    def trial(self, task: Task, most_topics: int) -> Trial:
        """A quick fit and its scores, for any number of topics up to `most_topics`."""
