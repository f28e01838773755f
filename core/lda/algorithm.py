"""Latent Dirichlet allocation: each document is a mixture of topics, and each topic a distribution over words."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from core.attribution import attribute
from core.compute.arrays import Bools, Floats, padded_width
from core.compute.parallel import ALONE, Threads
from core.compute.points import stacked
from core.corpus import Corpus
from core.features.options import FeatureOptions
from core.features.space import Inputs
from core.fitting.algorithm import Algorithm, Fit, Fitted, Prediction, Predictor, Task
from core.fitting.selection import Candidate, Trial
from core.fitting.topic_quality import COHERENCE_AND_PERPLEXITY, Split, judge
from core.kmeans.warm_start import clusters_of_every_size
from core.lda.counts import smoothed
from core.lda.fit import MOST_DENSE_TOPICS, fit_lda, sketch_lda
from core.lda.model import Lda, LdaJob
from core.lda.params import LdaParams
from core.metrics.held_out import FEWEST_DOCUMENTS, Completion, choose_held_out, complete
from core.shapes import DOC_TOPIC_COUNTS, TOPIC_WORD_COUNTS, Shape, Sizes
from core.topics import WORD_COUNTS, Priors, Topics

WORDS_LAST, WORDS_AVERAGE = WORD_COUNTS, "topic_word_average.npz"
DOCUMENTS_LAST, DOCUMENTS_AVERAGE = "doc_topic_counts.npz", "doc_topic_average.npz"

_NEGLIGIBLE_COUNT = 1e-3
_MOST_UNSEEN_TOKENS = 200_000
_TRIAL_FOLD_IN_SWEEPS = 4
_NO_PERPLEXITY = (
    f"`heldout_perplexity` is null: it needs {FEWEST_DOCUMENTS} distinct documents of two words or more, and more"
    " documents than topics."
)


class LdaAlgorithm(Algorithm[LdaParams]):
    params_type = LdaParams
    predicts_words = True
    methods = {
        "heldout_perplexity": "Document completion: θ is folded in from every other word, and predicts the rest. The"
        " documents were scored before the warm start or the sampler had seen them or their copies, and then joined"
        " the model. Unknown words are left out, so compare only models with the same vocabulary. A retrain"
        " starts from a parent that may have seen them, which flatters it a little.",
        "log_likelihood": "Joint log p(words, topics) per token after the last sweep. For `em`, the variational bound.",
        "trace": "The same after earlier sweeps, without the held-out documents until the last entry.",
    }

    @property
    def can_spread(self) -> bool:
        return self.params.method == "collapsed_gibbs"

    def check(self, num_topics: int | None, features: FeatureOptions | None) -> None:
        if isinstance(self.params.alpha, list) and len(self.params.alpha) != num_topics:
            fix = f"as a list of {num_topics}" if num_topics else f"set `num_topics` to {len(self.params.alpha)}"
            raise ValueError(f"give `params.alpha` as one number, or {fix}")

    def memory(self, sizes: Sizes, num_tokens: int) -> int:
        """A dense cell is a count and its running sum, and a word's cells are also φ, and a parent's."""
        width = padded_width(sizes["topics"])
        is_collapsed = self.params.method == "collapsed_gibbs"
        if is_collapsed and sizes["topics"] > MOST_DENSE_TOPICS:
            return 20 * width * sizes["words"] + 60 * num_tokens
        return (width * (20 * sizes["words"] + 12 * sizes["documents"]) + 20 * num_tokens) * (1 if is_collapsed else 2)

    def shapes(self) -> dict[str, Shape]:
        by_topic = dict.fromkeys((WORDS_LAST, WORDS_AVERAGE), TOPIC_WORD_COUNTS)
        return by_topic | dict.fromkeys((DOCUMENTS_LAST, DOCUMENTS_AVERAGE), DOC_TOPIC_COUNTS)

    def load(self, fitted: Fitted) -> tuple[Topics, Predictor]:
        if fitted.priors is None:
            raise ValueError("LDA needs its priors")
        lda = Lda(fitted.arrays[WORDS_AVERAGE], np.array(fitted.priors.alpha), fitted.priors.beta, fitted.seed)

        def predict(inputs: Inputs, threads: Threads, iterations: int | None) -> Prediction:
            theta = lda.theta(inputs.corpus, threads, iterations)
            return Prediction(theta, theta, inputs.readable)

        return lda.topics, predict

    def word_weights(self, fitted: Fitted) -> Floats:
        """φ in double precision, where inference reads it in single."""
        assert fitted.priors
        return smoothed(fitted.arrays[WORDS_AVERAGE], fitted.priors.beta)

    def fit(self, task: Task, num_topics: int) -> Fit:
        corpus, counted, threads = task.corpus, task.counted, task.threads
        held_out = choose_held_out(corpus.lengths * counted, task.first_copy, num_topics, task.seed)
        test = corpus.pick(held_out)
        sampled = test.sample(_MOST_UNSEEN_TOKENS)
        unseen = held_out.copy()
        unseen[held_out] = sampled
        completion = Completion()
        unseen_fits: Floats = np.zeros(0)

        def score_held_out(lda: Lda) -> None:
            nonlocal completion, unseen_fits
            with task.stopwatch.timing("evaluate"):
                completion = complete(test, partial(lda.theta, threads=threads), lda.topics)
                new = test.select(sampled)
                unseen_fits = attribute(new, lda.theta(new, threads), lda.topics).fits

        job = LdaJob(
            corpus=corpus,
            vocabulary_size=test.vocabulary_size,
            counted=counted,
            held_out=held_out,
            params=self.params,
            start=task.start,
            seed=task.seed,
            threads=threads,
            progress=task.progress,
            score_held_out=score_held_out,
        )
        fit = fit_lda(job, num_topics)
        task.progress("evaluating", 0.0)
        average, topic_word = fit.average.doc_topic, fit.average.topic_word
        if not counted.all():
            with task.stopwatch.timing("evaluate"):
                lda = Lda(topic_word, fit.alpha, fit.beta, task.seed)
                average = average + stacked(corpus.collect(_folded_counts, ~counted, lda=lda))

        def predict_rows(rows: slice) -> Prediction:
            theta = smoothed(average[rows], fit.alpha)
            return Prediction(theta, theta, task.readable[rows])

        priors = Priors(alpha=fit.alpha.tolist(), beta=fit.beta)
        arrays = {
            WORDS_LAST: fit.last.topic_word,
            WORDS_AVERAGE: topic_word,
            DOCUMENTS_LAST: fit.last.doc_topic,
            DOCUMENTS_AVERAGE: average,
        }
        metrics = {
            "heldout_perplexity": completion.perplexity,
            "heldout_documents": int(held_out.sum()),
            "log_likelihood": fit.trace[-1][1],
            "trace": [{"iteration": sweeps, "log_likelihood": value} for sweeps, value in fit.trace],
            "priors": priors,
            "notes": [] if completion.perplexity else [_NO_PERPLEXITY],
        }
        return Fit(
            fitted=Fitted(arrays, priors, task.seed),
            predict_rows=predict_rows,
            iterations=fit.iterations,
            stop_reason=fit.stop_reason,
            unseen=unseen,
            unseen_fits=unseen_fits,
            metrics=metrics,
            notes=fit.notes,
        )

    def trial(self, task: Task, most_topics: int) -> Trial:
        """By the default method and start, whatever the request's, since those need the fewest sweeps."""
        split = Split.of(task, most_topics)
        corpus, test = task.corpus.pick(split.training), task.corpus.pick(split.test)
        clusters = clusters_of_every_size(corpus, most_topics, task.random(), task.threads)

        def run(num_topics: int) -> Candidate:
            lda = sketch_lda(corpus, clusters(num_topics), num_topics, self.params, task.seed)
            return judge(lda.topics, partial(lda.theta, threads=ALONE, iterations=_TRIAL_FOLD_IN_SWEEPS), corpus, test)

        return Trial(COHERENCE_AND_PERPLEXITY, run, len(corpus))


def _folded_counts(corpus: Corpus, copies: Bools, lda: Lda) -> csr_array:
    """For `copies`, the expected counts from which the usual formula gives back the folded-in θ."""
    own = corpus.select(copies)
    counts: Floats = lda.theta(own, ALONE) * (own.lengths[:, None] + lda.alpha.sum()) - lda.alpha
    rows, topics = np.nonzero(counts > _NEGLIGIBLE_COUNT)
    cells = (np.flatnonzero(copies)[rows].astype(np.int32), topics.astype(np.int32))
    return csr_array((counts[rows, topics].astype(np.float32), cells), shape=(len(corpus), len(lda.alpha)))
