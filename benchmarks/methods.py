"""Each algorithm from stored text to a ready model, against the same pipeline as a scikit-learn script."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, LatentDirichletAllocation, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import normalize

from benchmarks.data import Article, Dataset, Row, texts_of
from benchmarks.service import Running, running_service
from core.compute.arrays import Ints
from core.metrics.external import external_scores
from core.text.clean import segmented
from core.text.languages import detect_languages, stop_list

SEEDS = (0, 1, 2)
_EMBEDDED_DOCUMENTS = 5_000


class Script:
    """What a careful user of scikit-learn would write. It scores clusters, but not coherence, and stores nothing."""

    def __init__(self, articles: list[Article], num_topics: int, seed: int) -> None:
        self.texts = texts_of(articles)
        self.count = num_topics
        self.seed = seed
        language = detect_languages(self.texts[:100])[0]
        words = "english" if language == "en" else sorted(stop_list(language))
        self.words: dict[str, Any] = {
            "stop_words": words,
            "min_df": 2 if len(self.texts[0]) < 100 else 5,
            "max_df": 0.5,
        }

    def tfidf(self) -> Any:
        return TfidfVectorizer(sublinear_tf=True, **self.words).fit_transform(map(segmented, self.texts))

    def clustered(self, clusterer: Any) -> Ints:
        points = normalize(TruncatedSVD(100, random_state=self.seed).fit_transform(self.tfidf()))
        labels: Ints = clusterer.fit_predict(points)
        silhouette_score(points, labels, sample_size=min(5_000, len(labels)), random_state=0)
        return labels

    def kmeans(self) -> Any:
        return self.clustered(KMeans(self.count, n_init=8, random_state=self.seed))

    def gmm(self) -> Any:
        return self.clustered(GaussianMixture(self.count, covariance_type="spherical", random_state=self.seed))

    def gmm_full(self) -> Any:
        return self.clustered(GaussianMixture(self.count, random_state=self.seed))

    def nmf(self) -> Any:
        return NMF(self.count, random_state=self.seed).fit_transform(self.tfidf()).argmax(axis=1)

    def lsa(self) -> Any:
        return np.abs(TruncatedSVD(self.count, random_state=self.seed).fit_transform(self.tfidf())).argmax(axis=1)

    def em(self) -> Any:
        counts = CountVectorizer(**self.words).fit_transform(map(segmented, self.texts))
        return (
            LatentDirichletAllocation(self.count, random_state=self.seed, n_jobs=2).fit_transform(counts).argmax(axis=1)
        )


METHODS: dict[str, tuple[dict[str, Any], Callable[[Script], Any] | None]] = {
    "kmeans": ({"algorithm": "kmeans"}, Script.kmeans),
    "gmm": ({"algorithm": "gmm"}, Script.gmm),
    "gmm, full": ({"algorithm": "gmm", "params": {"covariance": "full"}}, Script.gmm_full),
    "nmf": ({"algorithm": "nmf"}, Script.nmf),
    "lsa": ({"algorithm": "lsa"}, Script.lsa),
    "lda, em": ({"params": {"method": "em"}}, Script.em),
    "lda, gibbs": ({"params": {"method": "gibbs"}}, None),
    "lda": ({}, None),
}


def measure(dataset: Dataset) -> Iterator[Row]:
    labels = [article.get("label") for article in dataset.articles]
    count = dataset.natural_topics
    with running_service() as service:
        corpus_id = service.add_corpus(dataset.articles)
        service.wait_until_idle()
        for name, (request, script) in METHODS.items():
            ours = np.array([_train(service, corpus_id, count, seed=seed, **request) for seed in SEEDS])
            row: Row = {
                "Corpus": dataset.name,
                "Method": name,
                "Seconds: ours, scikit-learn": f"{np.median(ours[:, 0]):.2f}",
            }
            row |= {"Faster": "", "V-measure": f"{ours[:, 1].mean():.3f}", "NPMI": f"{ours[:, 2].mean():.3f}"}
            if script:
                seeds = SEEDS[:1] if script in (Script.em, Script.gmm_full) and len(labels) > 5_000 else SEEDS
                theirs = np.array([_run(script, Script(dataset.articles, count, seed), labels) for seed in seeds])
                row["Seconds: ours, scikit-learn"] = f"{np.median(ours[:, 0]):.2f}, {np.median(theirs[:, 0]):.2f}"
                row["Faster"] = f"{np.median(theirs[:, 0]) / np.median(ours[:, 0]):.1f}×"
                row["V-measure"] = f"{ours[:, 1].mean():.3f}, {theirs[:, 1].mean():.3f}"
            yield row
        yield _classify(service, dataset)


def measure_features(dataset: Dataset) -> Iterator[Row]:
    articles = dataset.articles[:_EMBEDDED_DOCUMENTS]
    with running_service() as service:
        corpus_id = service.add_corpus(articles)
        row: Row = {"k-means on": f"{dataset.name}, {len(articles):,}"}
        for kind in ("lsa", "pca", "nmf", "tfidf", "word2vec", "embedding"):
            request = {"algorithm": "kmeans", "features": {"kind": kind}}
            seconds, v_measure, _ = _train(service, corpus_id, dataset.natural_topics, **request)
            row[kind] = f"{v_measure:.3f} in {seconds:.1f} s"
        yield row


def measure_auto(dataset: Dataset) -> Iterator[Row]:
    with running_service() as service:
        corpus_id = service.add_corpus(dataset.articles)
        row = dict[str, object](Corpus=dataset.name)
        for algorithm in ("lda", "kmeans", "gmm", "nmf", "lsa"):
            service.train(corpus_id, 2, algorithm=algorithm)
            auto = service.call(service.train(corpus_id, "auto", algorithm=algorithm))
            single = service.call(service.train(corpus_id, auto["num_topics"], algorithm=algorithm))
            row[algorithm] = f"{auto['num_topics']}, {auto['timings']['fit'] / single['timings']['fit']:.1f}×"
        yield row


def _train(service: Running, corpus_id: str, num_topics: int, **request: object) -> tuple[float, float, float]:
    """Seconds, V-measure and NPMI."""
    start = time.perf_counter()
    path = service.train(corpus_id, num_topics, **request)
    seconds = time.perf_counter() - start
    metrics = service.call(f"{path}/metrics")
    return seconds, metrics["external"]["v_measure"], metrics["coherence"]["npmi"]


def _run(script: Callable[[Script], Any], given: Script, labels: list[str | None]) -> tuple[float, float]:
    start = time.perf_counter()
    scores = external_scores(labels, script(given))
    return time.perf_counter() - start, scores.v_measure if scores else 0


def _classify(service: Running, dataset: Dataset) -> Row:
    """Accuracy on the corpus's own test split if its ids name one, or else on every third labelled document."""
    labelled = [article for article in dataset.articles if article.get("label")]
    has_split = any(article["id"].startswith("test/") for article in labelled)
    is_test = [article["id"].startswith("test/") if has_split else row % 3 == 0 for row, article in enumerate(labelled)]
    training, test = (
        [each for each, flag in zip(labelled, is_test, strict=True) if flag == side] for side in (False, True)
    )
    corpus_id, rounds = service.add_corpus(training), []
    for _ in SEEDS:
        start = time.perf_counter()
        path = service.train(corpus_id, "auto", algorithm="classifier")
        rounds.append(time.perf_counter() - start)
    seconds = np.median(rounds)
    accuracy = service.call(f"{path}/evaluate", {"documents": test})["accuracy"]

    script = Script(training, 0, 0)
    labels = [article["label"] for article in training]
    start = time.perf_counter()
    vectorizer = TfidfVectorizer(sublinear_tf=True, **script.words | {"min_df": 2})
    model = LogisticRegression(alpha=0.05, max_iter=1_000).fit(
        vectorizer.fit_transform(map(segmented, script.texts)), labels
    )
    peer_seconds = time.perf_counter() - start
    peer = model.score(vectorizer.transform(map(segmented, texts_of(test))), [article["label"] for article in test])
    return {
        "Corpus": dataset.name,
        "Method": "classifier",
        "Seconds: ours, scikit-learn": f"{seconds:.2f}, {peer_seconds:.2f}",
        "Faster": f"{peer_seconds / seconds:.1f}×",
        "V-measure": f"accuracy {accuracy:.3f}, {peer:.3f}",
        "NPMI": "",
    }
