"""From a surveyed corpus to what an algorithm can be fitted to, or to the reason why none can."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter

import numpy as np

from core.analysis.parent import Parent
from core.analysis.seeds import FoundSeed, find_seeds, seed_terms
from core.analysis.selection import most_worth_trying
from core.arrays import Bools, Floats, Ints
from core.capacity import check_labels, check_memory, check_num_topics
from core.config import MOST_TOPICS, Config
from core.corpus import Corpus
from core.features.space import readable, with_dimensions
from core.shapes import Sizes
from core.shards import Shards
from core.text.pipeline import Pipeline, Tokenizer, learn_pipeline
from core.text.stream import TermStream
from core.text.survey import Survey, is_first
from core.text.vocabulary import usual_min_df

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
    algorithm, first_copy = config.build(), survey.first_copy
    if config.takes_vectors and vectors is not None:
        first_copy = _first_alike([row.tobytes() for row in vectors])
    counted = (
        is_first(first_copy)
        | survey.stream.by_document(TermStream.given)
        | config.takes_vectors
        | (not config.text.deduplicate)
    )
    if algorithm.learns_labels:  # A copy may be the one that was labelled.
        counted |= is_first(_first_alike(list(zip(first_copy.tolist(), labels, strict=True))))

    text, cap, num_terms = config.text, algorithm.largest_min_df, int(survey.stream.lengths.sum())
    if cap and not text.min_df and usual_min_df(len(labels), num_terms) > cap:
        text = text.model_copy(update={"min_df": cap})
    terms = seed_terms(config.seed_topics, survey.lexicon)
    if config.takes_vectors and not num_terms:
        pipeline = Pipeline(Tokenizer(survey.lexicon), [])
    else:
        pipeline, text = learn_pipeline(survey, counted, text, {*terms, *chain(*terms.values())})
    encoded = pipeline.encode_survey(survey)
    corpus, coverage = encoded.apply(attrgetter("corpus")), encoded.by_document(attrgetter("coverage"))
    is_readable = readable(corpus.lengths, vectors)
    training = counted & is_readable
    found = find_seeds(config.seed_topics, terms, pipeline.vocabulary)
    seeds = [seed for seed in found if len(seed.words)]

    if algorithm.learns_labels:
        most = check_labels(
            len({labels[row] for row in np.flatnonzero(training).tolist()} - {None}), config.most_topics
        )
    else:
        distinct = len(np.unique(first_copy[training]))
        most = config.most_topics or _most_for_auto(parent, seeds, training, distinct)
        check_num_topics(most, distinct)
    features = config.read_as and with_dimensions(
        config.read_as, most if parent else config.most_topics or 0, int(training.sum())
    )
    vector_size, words = 0 if vectors is None else vectors.shape[1], len(pipeline.vocabulary)
    dimensions = features.dimensions or vector_size or words if features else 0
    sizes: Sizes = {
        "topics": most,
        "words": words,
        "documents": len(labels),
        "dimensions": dimensions,
        "vector": vector_size,
    }
    check_memory(algorithm, features, sizes, int(corpus.lengths.sum()), memory_limit, corpus.executor.is_remote)

    findings = {
        "Near-copies that were left out of training and folded in afterwards": np.count_nonzero(~counted),
        "Repeated sentences that are skipped as boilerplate": len(survey.boilerplate),
        "Documents with no known word, and so no topic": np.count_nonzero(~is_readable),
    }
    notes = [f"{finding}: {count:,}." for finding, count in findings.items() if count]
    notes += [_missing_note(seed) for seed in found if seed.missing]
    resolved = config.model_copy(update={"text": text, "features": features if algorithm.takes_features else None})
    return Prepared(
        resolved, pipeline, corpus, coverage, vectors, labels, counted, first_copy, most, parent, seeds, notes
    )


def _most_for_auto(parent: Parent | None, seeds: list[FoundSeed], training: Bools, distinct: int) -> int:
    if parent is None:
        return max(min(most_worth_trying(distinct) + len(seeds), distinct), len(seeds))
    fresh = sum(parent.position_of(seed.label) is None for seed in seeds)
    wanted = len(parent.model.topics) + max(fresh, int(parent.unexplained_topics(training) + _ROUND_UP))
    return max(min(wanted, distinct, MOST_TOPICS), len(seeds))


def _missing_note(seed: FoundSeed) -> str:
    outcome = "" if len(seed.words) else " With none left, it has no topic."
    return f"Seed words of {seed.label!r} that are not in the corpus: {', '.join(seed.missing)}.{outcome}"


def _first_alike(keys: Sequence[object]) -> Ints:
    firsts: dict[object, int] = {}
    return np.array([firsts.setdefault(key, row) for row, key in enumerate(keys)], np.int64)
