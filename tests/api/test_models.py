import csv
import io
import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.api.servers import eventually, problem
from tests.samples import BRIEFS, as_tokens, planted

ARTICLE = "The central bank raised interest rates as inflation and prices rose, and the storm flooded homes."


def test_a_ready_model_describes_itself_and_its_config_trains_it_again(api, model):
    view = api.read(model)
    assert view["progress"] == {"stage": "done", "fraction": 1, "eta_seconds": 0}
    assert (view["name"], view["num_topics"], view["num_documents"], view["error"]) == ("Briefs", 6, 180, None)
    assert set(view["timings"]) == {"prepare", "fit", "evaluate", "store"}
    assert view["config"]["text"] | {"language": "en", "min_df": 1, "max_df": 0.7} == view["config"]["text"]
    assert view in api.read("/models", limit=10_000)["items"]
    again = api.train(f"/corpora/{view['corpus_id']}", **view["config"])
    assert api.read(f"{again}/topics") == api.read(f"{model}/topics")


def test_inference_tags_an_article_with_its_own_words(api, model):
    result = api.infer(model, ARTICLE, id=7, assignments=True)
    assert (result["id"], result["status"], result["topic_ids"]) == ("7", "ok", list(range(6)))
    assert sum(result["theta"]) == pytest.approx(1, abs=1e-12)
    economy, weather = result["topics"]
    assert {"central bank", "inflation"} <= set(economy["words"])
    assert "storm" in weather["words"]
    assert economy["weight"] == result["theta"][economy["id"]] == max(result["theta"])
    assert economy["label"] == api.read(f"{model}/topics/{economy['id']}")["label"]
    assert result["assignments"][0] == {"word": "central bank", "topic": economy["id"]}
    fewer = api.infer(model, ARTICLE, top_k=1)
    assert (fewer["theta"], fewer["topics"]) == (result["theta"], [economy])


def test_an_answer_does_not_depend_on_its_batch_or_on_other_requests(api, model):
    documents = ["", ARTICLE, "zzz qqq", *[brief["text"] for brief in BRIEFS], ARTICLE]
    results, alone = (
        api.send_json(f"{model}/infer/batch", {"documents": documents})["results"],
        api.infer(model, ARTICLE),
    )
    assert results[1] == results[-1] == alone
    for unknown in (results[0], results[2]):
        assert (unknown["status"], unknown["theta"], unknown["topics"]) == ("no_known_words", None, [])
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda text: api.infer(model, text), documents)) == results
    assert api.send_json(f"{model}/infer/batch", {"documents": []}) == {"results": []}


def test_a_foreign_subject_is_novel(api, model):
    recipe = api.infer(model, "Whisk eggs, flour and butter with water at home, then bake the pastry until golden.")
    football = api.infer(model, "The club's manager praised his striker and the team after the league match.")
    assert recipe["novelty"] > 0.9 > 0.3 > football["novelty"]
    assert recipe["coverage"] < 0.5 < football["coverage"]


def test_a_hundred_topics_sum_to_one(api):
    documents = [{"tokens": tokens} for tokens in as_tokens(planted()[0])]
    model = api.train(documents, num_topics=100, params={"iterations": 10})
    thetas = [
        api.send_json(f"{model}/infer", documents[0])["theta"],
        api.read(f"{model}/documents")["items"][0]["theta"],
    ]
    assert np.shape(thetas) == (2, 100)
    np.testing.assert_allclose(np.sum(thetas, axis=1), 1, atol=1e-12)


def test_topics_documents_and_metrics_agree(api, model):
    topics, metrics = api.read(f"{model}/topics", top_n=3)["items"], api.read(f"{model}/metrics")
    assert sum(topic["share"] for topic in topics) == pytest.approx(1)
    assert metrics["external"]["v_measure"] > 0.9
    assert metrics["log_likelihood"] == metrics["trace"][-1]["log_likelihood"]
    for topic, diagnostics in zip(topics, metrics["per_topic"], strict=True):
        detail, page = api.read(f"{model}/topics/{topic['id']}"), api.read(f"{model}/documents", topic=topic["id"])
        assert set(topic["label"].split(", ")) <= {word["word"] for word in detail["words"]}
        assert detail["diagnostics"] == diagnostics
        assert page["total"] == diagnostics["num_documents"]
        assert {document["id"] for document in detail["documents"]} <= {item["id"] for item in page["items"]}
        assert all(np.argmax(item["theta"]) == topic["id"] for item in page["items"])
    assert api.read(f"{model}/topics", top_n=3, limit=1, offset=5) == {"items": topics[5:], "total": 6}
    problem(api.get(f"{model}/topics/6"), 404, "topic_not_found")


def test_evaluation_scores_new_documents(api):
    model = api.train(BRIEFS[:120])
    scores = api.send_json(f"{model}/evaluate", {"documents": BRIEFS[120:]})
    assert scores["external"]["purity"] > 0.85
    assert 1 < scores["heldout_perplexity"] < api.read(model)["vocabulary_size"]
    nothing = api.send_json(f"{model}/evaluate", {"documents": ["zzz"]})
    assert (nothing["heldout_perplexity"], nothing["external"], len(nothing["notes"])) == (None, None, 2)


@pytest.fixture(scope="module")
def odd_model(api):
    odd = [
        {"id": "empty", "text": ""},
        {"id": "=1+1", "title": '=HYPERLINK("x")', "text": "ÜBER 100% storm", "date": "2027-01-31T23:30:00Z"},
        {
            "id": "fields",
            "title": "Storm",
            "text": "<a href=x>AT&amp;T</a> caf&eacute;",
            "metadata": {'a."b': "x", "n": 3, "live": True, "note": " @x"},
        },
    ]
    return api.train([*odd, *BRIEFS, *[BRIEFS[0] | {"id": f"copy-{n}"} for n in range(30)]])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"limit": 2}, ["empty", "=1+1"]),
        ({"q": "über STORM"}, ["=1+1"]),
        ({"q": '"at&t café" storm'}, ["fields"]),
        ({"q": '"café at&t"'}, []),
        ({"q": "« at&t café », storm，at&t"}, ["fields"]),
        ({"q": "„café at&t“"}, []),
        ({"q": "href"}, []),
        ({"q": "%"}, ["=1+1"]),
        ({"from": "2027-01-31", "to": "2027-01-31"}, ["=1+1"]),
        ({"from": "2027-01-01", "to": "2027-01-31T23:00:00Z"}, []),
        ({'metadata.a."b': "x", "metadata.n": "3", "metadata.live": "true"}, ["fields"]),
        ({"metadata.n": ["4", "3"]}, ["fields"]),
        ({"metadata.n": "4"}, []),
    ],
)
def test_filters(api, odd_model, query, expected):
    assert [item["id"] for item in api.read(f"{odd_model}/documents", **query)["items"]] == expected


def test_a_search_ignores_case_accents_and_how_an_apostrophe_was_typed(api):
    spellings = [
        ["L’Oréal", "L'Oréal", "L'OREAL"],
        ["Émile", "E\u0301mile", "emile"],
        ["İstanbul", "istanbul"],
        ["ΟΔΌΣ", "οδός"],
        ["Straße", "STRASSE"],
        ["Пётр", "ПЕТР"],
        ["央行"],
        ["ＮＢＡ２０", "nba20"],
        ["a_b/c%"],
        ["axb/cd"],
    ]
    stored = {f"{row}/{word}": f"Storm {word}" for row, words in enumerate(spellings) for word in words}
    documents = [{"id": name, "text": text} for name, text in stored.items()]
    model = api.train([*documents, {"id": "1/tokens", "tokens": ["ÉMILE"]}], num_topics=2)
    for row, words in enumerate(spellings):
        expected = [name for name in [*stored, "1/tokens"] if name.startswith(f"{row}/")]
        for word in words:
            assert [item["id"] for item in api.read(f"{model}/documents", q=word)["items"]] == expected


def test_every_id_has_a_result_and_copies_are_represented_once(api, odd_model):
    page = api.read(f"{odd_model}/documents", limit=1_000)
    assert [item["id"] for item in page["items"] if item["status"] != "ok" or not item["theta"]] == ["empty"]
    assert page["total"] == 213
    titles = [each["title"] for each in api.read(f"{odd_model}/topics/{page['items'][-1]['topic']}")["documents"]]
    assert len(titles) == len(set(titles)) == 10


def test_downloads_match_the_api_and_keep_text_as_text(api, odd_model):
    items = api.read(f"{odd_model}/documents", limit=1_000)["items"]
    lines = [json.loads(line) for line in api.get(f"{odd_model}/documents.jsonl").content.splitlines()]
    assert [{name: line[name] for name in items[0]} for line in lines] == items

    content = api.get(f"{odd_model}/documents.csv").content
    assert content.startswith(b"\xef\xbb\xbfid,")
    empty, formula, fields, *rest = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert (empty["status"], empty["theta_0"], len(rest)) == ("no_known_words", "", 210)
    assert (formula["id"], formula["title"], formula["date"]) == ("'=1+1", '\'=HYPERLINK("x")', "2027-01-31 23:30:00")
    assert [float(formula[f"theta_{k}"]) for k in range(6)] == items[1]["theta"]
    assert (fields["metadata.n"], fields["metadata.note"]) == ("3", "' @x")
    assert len(api.get(f"{odd_model}/documents.csv", params={"metadata.n": 3}).content.splitlines()) == 2

    topics = api.read(f"{odd_model}/topics", top_n=2)["items"]
    assert list(map(json.loads, api.get(f"{odd_model}/topics.jsonl?top_n=2").content.splitlines())) == topics
    rows = list(csv.DictReader(io.StringIO(api.get(f"{odd_model}/topics.csv?top_n=2").content.decode("utf-8-sig"))))
    assert [row["word"] for row in rows] == [word["word"] for topic in topics for word in topic["words"]]


def test_a_model_follows_its_corpus(api):
    corpus = api.corpus(BRIEFS)
    model, changed = api.train(corpus), [{"id": "new", "text": ARTICLE}, {"id": "brief-001", "text": ARTICLE}]
    api.send_json(f"{corpus}/documents", {"documents": [*changed, {"id": "brief", "text": "storm"}]})
    for gone in ("brief-002", "brief"):
        api.delete(f"{corpus}/documents/{gone}")
    eventually(lambda: api.read(model)["pending_documents"] == 0)
    items = api.read(f"{model}/documents", limit=1_000)["items"]
    assert [item["id"] for item in (*items[:2], items[-1])] == ["brief-001", "brief-003", "new"]
    assert items[0]["theta"] == items[-1]["theta"] == pytest.approx(api.infer(model, ARTICLE)["theta"], abs=1e-6)
    assert api.read(model)["deleted_since_training"] == 1


def test_an_idempotency_key_makes_retries_safe(api):
    request, before = {"documents": BRIEFS[:20], "num_topics": 2}, api.read("/corpora")["total"]

    def post(body):
        return api.post("/models", json=body, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(4) as pool:
        (location,) = {reply.headers["Location"] for reply in pool.map(post, [request] * 4)}
    assert api.read(location, wait=60)["status"] == "ready"
    assert post(request).json()["id"] in location
    assert api.read("/corpora")["total"] == before + 1
    problem(post(request | {"seed": 1}), 422, "idempotency_key_reused")


@pytest.mark.parametrize(
    ("change", "code", "named"),
    [
        ({"num_topics": 0}, "invalid_request", "num_topics"),
        ({"num_topics": True}, "invalid_request", "num_topics"),
        ({"num_topics": 4}, "too_many_topics", "usable number is 3"),
        ({"documents": ["storm"] * 10}, "too_many_topics", "usable number is 1"),
        ({"documents": ["", " "]}, "empty_corpus", "no document"),
        ({"corpus_id": "x"}, "invalid_request", "either"),
        ({"algorithm": "magic"}, "invalid_request", "'lda'"),
        ({"seed": 2**63}, "invalid_request", "seed"),
        ({"params": {"alpha": 0}}, "invalid_request", "params.alpha"),
        ({"params": {"alpha": [1, 2, 3]}}, "invalid_request", "list of 2"),
        ({"params": {"iterations": 100_001}}, "invalid_request", "params.iterations"),
        ({"text": {"language": "klingon"}}, "invalid_request", "text.language"),
        ({"text": {"max_df": 5}}, "invalid_request", "text.max_df"),
    ],
)
def test_a_bad_request_to_train_is_named_and_stores_nothing(api, row_counts, change, code, named):
    before = row_counts()
    assert named in problem(api.post("/models", json={"documents": BRIEFS[:3], "num_topics": 2} | change), 422, code)
    assert row_counts() == before


def test_a_failed_model_says_why(api):
    model = api.submit(BRIEFS, text={"min_df": 999})
    view = api.read(model, wait=60)
    assert (view["status"], view["error"]["code"]) == ("failed", "empty_vocabulary")
    assert "min_df" in problem(api.get(f"{model}/topics"), 409, "model_not_ready")
    problem(api.post(f"{model}/cancel"), 409, "model_finished")


def test_bad_queries_and_bodies_are_problems(api, model):
    json_type = {"content-type": "application/json"}
    problem(api.post(f"{model}/infer", content="{", headers=json_type), 422, "invalid_json")
    problem(api.post(f"{model}/infer", content=b'"\xff"', headers=json_type), 422, "unreadable_body")
    problem(api.post(f"{model}/infer", content="[" * 100_000, headers=json_type), 422, "unreadable_body")
    problem(api.post(f"{model}/infer", data={"text": "storm"}), 415, "not_json")
    problem(api.post(f"{model}/infer", json={"text": "storm " * 2_000, "iterations": 100_000}), 422, "too_much_work")
    problem(api.post(f"{model}/infer/batch", json={"documents": [""] * 100_001}), 413, "batch_too_large")
    problem(api.get("/nowhere"), 404, "not_found")
    problem(api.put("/models"), 405, "method_not_allowed")
    problem(api.get(f"{model}/topics/{10**30}"), 404, "topic_not_found")
    queries = ["?wait=61", "?wait=nan", "/topics?relevance=2", "/documents?limit=10001", "/documents?desk=x"]
    queries += [f"/documents?offset={10**30}", "/documents?to=soon", "/documents?q=%00", "%00", "/topics.xml"]
    queries += ["/documents?q=" + "+".join(f"{n:x}" for n in range(300))]
    for query in queries:
        problem(api.get(model + query), 422, "invalid_request")


def test_corrections_race_with_training_and_nothing_is_lost(api):
    corpus = api.corpus(BRIEFS[:30])
    with ThreadPoolExecutor(1) as pool:
        training = pool.submit(lambda: [api.train(corpus, params={"iterations": 1}) for _ in range(12)])
        for number in itertools.count():
            api.send_json(f"{corpus}/documents", {"documents": [{"id": "brief-001", "text": f"storm {number}"}]})
            if training.done():
                break
    for model in training.result():
        eventually(lambda path=model: api.read(f"{path}/documents")["total"] == 30)


def test_a_large_body_gets_the_same_answers_and_errors(api, model):
    documents = [ARTICLE] * 12_000
    assert api.send_json(f"{model}/infer/batch", {"documents": documents})["results"][-1] == api.infer(model, ARTICLE)
    reply = api.post(f"{model}/infer/batch", json={"documents": [*documents, 1]})
    assert "documents[12000]" in problem(reply, 422, "invalid_request")
