"""From a surveyed corpus to what an algorithm can be fitted to, or to the reason why none can."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter

import numpy as np

from core.analysis.seeds import FoundSeed, find_seeds, seed_terms
from core.compute.arrays import Bools, Floats, Ints
from core.compute.shards import Shards
from core.corpus import Corpus
from core.features.options import FeatureOptions
from core.features.space import readable, with_dimensions
from core.fitting.selection import most_worth_trying
from core.model.capacity import check_labels, check_memory, check_num_topics, check_spread
from core.model.config import MOST_TOPICS, Config
from core.shapes import Sizes
from core.text.options import TextOptions
from core.text.pipeline import Pipeline, Tokenizer, learn_pipeline
from core.text.stream import TermStream
from core.text.survey import Survey, is_first
from core.text.vocabulary import usual_min_df
from core.training.parent import Parent

_ROUND_UP = 0.65
"""So a retrain with `auto` adds a topic for a third of a topic's worth of unexplained documents."""


@dataclass(frozen=True)
class Prepared:
    config: Config
    """With the defaults of `text` and `features` resolved."""
    pipeline: Pipeline
    corpus: Shards[Corpus]
    coverage: Floats
    vectors: Floats | None
    labels: Sequence[str | None]
    counted: Bools
    """The documents to train on. The others are copies of these."""
    readable: Bools
    first_copy: Ints
    most_topics: int
    parent: Parent | None
    seeds: list[FoundSeed]
    """Those that have a word in the vocabulary."""
    notes: list[str]


def prepare(
    survey: Survey,
    labels: Sequence[str | None],
    vectors: Floats | None,
    config: Config,
    parent: Parent | None,
    memory_limit: int,
) -> Prepared:
    """`vectors` has a row for each document if the features need them, and NaN in it for one that has none."""
    algorithm = config.build()
    first_copy = survey.first_copy
    if config.takes_vectors and vectors is not None:
        check_spread(vectors)
        first_copy = _first_alike([row.tobytes() for row in vectors])
    counted = _counted(survey, first_copy, labels, config)

    terms = seed_terms(config.seed_topics, survey.lexicon)
    pipeline, text = _pipeline(survey, counted, config, wanted={*terms, *chain(*terms.values())})
    encoded = pipeline.encode_survey(survey)
    corpus = encoded.apply(attrgetter("corpus"))
    is_readable = readable(corpus.lengths, vectors)
    training = counted & is_readable
    found = find_seeds(config.seed_topics, terms, pipeline.vocabulary)
    seeds = [seed for seed in found if len(seed.words)]

    if algorithm.learns_labels:
        classes = {labels[row] for row in np.flatnonzero(training).tolist()} - {None}
        most = check_labels(len(classes), config.most_topics)
    else:
        distinct = len(np.unique(first_copy[training]))
        most = config.most_topics or _most_for_auto(parent, seeds, training, distinct)
        check_num_topics(most, distinct)
    known_topics = most if parent else config.most_topics or 0
    features = config.read_as and with_dimensions(config.read_as, known_topics, int(training.sum()))
    sizes = _sizes(most, len(pipeline.vocabulary), len(labels), features, vectors)
    check_memory(algorithm, features, sizes, int(corpus.lengths.sum()), memory_limit, corpus.executor.is_remote)

    return Prepared(
        config=config.model_copy(update={"text": text, "features": features if algorithm.takes_features else None}),
        pipeline=pipeline,
        corpus=corpus,
        coverage=encoded.by_document(attrgetter("coverage")),
        vectors=vectors,
        labels=labels,
        counted=counted,
        readable=is_readable,
        first_copy=first_copy,
        most_topics=most,
        parent=parent,
        seeds=seeds,
        notes=_notes(survey, counted, is_readable, found),
    )


def _counted(survey: Survey, first_copy: Ints, labels: Sequence[str | None], config: Config) -> Bools:
    if config.takes_vectors or not config.text.deduplicate:
        return np.ones(len(first_copy), np.bool_)
    counted: Bools = is_first(first_copy) | survey.stream.by_document(TermStream.given)
    if config.build().learns_labels:  # A copy may be the one that was labelled.
        counted |= is_first(_first_alike(list(zip(first_copy.tolist(), labels, strict=True))))
    return counted


def _pipeline(survey: Survey, counted: Bools, config: Config, wanted: set[str]) -> tuple[Pipeline, TextOptions]:
    text = config.text
    num_terms = int(survey.stream.lengths.sum())
    if config.takes_vectors and not num_terms:
        return Pipeline(Tokenizer(survey.lexicon), []), text
    cap = config.build().largest_min_df
    if cap and not text.min_df and usual_min_df(len(counted), num_terms) > cap:
        text = text.model_copy(update={"min_df": cap})
    return learn_pipeline(survey, counted, text, wanted)


def _sizes(topics: int, words: int, documents: int, features: FeatureOptions | None, vectors: Floats | None) -> Sizes:
    vector = 0 if vectors is None else vectors.shape[1]
    dimensions = (features.dimensions or vector or words) if features else 0
    return {"topics": topics, "words": words, "documents": documents, "dimensions": dimensions, "vector": vector}


def _most_for_auto(parent: Parent | None, seeds: list[FoundSeed], training: Bools, distinct: int) -> int:
    if parent is None:
        return max(min(most_worth_trying(distinct) + len(seeds), distinct), len(seeds))
    fresh = sum(parent.position_of(seed.label) is None for seed in seeds)
    wanted = len(parent.model.topics) + max(fresh, int(parent.unexplained_topics(training) + _ROUND_UP))
    return max(min(wanted, distinct, MOST_TOPICS), len(seeds))


def _notes(survey: Survey, counted: Bools, is_readable: Bools, seeds: list[FoundSeed]) -> list[str]:
    findings = {
        "Near-copies that were left out of training and folded in afterwards": np.count_nonzero(~counted),
        "Repeated sentences that are skipped as boilerplate": len(survey.boilerplate),
        "Documents with no known word, and so no topic": np.count_nonzero(~is_readable),
    }
    notes = [f"{finding}: {count:,}." for finding, count in findings.items() if count]
    return notes + [_missing_note(seed) for seed in seeds if seed.missing]


def _missing_note(seed: FoundSeed) -> str:
    outcome = "" if len(seed.words) else " With none left, it has no topic."
    return f"Seed words of {seed.label!r} that are not in the corpus: {', '.join(seed.missing)}.{outcome}"


def _first_alike(keys: Sequence[object]) -> Ints:
    firsts: dict[object, int] = {}
    return np.array([firsts.setdefault(key, row) for row, key in enumerate(keys)], np.int64)
