"""What every algorithm promises."""

from functools import cache

import numpy as np
import pytest

from core.compute.parallel import ALONE
from core.errors import InputError
from core.model.checks import check_files
from core.model.files import derived_phi, packed, read_model
from core.registry import ALGORITHMS
from tests.samples import LABELS, TEXTS, as_tokens, blobs, planted, sections, trained

REQUESTS = {
    **{name: {"algorithm": name} for name in ALGORITHMS},
    **{f"lda-{method}": {"params": {"method": method}} for method in ("gibbs", "em")},
    **{f"gmm-{kind}": {"algorithm": "gmm", "params": {"covariance": kind}} for kind in ("diag", "full")},
    **{
        f"{name}-{kind}": {"algorithm": name, "features": {"kind": kind}}
        for name, kinds in {
            "kmeans": ("tfidf", "pca", "nmf", "word2vec"),
            "gmm": ("tfidf",),
            "classifier": ("lsa",),
        }.items()
        for kind in kinds
    },
}
every_request = pytest.mark.parametrize("name", REQUESTS)
every_unlabelled = pytest.mark.parametrize("name", [name for name in REQUESTS if "classifier" not in name])
DOCUMENTS = ["", *TEXTS[:90], "the and of", *TEXTS[90:]]


@cache
def on_briefs(name):
    return trained(DOCUMENTS, [None, *LABELS[:90], None, *LABELS[90:]], num_topics=6, **REQUESTS[name])


def answers(model, documents):
    found = model.infer(documents, ALONE)
    return np.column_stack([found.prediction.theta, found.prediction.affinity, found.novelty])


@every_request
def test_every_document_keeps_its_row_and_gets_valid_shares(name):
    result = on_briefs(name)
    ((_, stored),), fresh = result.predictions(), result.model.infer([*DOCUMENTS, "zzz qqq"], ALONE).prediction
    assert np.flatnonzero(stored.strongest < 0).tolist() == [0, 91]
    assert np.flatnonzero(fresh.strongest < 0).tolist() == [0, 91, 182]
    assert np.mean(stored.strongest == fresh.strongest[:-1]) > 0.97
    for theta in (stored.theta, fresh.theta):
        assert theta.min() >= 0
        np.testing.assert_allclose(theta.sum(axis=1), 1, atol=1e-12)
    assert result.model.topics.shares.sum() == pytest.approx(1)
    assert len(set(result.model.labels)) == 6


@every_request
def test_planted_topics_are_recovered_with_their_words(name):
    documents, labels = sections(5)
    result = trained(documents, labels, num_topics=5, **REQUESTS[name])
    vocabulary, topics = result.model.pipeline.vocabulary, result.model.topics
    if name == "lsa":  # Its axes mix the sections, but between them they tell each from the others.
        coordinates = result.model.infer(documents, ALONE).prediction.scores
        nearest = np.argsort(-coordinates @ coordinates.T, axis=1)[:, 1]
        assert [labels[row] for row in nearest] == labels
        return
    assert result.metrics.external.v_measure > 0.98
    owners = [{vocabulary[word].partition("-")[0] for word in topics.top_words(k, 3, 0.6)} for k in range(5)]
    assert sorted(map(sorted, owners)) == [[label] for label in sorted(set(labels))]


@every_request
def test_an_answer_does_not_depend_on_its_batch(name):
    model = on_briefs(name).model
    together = answers(model, TEXTS)
    for rows in (slice(0, 1), slice(7, 8), slice(3, 22)):
        np.testing.assert_array_equal(answers(model, TEXTS[rows]), together[rows])


@every_request
def test_its_files_pass_the_checks_and_give_the_same_answers(name):
    result = on_briefs(name)
    files = dict(result.files([str(row) for row in range(len(DOCUMENTS))]))
    if (phi := derived_phi(files.__getitem__)) is not None:
        files["topic_word.npy"] = packed(phi)
    assert check_files(files.__getitem__, 2**30) == result.model.manifest
    np.testing.assert_array_equal(answers(read_model(files.__getitem__), TEXTS), answers(result.model, TEXTS))


@every_request
def test_a_seed_and_the_resolved_request_give_the_same_files_at_any_thread_count(name):
    corpus, phi = planted(num_documents=1_500, length=300, num_topics=7, vocabulary_size=2_000)
    documents, labels = as_tokens(corpus), list(map(str, (corpus.bag_of_words() @ phi.T).argmax(axis=1)))

    def files(threads, request):
        result = trained(documents, labels, threads=threads, **request)
        return result.model.manifest.config.model_dump(), dict(result.files([]))

    resolved, first = files(1, REQUESTS[name] | {"num_topics": 7})
    assert files(3, resolved)[1] == first
    other = files(3, resolved | {"seed": 1})[1]
    assert any(other[file] != first[file] for file in first if file != "manifest.json")


@every_unlabelled
@pytest.mark.parametrize(("documents", "num_topics", "usable"), [(TEXTS[:3], 5, 3), (TEXTS[:1] * 10, 3, 1)])
def test_too_many_topics_names_a_number_that_works(name, documents, num_topics, usable):
    with pytest.raises(InputError, match=f"largest usable number is {usable}:"):
        trained(documents, num_topics=num_topics, **REQUESTS[name])
    assert len(trained(documents, num_topics=usable, **REQUESTS[name]).model.labels) == usable


@every_request
@pytest.mark.parametrize("count", [2, 3, 8])
def test_a_few_short_documents_train_with_defaults(name, count):
    titles = [text.split("\n")[0] for text in TEXTS[:count]]
    result = trained(titles, ["a", "b"] * (count // 2) + ["a"] * (count % 2), num_topics="auto", **REQUESTS[name])
    assert result.model.manifest.selection.chosen == len(result.metrics.per_topic) <= count


@every_request
def test_one_word_repeated_gets_a_finite_answer(name):
    assert np.isfinite(answers(on_briefs(name).model, ["inflation " * 100_000])).all()


@pytest.mark.parametrize("name", ["kmeans", "gmm", "nmf", "lsa"])
def test_documents_that_differ_only_in_order_are_one_point(name):
    documents = [list(words) for words in ("abc", "bca", "cab", "xyz", "zyx", "yxz")]
    with pytest.raises(InputError, match="largest usable number is 2:"):
        trained(documents, num_topics=3, algorithm=name)


@pytest.mark.parametrize("name", [name for name, kind in ALGORITHMS.items() if kind.takes_features])
def test_given_vectors_work_at_any_scale_that_is_not_refused(name):
    points, centres = blobs(4)

    def at_scale(scale):
        request = {"algorithm": name, "num_topics": 4, "features": {"kind": "given"}}
        return trained([""] * len(points), list(map(str, centres)), points * np.float32(scale), **request)

    for scale in (1e10, 1e-5):
        assert at_scale(scale).metrics.external.v_measure == pytest.approx(1)
    for scale in (1e-8, 1e-30):
        with pytest.raises(InputError, match="Scale them up"):
            at_scale(scale)
