"""From a surveyed corpus to a fitted and scored model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from core.arrays import Bools, Floats, Ints, padded_width
from core.attribution import attribute
from core.capacity import check_memory, check_num_topics
from core.corpus import Corpus
from core.lda.counts import Counts, smoothed
from core.lda.fit import fit_lda
from core.lda.model import Lda
from core.manifest import Config, Manifest, Priors
from core.metrics import report
from core.metrics.external import external_scores
from core.metrics.held_out import Completion, choose_held_out, complete
from core.model import Model, document_fits, strongest_topics
from core.parallel import Threads, row_blocks
from core.progress import Progress, Stopwatch
from core.text.pipeline import Encoded, Pipeline, learn_pipeline
from core.text.survey import Survey, is_first

_THETA_CELLS = 500_000
_NEGLIGIBLE_COUNT = 1e-3
_MOST_TYPICAL_TOKENS = 200_000


@dataclass(frozen=True)
class Prepared:
    config: Config
    """With every default resolved."""
    pipeline: Pipeline
    encoded: Encoded
    counted: Bools
    """The documents to train on. The others are copies of these."""
    first_copy: Ints
    notes: list[str]


@dataclass(frozen=True)
class Trained:
    """The count matrices have a row for every document, in the corpus's order."""

    model: Model
    last: Counts
    average: Counts
    lengths: Ints
    metrics: report.Metrics


def prepare(survey: Survey, config: Config, memory_limit: int) -> Prepared:
    counted = is_first(survey.first_copy) | survey.stream.given | (not config.text.deduplicate)
    pipeline, text_options = learn_pipeline(survey, counted, config.text)
    encoded = pipeline.encode_survey(survey)
    lengths = encoded.corpus.lengths
    check_num_topics(config.num_topics, len(np.unique(survey.first_copy[counted & (lengths > 0)])))
    check_memory(config.num_topics, len(pipeline.vocabulary), len(lengths), int(lengths.sum()), memory_limit)
    findings = {
        "Near-copies that were left out of training and folded in afterwards": np.count_nonzero(~counted),
        "Repeated sentences that are skipped as boilerplate": len(survey.boilerplate),
        "Documents with no known word, and so no topic": np.count_nonzero(lengths == 0),
    }
    notes = [f"{finding}: {count:,}." for finding, count in findings.items() if count]
    resolved = config.model_copy(update={"text": text_options})
    return Prepared(resolved, pipeline, encoded, counted, survey.first_copy, notes)


def train(
    prepared: Prepared, labels: Sequence[str | None], threads: Threads, progress: Progress, stopwatch: Stopwatch
) -> Trained:
    config, encoded = prepared.config, prepared.encoded.select(prepared.counted)
    corpus, lengths, seed = encoded.corpus, prepared.encoded.corpus.lengths, config.seed
    held_out = choose_held_out(corpus.lengths, prepared.first_copy[prepared.counted], config.num_topics, seed)
    completion, typical_fits = Completion(), []

    def score_held_out(lda: Lda) -> None:
        nonlocal completion, typical_fits
        with stopwatch.timing("evaluate"):
            unseen = encoded.select(held_out)
            completion, typical_fits = complete(unseen.corpus, lda, threads), _typical_fits(unseen, lda, threads)

    with stopwatch.timing("fit"):
        fit = fit_lda(corpus, held_out, config.num_topics, config.params, seed, threads, progress, score_held_out)

    progress("evaluating", 1.0)
    with stopwatch.timing("evaluate"):
        lda = Lda(fit.average.topic_word, fit.alpha, fit.beta, seed)
        copies = _folded_counts(prepared.encoded.corpus.select(~prepared.counted), lda, threads)
        average = _with_copies(fit.average, copies, prepared.counted)
        unsampled: Any = csr_array(copies.shape, dtype=np.int32)
        last = _with_copies(fit.last, unsampled, prepared.counted)
        blocks = theta_blocks(average, fit.alpha)
        strongest = np.concatenate([strongest_topics(theta, lengths[rows]) for rows, theta in blocks])
        manifest = Manifest(
            config=config,
            topic_ids=list(range(config.num_topics)),
            priors=Priors(alpha=fit.alpha.tolist(), beta=fit.beta),
            num_documents=len(lengths),
            vocabulary_size=corpus.vocabulary_size,
            num_tokens=len(corpus.words),
            iterations=fit.iterations,
            notes=prepared.notes + fit.notes,
            typical_fits=typical_fits or _typical_fits(encoded, lda, threads),
        )
        per_topic = report.diagnose(lda.topics, manifest.topic_ids, corpus, strongest, threads)
        external = external_scores(labels, strongest)
        gaps = {
            report.NO_PERPLEXITY: completion.perplexity,
            report.NO_LABELS: external,
            report.NO_COHERENCE: per_topic[0].npmi,
        }
        metrics = report.Metrics(
            coherence=report.mean_coherence(per_topic),
            diversity=report.diversity(lda.topics),
            heldout_perplexity=completion.perplexity,
            heldout_documents=int(held_out.sum()),
            log_likelihood=fit.trace[-1][1],
            trace=[report.TracePoint(iteration=sweeps, log_likelihood=value) for sweeps, value in fit.trace],
            priors=manifest.priors,
            external=external,
            per_topic=per_topic,
            notes=[note for note, value in gaps.items() if value is None],
        )
    return Trained(Model(manifest, prepared.pipeline, lda), last, average, lengths, metrics)


def theta_blocks(counts: Counts, alpha: Floats) -> Iterator[tuple[slice, Floats]]:
    """θ a few megabytes at a time."""
    step = _THETA_CELLS // padded_width(len(alpha))
    for start in range(0, counts.doc_topic.shape[0], step):
        rows = slice(start, start + step)
        yield rows, smoothed(counts.doc_topic[rows], alpha)


def _typical_fits(encoded: Encoded, lda: Lda, threads: Threads) -> list[float]:
    encoded = encoded.select(encoded.corpus.lengths > 0)
    encoded = encoded.select(encoded.corpus.sample(_MOST_TYPICAL_TOKENS))
    fits = document_fits(encoded, attribute(encoded.corpus, lda.theta(encoded.corpus, threads), lda.topics))
    return sorted(fits.tolist())


def _folded_counts(copies: Corpus, lda: Lda, threads: Threads) -> csr_array:
    """The expected counts from which the usual formula gives back the folded-in θ."""
    blocks = []
    for rows in row_blocks(copies.offsets, _THETA_CELLS):
        block = copies.span(rows)
        counts = lda.theta(block, threads) * (block.lengths[:, None] + lda.alpha.sum()) - lda.alpha
        blocks.append(csr_array(np.where(counts > _NEGLIGIBLE_COUNT, counts, 0).astype(np.float32)))
    return csr_array(vstack(blocks))


def _with_copies(counts: Counts, copies: csr_array, counted: Bools) -> Counts:
    if counted.all():
        return counts
    stacked_row = np.argsort(np.argsort(~counted, kind="stable"))
    return Counts(counts.topic_word, csr_array(vstack([counts.doc_topic, copies]))[stacked_row])
