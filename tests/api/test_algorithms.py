"""Every route, for every algorithm."""

import csv
import io
import json
import shutil

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from core.compute.parallel import Threads
from core.errors import InputError
from core.features.embedding import Embedder
from core.registry import ALGORITHMS
from tests.api.servers import eventually, problem
from tests.api.test_models import ARTICLE
from tests.api.test_transfer import as_npy, exported, imported
from tests.samples import BRIEFS, blobs

OWN_METRICS = {
    "lda": {"heldout_perplexity", "log_likelihood"},
    "kmeans": {"wcss", "silhouette"},
    "gmm": {"bic", "log_likelihood", "silhouette"},
    "nmf": {"loss"},
    "lsa": {"singular_values", "explained_variance"},
    "classifier": {"accuracy", "per_label"},
}
GIVEN, EMBEDDING = ({"algorithm": "kmeans", "features": {"kind": kind}} for kind in ("given", "embedding"))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_route_works(api, algorithm):
    corpus = api.corpus([*BRIEFS, {"id": "empty", "text": ""}])
    model = api.train(corpus, algorithm=algorithm, num_topics="auto")
    view, metrics, selection = (api.read(model + path) for path in ("", "/metrics", "/selection"))
    assert view["num_topics"] == view["config"]["num_topics"] == selection["chosen"] == len(view["topic_ids"])
    assert abs(selection["chosen"] - 6) <= 1
    assert view["stop_reason"] != "iteration_limit"
    reported = {name for name in set().union(*OWN_METRICS.values()) if metrics[name] is not None}
    assert reported == OWN_METRICS[algorithm] < set(metrics["methods"])

    result, values = api.infer(model, ARTICLE), "scores" if algorithm == "lsa" else "theta"
    assert (result["theta"] is None, result["scores"] is None) == (algorithm == "lsa", algorithm == "lda")
    assert result["topics"][0]["id"] == np.abs(result[values]).argmax()
    assert result["topics"][0]["words"]
    nothing, again = api.send_json(f"{model}/infer/batch", {"documents": ["zzz qqq", ARTICLE]})["results"]
    assert (nothing["status"], nothing[values], nothing["topics"], again) == ("no_known_words", None, [], result)

    topics, detail = api.read(f"{model}/topics")["items"], api.read(f"{model}/topics/1")
    assert all(len(topic["words"]) == 10 for topic in topics)
    assert bool(detail["negative_words"]) == (algorithm == "lsa")
    page = api.read(f"{model}/documents", topic=1)
    assert {each["id"] for each in detail["documents"]} <= {each["id"] for each in page["items"]}
    assert page["total"] == metrics["per_topic"][1]["num_documents"]
    evaluation = api.send_json(f"{model}/evaluate", {"documents": BRIEFS})
    assert evaluation["external"]["num_documents"] == 180
    assert evaluation["accuracy"] == (1 if algorithm == "classifier" else None)

    api.send_json(f"{corpus}/documents", {"documents": [{"id": "new", "text": ARTICLE}]})
    eventually(lambda: api.read(model)["pending_documents"] == 0)
    *_, empty, new = api.read(f"{model}/documents", limit=1_000)["items"]
    assert (empty["status"], new[values]) == ("no_known_words", pytest.approx(result[values], abs=1e-6))
    *_, row = csv.DictReader(io.StringIO(api.get(f"{model}/documents.csv").content.decode("utf-8-sig")))
    assert float(row["score_1" if algorithm == "lsa" else "theta_1"]) == new[values][1]

    files = exported(api, model)
    assert np.load(io.BytesIO(files["topic_word.npy"])).shape == (view["num_topics"], view["vocabulary_size"])
    copy = imported(api, files).headers["Location"]
    assert api.infer(copy, ARTICLE) | {"model_id": view["id"]} == result
    assert api.read(f"{copy}/selection") == selection
    for name in (name for name in files if name.endswith(".npy")):
        array = np.load(io.BytesIO(files[name]))
        for damaged in (array[..., :-1], array * np.nan):
            assert name in problem(imported(api, files | {name: as_npy(damaged)(None)}), 422, "invalid_export")


def test_a_classifiers_topics_are_its_labels(api):
    model = api.train([*BRIEFS[:150], "An unlabelled note on the storm"], algorithm="classifier", num_topics="auto")
    labels = sorted({brief["label"] for brief in BRIEFS})
    assert [topic["label"] for topic in api.read(f"{model}/topics")["items"]] == labels
    scores = api.send_json(f"{model}/evaluate", {"documents": [*BRIEFS[150:], {"text": "zzz", "label": "other"}]})
    assert 0.85 < scores["accuracy"] <= 30 / 31
    assert [each["label"] for each in scores["per_label"]] == [*labels, "other"]


def test_the_callers_own_vectors_need_no_text(api):
    vectors, labels = blobs(4)
    corpus = api.corpus({"vector": row, "label": k} for row, k in zip(vectors.tolist(), labels.tolist(), strict=True))
    for algorithm in ("kmeans", "gmm", "classifier"):
        model = api.train(corpus, **GIVEN | {"algorithm": algorithm, "num_topics": "auto"})
        assert api.read(f"{model}/metrics")["external"]["v_measure"] == pytest.approx(1)
        result = api.send_json(f"{model}/infer", {"vector": vectors[0].tolist()})
        assert result["topics"][0]["id"] == api.read(f"{model}/documents")["items"][0]["topic"]
        assert len(api.read(f"{model}/topics/0")["documents"]) == 10
        assert imported(api, exported(api, model)).status_code == 201
    for body, named in [
        ({"text": "storm"}, "no `vector`"),
        ({"vector": [1, 2]}, "here 8"),
        ({"vector": [1e99] * 8}, "beyond"),
    ]:
        assert named in problem(api.post(f"{model}/infer", json=body), 422, "invalid_vector")

    api.send_json(f"{corpus}/documents", {"documents": [{"id": "odd", "text": "storm", "vector": [1]}]})
    eventually(lambda: api.read(model)["pending_documents"] == 0)
    assert api.read(f"{model}/documents", offset=200)["items"][0]["topic"] is None
    assert "'odd'" in api.read(api.submit(corpus, **GIVEN), wait=60)["error"]["detail"]


@pytest.mark.slow
def test_embeddings_from_the_hub_group_stories_by_meaning(api):
    model = api.train(BRIEFS, **EMBEDDING)
    assert api.read(f"{model}/metrics")["external"]["purity"] > 0.9
    text = "Goalkeeper's blunder gifts rivals the derby at home"
    result = api.infer(model, text)
    tagged = api.read(f"{model}/documents", topic=result["topics"][0]["id"])["items"]
    assert {brief["label"] for brief in BRIEFS if brief["id"] == tagged[0]["id"]} == {"football"}
    assert api.send_json(f"{model}/infer/batch", {"documents": [ARTICLE * 99, text]})["results"][1] == result

    assert [api.infer(model, each)["status"] for each in ("Midfielder scores volley", "zzz qqq", "")] == [
        "ok",
        *["no_known_words"] * 2,
    ]

    files = exported(api, model)
    other = files | {"manifest.json": json.dumps(json.loads(files["manifest.json"]) | {"embedder": "other"})}
    problem(api.post(f"{imported(api, other).headers['Location']}/infer", json={"text": text}), 409, "embedder_changed")


def test_embeddings_come_from_a_folder_or_fail_clearly(tmp_path):
    with pytest.raises(InputError, match="TOPICDESK_EMBEDDING_MODEL"):
        Embedder(str(tmp_path))
    for name in ("onnx/model.onnx", "tokenizer.json"):
        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", name), tmp_path)
    embedder = Embedder(str(tmp_path))
    dog, puppy, tax = embedder(["A dog runs in the park", "A puppy plays outside", "Tax returns are due"], Threads(2))
    assert dog @ puppy > 0.3 > 0.1 > dog @ tax
    assert embedder.fingerprint == Embedder("Xenova/all-MiniLM-L6-v2").fingerprint


def test_a_missing_extra_names_the_command(serve, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['onnxruntime'] = None")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    reply = serve("--no-worker").api.post("/models", json={"documents": BRIEFS} | EMBEDDING)
    assert 'pip install ".[embeddings]"' in problem(reply, 422, "missing_extra")


@pytest.mark.parametrize(
    ("change", "code", "named"),
    [
        ({"num_topics": "many"}, "invalid_request", '"auto"'),
        ({"num_topics": []}, "invalid_request", "list"),
        ({"num_topics": [2, 40]}, "too_many_topics", "usable number is 20"),
        ({"params": {"alpha": [1, 2]}}, "invalid_request", "set `num_topics` to 2"),
        ({"features": {"kind": "lsa"}}, "invalid_request", "`kmeans`"),
        ({"algorithm": "kmeans", "params": {"alpha": 1}}, "invalid_request", "params.alpha"),
        ({"algorithm": "kmeans", "features": {"kind": "tfidf", "dimensions": 5}}, "invalid_request", "max_vocabulary"),
        (
            {"algorithm": "gmm", "features": {"kind": "tfidf"}, "params": {"covariance": "full"}},
            "invalid_request",
            "diag",
        ),
        ({"algorithm": "classifier", "num_topics": 2}, "unusable_labels", "Leave `num_topics` out"),
        ({"algorithm": "classifier", "documents": ["storm", "flood"]}, "unusable_labels", "`label`"),
        (GIVEN, "invalid_vector", "`vector`"),
    ],
)
def test_an_impossible_request_names_what_to_change(api, change, code, named):
    assert named in problem(api.post("/models", json={"documents": BRIEFS[:20]} | change), 422, code)
