import numpy as np
import pytest
from scipy.stats import binomtest

from core.analysis.bags import Bags, Postings, buckets_of, first_unlike
from core.analysis.labels import lasting_labels, name_topics
from core.analysis.neighbours import Searchable, best_scores
from core.analysis.trends import Tally
from core.compute.arrays import padded
from core.compute.samples import spread_rows
from core.topics import Topics
from tests.samples import TEXTS, planted, trained


def tally(theta, buckets):
    return Tally.of(theta.astype(np.float32), theta.argmax(axis=1), buckets, buckets.max() + 1)


@pytest.mark.parametrize(("hits", "size"), [(0, 1), (1, 1), (0, 20), (7, 20), (150, 400)])
def test_all_or_nothing_shares_get_wilsons_interval(hits, size):
    lower, upper = tally(np.eye(2)[(np.arange(size) >= hits) * 1], np.zeros(size, int)).intervals()
    assert (lower[0, 0], upper[0, 0]) == pytest.approx(tuple(binomtest(hits, size).proportion_ci(method="wilson")))


@pytest.mark.parametrize("size", [3, 20, 200])
@pytest.mark.parametrize("alpha", [[0.02, 0.5], [2, 3]])
def test_intervals_cover_the_true_share_and_are_not_idly_wide(size, alpha):
    theta, truth = np.random.default_rng(0).dirichlet(alpha, 2_000 * size), alpha[0] / sum(alpha)
    lower, upper = (edge[:, 0] for edge in tally(theta, np.arange(len(theta)) // size).intervals())
    assert np.mean((lower <= truth) & (truth <= upper)) > 0.935
    assert size < 200 or np.mean(upper - lower) < 1.25 * 3.92 * theta[:, 0].std() / size**0.5


def test_steady_topics_are_seldom_called_rising():
    random = np.random.default_rng(0)
    calls = [tally(random.dirichlet([0.1] * 20, 400), np.arange(400) // 50).directions().any() for _ in range(300)]
    assert np.mean(calls) < 0.06


def test_cosines_match_their_formula_across_runs_and_deletions():
    corpus = planted(num_documents=30)[0]
    rows = Bags.of_terms(corpus, buckets_of([f"w{word}" for word in range(300)])).to_bytes()
    alive, counts = np.arange(30) != 4, corpus.bag_of_words().toarray()
    found = Searchable([Postings(Bags.from_bytes(part)) for part in (rows[:20], rows[20:])], [alive[:20], alive[20:]])
    damped = np.log(counts, where=counts > 0, out=np.full_like(counts, -1)) + 1
    query = damped[0] * np.log(31 / (1 + (counts[alive] > 0).sum(axis=0))) ** 1.5
    expected = damped @ query / np.linalg.norm(damped, axis=1) / np.linalg.norm(query)
    np.testing.assert_allclose(found.cosines(Bags.from_bytes(rows[:1])), expected, atol=1e-5)


def test_skipping_hopeless_documents_changes_no_result():
    cosines, overlaps = np.random.default_rng(0).random((2, 1_000)) ** 6
    rows, _ = best_scores(cosines, overlaps.__getitem__, 10)
    assert rows.tolist() == np.argsort(-cosines * (0.25 + 0.75 * overlaps))[:10].tolist()


def test_first_unlike_lets_only_a_choice_bar_another():
    alike = np.eye(4, k=1, dtype=bool) | np.eye(4, k=-1, dtype=bool)
    assert (first_unlike(alike, 3), first_unlike(alike, 3, np.arange(4) == 0)) == ([0, 2], [1, 3])


def test_a_label_lasts_while_most_of_its_words_lead_and_none_is_gone():
    vocabulary = [f"w{n}" for n in range(100)]
    falling = np.tile(np.arange(100, 0, -1, dtype=np.float32)[:, None], 4) / 5050
    topics = Topics(padded(falling), np.full(4, 0.25))
    labels = ["w0, w29, w80", "w0, w30, w80", "w0, w1, gone", None]
    assert lasting_labels(topics, vocabulary, labels) == [labels[0], None, None, None]


def test_labels_are_distinct_and_repeat_no_stem():
    vocabulary = ["awards", "award", "prime minister", "minister", "film", "oscar"]
    phi = np.array([[0.3, 0.25, 0.2, 0.1, 0.09, 0.06]] * 4)
    names = name_topics(Topics(padded(phi.T), np.full(4, 0.25)), vocabulary, [7, 8, 9, 10], [None, "Mine", None, None])
    assert names == ["awards, prime minister, film", "Mine", "awards, prime minister, oscar", "Topic 10"]


def test_a_topic_made_of_a_few_dumps_is_flagged_and_real_ones_are_not():
    random = np.random.default_rng(0)
    dumps = [" ".join(random.choice([f"xq{letter}z" for letter in "abcdefghijklmnopqrst"], 600)) for _ in range(3)]
    model = trained([*TEXTS, *dumps], num_topics=7).model
    assert {label[:2]: flag for label, flag in zip(model.labels, model.manifest.junk, strict=True) if flag} == {
        "xq": "few_documents"
    }


@pytest.mark.parametrize("period", [2, 3, 8, 10])
def test_a_sample_holds_every_feed_of_those_that_take_turns(period):
    rows = spread_rows(240 * period * 5, 240)
    assert len(set(rows.tolist())) == 240
    assert np.bincount(rows % period, minlength=period).min() > 0.7 * 240 / period
