import numpy as np
import pytest
from scipy.special import xlogy

from core.compute.parallel import Threads
from core.compute.shards import Shards
from core.corpus import Corpus
from core.errors import InputError
from core.kmeans import warm_start
from core.kmeans.merging import likelihood_merges, log_likelihoods, merged_labels
from core.lda.counts import smoothed
from core.lda.fit import fit_lda
from core.lda.model import LdaJob
from core.lda.params import LdaParams
from core.metrics.held_out import choose_held_out
from core.progress import unreported
from tests.samples import LABELS, TEXTS, as_tokens, corpus_of, planted, prepared, sections, trained, worst_match

TEXTBOOK = {"init": "random", "optimize_priors": False, "alpha": 0.2, "beta": 0.05, "iterations": 400}


def fitted(corpus, num_topics, held_out=None, score=None, **params):
    held_out = np.zeros(len(corpus), bool) if held_out is None else held_out
    documents = (Shards.of([corpus]), corpus.vocabulary_size, np.ones(len(corpus), bool), held_out)
    return fit_lda(LdaJob(*documents, LdaParams(**params), None, 0, Threads(), unreported, score), num_topics)


@pytest.mark.parametrize("method", ["collapsed_gibbs", "gibbs", "em"])
@pytest.mark.parametrize("params", [{}, TEXTBOOK], ids=["default", "textbook"])
def test_planted_topics_are_recovered(params, method):
    corpus, phi = planted()
    fit = fitted(corpus, 5, method=method, **params)
    assert worst_match(smoothed(fit.average.topic_word, fit.beta), phi) < 0.06


@pytest.mark.parametrize("method", ["collapsed_gibbs", "gibbs", "em"])
def test_planted_priors_are_learned_and_fixed_ones_are_per_topic(method):
    corpus, _ = planted(alpha=0.3)
    learned = fitted(corpus, 5, method=method)
    np.testing.assert_allclose(learned.alpha, 0.3, rtol=0.2)
    assert learned.beta == pytest.approx(0.05, rel=0.3)
    fixed = fitted(corpus, 15, method=method, alpha=0.3, optimize_priors=False, iterations=20)
    assert (fixed.alpha.tolist(), fixed.beta) == ([0.3] * 15, 0.01)


@pytest.mark.parametrize("method", ["collapsed_gibbs", "gibbs", "em"])
@pytest.mark.parametrize("iterations", [1, 2, 7, 30])
def test_iterations_are_exact_and_the_model_covers_held_out_documents(iterations, method):
    corpus, _ = planted(num_documents=60)
    result = trained(
        as_tokens(corpus),
        num_topics=5,
        params={"iterations": iterations, "method": method},
        text={"min_df": 1, "max_df": 1},
    )
    assert result.model.manifest.iterations == result.metrics.trace[-1].iteration == iterations
    assert result.metrics.heldout_documents == 6
    for kind in ("counts", "average"):
        doc_topic, topic_word = (result.arrays[f"{name}_{kind}.npz"] for name in ("doc_topic", "topic_word"))
        np.testing.assert_allclose(doc_topic.sum(axis=1), corpus.lengths, rtol=1e-5)
        np.testing.assert_allclose(doc_topic.sum(axis=0), topic_word.sum(axis=1), rtol=1e-5)


def test_held_out_documents_have_no_effect_on_the_model_that_scores_them():
    corpus, _ = planted(num_documents=100)
    held_out, scored = np.arange(100) < 10, []
    # The same words dealt to other held-out documents, so that only the layout of the tokens is kept.
    shuffled = np.concatenate([np.random.default_rng(0).permutation(corpus.words[:800]), corpus.words[800:]])
    for version in (corpus, Corpus(shuffled, corpus.offsets, corpus.vocabulary_size)):
        fitted(version, 5, held_out, scored.append, iterations=30)
    np.testing.assert_array_equal(scored[0].topics.word_topic, scored[1].topics.word_topic)

    with_own_word = Corpus(np.where(np.arange(8000) < 800, 300, corpus.words).astype(np.int32), corpus.offsets, 301)
    fit = fitted(with_own_word, 5, held_out, scored.append, iterations=30)
    assert scored[2].topics.word_topic[300].max() < 1e-3
    assert fit.last.topic_word[:, [300]].sum() == 800


def test_copies_never_sit_on_both_sides_of_the_split():
    first_copy = np.arange(300) % 50
    held_out = choose_held_out(np.ones(300, int), first_copy, 5, 0)
    assert held_out.sum() == 30
    assert not set(first_copy[held_out]) & set(first_copy[~held_out])


def test_perplexity_prefers_the_true_number_of_topics_and_ignores_repetition():
    corpus, _ = planted()
    results = {k: trained(as_tokens(corpus), num_topics=k) for k in (2, 5, 20)}
    perplexity = {k: result.metrics.heldout_perplexity for k, result in results.items()}
    assert perplexity[5] < 0.8 * perplexity[2]
    assert perplexity[20] < 1.1 * perplexity[5]

    model, document = results[5].model, as_tokens(corpus)[0]
    scores = [model.complete(model.pipeline.encode([document] * n, Threads()).corpus, Threads()) for n in (1, 100)]
    assert scores[0].perplexity == pytest.approx(scores[1].perplexity, rel=1e-12)


def test_completion_matches_its_formula():
    model = trained(TEXTS, num_topics=6).model
    corpus = model.pipeline.encode(TEXTS[:9], Threads()).corpus
    observed = corpus_of([corpus[row][::2] for row in range(9)], corpus.vocabulary_size)
    predicted = model.predict(observed, Threads()).theta @ model.topics.word_topic[:, :6].T
    logs = np.concatenate([np.log(predicted[row, corpus[row][1::2]]) for row in range(9)])
    assert model.complete(corpus, Threads()).perplexity == pytest.approx(np.exp(-logs.mean()), rel=1e-5)


def test_the_briefs_sort_into_their_desks_and_fold_in_to_their_stored_mixtures():
    result = trained(TEXTS, LABELS, num_topics=6)
    assert result.metrics.external.v_measure > 0.9
    stored = result.fit.predict_rows(slice(0, 180)).theta
    assert np.abs(result.model.infer(TEXTS, Threads()).prediction.theta - stored).sum(axis=1).mean() / 2 < 0.03


def test_a_sampled_warm_start_still_places_every_document(monkeypatch):
    corpus, phi = planted(alpha=0.01)
    monkeypatch.setattr(warm_start, "_SAMPLE_TOKENS", 8_000)
    clusters = warm_start.document_clusters(Shards.of([corpus]), np.ones(len(corpus), bool), 5, 0, Threads())
    truth = (corpus.bag_of_words() @ np.log(phi + 1e-12).T).argmax(axis=1)
    assert sum(np.bincount(truth[clusters == k]).max() for k in range(5)) > 0.97 * len(corpus)


def test_a_few_short_documents_train_and_say_what_could_not_be_scored():
    metrics = trained([text.split("\n")[0] for text in TEXTS[:8]], num_topics=2).metrics
    assert metrics.heldout_perplexity is metrics.external is None
    assert len(metrics.notes) == 2
    assert trained(["river"], num_topics=1).metrics.coherence.npmi is None


@pytest.mark.parametrize(
    ("documents", "text", "named"),
    [
        (TEXTS[:8], {"min_df": 9}, "min_df"),
        (["river flood", "flood river storm", "storm river"], {"max_df": 0.1}, "max_df"),
        (["the and of", "42"], {}, "stop_words"),
    ],
)
def test_an_empty_vocabulary_names_the_filter(documents, text, named):
    with pytest.raises(InputError, match=named):
        prepared(documents, text=text)


def test_a_model_that_cannot_fit_in_memory_is_refused_beforehand():
    documents = [[f"w{row}-{at}" for at in range(500)] for row in range(1_000)]
    with pytest.raises(InputError, match=r"1,000 topics over 500,000 words.*text\.max_vocabulary"):
        prepared(documents, num_topics=1_000, text={"max_vocabulary": 500_000})


def test_a_tiny_alpha_does_not_lock_a_document_into_its_first_words_topic():
    documents, labels = sections(5)
    result = trained(documents, labels, num_topics=5)
    assert max(result.model.manifest.priors.alpha) < 1e-3
    own = result.fit.predict_rows(slice(0, 150)).strongest
    fresh = [[f"common-{row % 30}", *words[:12]] for row, words in enumerate(sections(5, seed=1)[0])]
    assert result.metrics.external.purity == 1
    assert result.model.infer(fresh, Threads()).prediction.theta[np.arange(150), own].mean() > 0.97


def test_merging_joins_the_halves_of_a_section_and_spares_a_small_distinct_one():
    random, phi = np.random.default_rng(0), planted(num_topics=3)[1]
    counts = np.array(
        [random.multinomial(size, phi[k]) for k, size in [(0, 9_000), (1, 200), (0, 8_000), (2, 300)]], float
    )
    assert merged_labels(likelihood_merges(counts, 3), 4).tolist() == [0, 1, 0, 2]
    expected = [xlogy(row, row / row.sum()).sum() for row in counts]
    np.testing.assert_allclose(log_likelihoods(counts), expected)
