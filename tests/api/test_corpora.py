import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.api.servers import problem
from tests.core.test_dirt import FOOTER
from tests.samples import BRIEFS


def ids_in(api, corpus, **paging):
    return [document["id"] for document in api.read(f"{corpus}/documents", **paging)["items"]]


def test_a_document_comes_back_as_it_was_sent(api):
    sent = {
        "id": "a/b c%2F?\n中",
        "title": "Tïtle",
        "text": "<p>Body 😀\u2028</p>",
        "label": "news",
        "metadata": {"desk": "city", "words": 3, "score": 0.5, "live": True, "none": None},
        "vector": [0.25, -1.0],
    }
    corpus = api.corpus([sent | {"date": "2027-01-31T09:30:00+02:00"}, {"id": 17, "tokens": ["A"], "date": "20270104"}])
    path = f"{corpus}/documents/{quote(sent['id'], safe='')}"
    assert api.read(path) == sent | {"date": "2027-01-31T07:30:00Z", "tokens": None}
    assert api.read(f"{corpus}/documents/17")["date"] == "2027-01-04T00:00:00Z"
    assert api.delete(path).status_code == 204
    problem(api.delete(path), 404, "document_not_found")
    assert api.read(corpus)["num_documents"] == 1


def test_equal_texts_are_two_documents_and_nul_does_not_lose_one(api):
    items = api.read(api.corpus(["storm", "storm", "", "a\0b"]) + "/documents")["items"]
    assert [item["text"] for item in items] == ["storm", "storm", "", "a b"]
    assert len({item["id"] for item in items}) == 4


def test_replacing_keeps_the_order_and_leaves_no_old_text(api, row_counts):
    corpus = api.corpus({"id": name, "text": "old"} for name in "cab")
    before = row_counts()
    batch = [{"id": "d", "text": "new"}, {"id": "c", "text": "new"}, {"id": "a", "text": "old"}] * 2
    assert api.send_json(f"{corpus}/documents", {"documents": batch}) == {"added": 1, "updated": 2}
    assert ids_in(api, corpus) == list("cabd")
    assert ids_in(api, corpus, limit=2, offset=1) == list("ab")
    assert api.read(f"{corpus}/documents/c")["text"] == "new"
    assert row_counts() == before | {name: before[name] + 1 for name in ("documents", "bodies")}


@pytest.mark.parametrize(
    ("bad", "status", "code", "named"),
    [
        ({"id": "ok", "text": "differs"}, 422, "duplicate_id", "'ok'"),
        ({"text": "x" * 1_000_001}, 413, "document_too_long", "Document 2"),
        ({"txet": "x"}, 422, "invalid_request", "documents[1].txet"),
        ({"id": "x"}, 422, "invalid_request", "needs `text`"),
        ({"text": "x", "tokens": ["x"]}, 422, "invalid_request", "not both"),
        ({"text": "x", "date": "31/01/2027"}, 422, "invalid_request", "ISO 8601"),
        ({"text": "x", "date": "0001-01-01T00:00+05:00"}, 422, "invalid_request", "ISO 8601"),
        ({"text": "x", "metadata": {"a": {"b": 1}}}, 422, "invalid_request", "metadata.a"),
        ({"text": "x", "metadata": {"a": float("nan")}}, 422, "invalid_request", "metadata.a"),
        ({"text": "x", "metadata": {"a\0": 1}}, 422, "invalid_request", "NUL"),
        ({"text": "x", "vector": [float("inf")]}, 422, "invalid_request", "finite"),
        ({"text": "x", "id": "a\0"}, 422, "invalid_request", "NUL"),
        ({"text": "x", "id": "é" * 1_001}, 422, "invalid_request", "2,000 bytes"),
        ({"text": "\ud83d"}, 422, "invalid_request", "surrogate"),
        ({"text": "x", "\ud83d": 1}, 422, "invalid_request", "surrogate"),
        (None, 422, "invalid_request", "documents[1]"),
    ],
)
def test_a_bad_document_is_named_and_nothing_is_stored(api, row_counts, bad, status, code, named):
    corpus, body = api.corpus(), {"documents": [{"id": "ok", "text": "fine"}, bad]}
    before = row_counts()
    for path, extra in ((f"{corpus}/documents", {}), ("/corpora", {}), ("/models", {"num_topics": 1})):
        reply = api.post(path, content=json.dumps(body | extra), headers={"content-type": "application/json"})
        assert named in problem(reply, status, code)
    assert row_counts() == before


def test_deleting_removes_every_row(api, row_counts):
    before, corpus = row_counts(), api.corpus(BRIEFS)
    first, second = api.train(corpus), api.train(corpus)
    problem(api.delete(corpus), 409, "corpus_in_use")
    problem(api.delete(first, params={"corpus": True}), 409, "corpus_in_use")
    api.infer(first, "storm")
    assert api.delete(first).status_code == api.delete(second, params={"corpus": True}).status_code == 204
    problem(api.post(f"{first}/infer", json={"text": "storm"}), 404, "model_not_found")
    problem(api.get(corpus), 404, "corpus_not_found")
    assert row_counts() == before


def test_concurrent_batches_all_count(api):
    corpus = api.corpus()

    def add(writer):
        documents = [{"id": f"{writer}-{n}", "text": "x"} for n in range(20)] + [{"id": "shared", "text": str(writer)}]
        return api.send_json(f"{corpus}/documents", {"documents": documents})["added"]

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(add, range(16))) == 321
    assert api.read(corpus)["num_documents"] == len(ids_in(api, corpus, limit=1_000)) == 321


def upload(api, corpus, name, content, **form):
    return api.post(f"{corpus}/files", files={"file": (name, content)}, data=form)


def test_a_file_says_how_it_was_read(api):
    corpus, rows = api.corpus(), "ID;Headline;Body;Desk\n1;Storm;Rain fell on the café all night;city\n2;;;city\n"
    reply = upload(api, corpus, "export.csv", rows.encode("utf-16")).json()
    assert (reply["added"], reply["format"], reply["delimiter"], reply["rows_read"]) == (1, "csv", ";", 2)
    assert reply["fields"] == {"text": "Body", "id": "ID", "title": "Headline"}
    assert [row["place"] for row in reply["skipped"]] == ["row 3 of export.csv"]
    assert api.read(f"{corpus}/documents/1")["text"] == "Rain fell on the café all night"


def test_a_guessed_id_never_overwrites_another_document(api):
    corpus = api.corpus()
    assert upload(api, corpus, "a.csv", "id,text\n1,January story\n").json()["added"] == 1
    assert upload(api, corpus, "a.csv", "id,text\n1,January story\n").json()["updated"] == 1
    february = "id,text\n1,February story\n"
    assert "id_field" in problem(upload(api, corpus, "b.csv", february), 409, "id_conflict")
    assert api.read(f"{corpus}/documents/1")["text"] == "January story"
    assert upload(api, corpus, "b.csv", february, id_field="-").json()["added"] == 1
    assert upload(api, corpus, "b.csv", february, id_field="id").json()["updated"] == 1


def test_a_file_that_fails_after_several_batches_leaves_nothing(api, row_counts):
    corpus, lines = api.corpus(), [json.dumps({"id": n, "text": "storm"}) for n in range(25_000)]
    before = row_counts()
    content = gzip.compress("\n".join([*lines, json.dumps({"id": "x" * 3_000, "text": "flood"})]).encode())
    assert "line 25001" in problem(upload(api, corpus, "a.jsonl.gz", content), 422, "invalid_document").replace(
        ",0", "0"
    )
    problem(upload(api, corpus, "a.png", b"\x89PNG\r\n\x1a\n" + bytes(99)), 415, "unknown_format")
    problem(upload(api, corpus, "a.csv", "text\nx\n", text_feild="text"), 422, "invalid_request")
    two = [("file", ("a.txt", "storm")), ("file", ("b.txt", "flood"))]
    assert "zip" in problem(api.post(f"{corpus}/files", files=two), 422, "invalid_request")
    assert "URL" in problem(api.post(f"{corpus}/files?id_field=x", files=two[:1]), 422, "invalid_request")
    assert row_counts() == before


def test_the_report_shows_the_dirt(api):
    documents = [brief | {"text": f"{brief['text']} {FOOTER}"} if n % 2 else brief for n, brief in enumerate(BRIEFS)]
    documents += [BRIEFS[0] | {"id": "wire"}, {"id": "blank", "text": "<p> </p>"}]
    report = api.read(f"{api.corpus(documents)}/report")
    assert report["languages"][0] == {"language": "en", "share": pytest.approx(1, abs=0.02)}
    assert (report["empty_documents"], report["lengths"]["min"]) == (["blank"], 0)
    assert report["near_duplicate_groups"] == [{"num_documents": 2, "document_ids": ["brief-001", "wire"]}]
    assert report["boilerplate"] == [{"text": FOOTER, "num_documents": 90, "example_id": "brief-002"}]
    assert api.read(f"{api.corpus()}/report")["lengths"] is None


def test_polling_a_feed_again_takes_its_corrections(api):
    feed = "<rss version='2.0'><channel><item><guid>a1</guid><title>{}</title></item></channel></rss>".format
    corpus = api.corpus()
    upload(api, corpus, "feed.rss", feed("Three hurt"))
    assert upload(api, corpus, "feed.rss", feed("Four hurt")).json()["updated"] == 1
    assert api.read(f"{corpus}/documents/a1")["title"] == "Four hurt"
