import re
import socket
import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

from tests.doors.conftest import KEY
from tests.samples import BRIEFS, TEXTS
from topicdesk import Client, TopicdeskError, transport
from topicdesk import client as client_module


@pytest.fixture
def client(url):
    with Client(url, KEY) as opened:
        yield opened


@pytest.fixture
def flaky(monkeypatch):
    """A server that answers each request with the next status of `script`, or hangs up for None."""
    monkeypatch.setattr(transport, "_FIRST_PAUSE", 0)

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.keys.append(self.headers.get("Idempotency-Key"))
            if status := server.script.pop(0):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(b'{"code": "busy", "detail": "Later.", "id": "1"}' if status != 502 else b"<html>")

        do_GET = do_POST = do_DELETE = answer

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.keys, server.client = [], Client(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_documented_example_runs(url, monkeypatch, briefs_csv, capsys):
    (example,) = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/api.md").read_text(), re.S)
    monkeypatch.setenv("TOPICDESK_URL", url)
    monkeypatch.setenv("TOPICDESK_API_KEY", KEY)
    exec(example.replace("articles.csv", str(briefs_csv)))
    assert "inflation" in capsys.readouterr().out


def test_batches_and_pages_are_invisible(client, monkeypatch):
    monkeypatch.setattr(client_module, "_PAGE", 7)
    monkeypatch.setattr(client_module, "_BATCH_DOCUMENTS", 50)
    model = client.train(documents=iter(BRIEFS), num_topics=6)
    results = client.infer_batch(model, (text for text in TEXTS), top_k=1)
    assert (len(results), results[-1]) == (180, client.infer(model, TEXTS[-1], top_k=1))
    assert [each["id"] for each in client.documents(model)] == [brief["id"] for brief in BRIEFS]
    wanted = [each["id"] for each in BRIEFS if each["metadata"]["desk"] == "sport" and each["date"] >= "2026-10-01"]
    assert [
        each["id"] for each in client.documents(model, from_=date(2026, 10, 1), metadata={"desk": "sport"})
    ] == wanted
    assert client.infer_batch(model, []) == []
    with pytest.raises(TypeError, match="list"):
        client.infer_batch(model, "one text")


@pytest.mark.parametrize("odd", ["a/b?c#d", "..", "ü %2F"])
def test_ids_dates_and_arrays_travel_as_they_are(client, odd):
    corpus = client.create_corpus(documents=["kept"])
    client.add_documents(corpus, [{"id": odd, "text": "x", "date": date(2027, 1, 4), "vector": np.ones(2, np.float32)}])
    stored = client.get(f"/corpora/{corpus['id']}/documents")["items"][1]
    assert (stored["id"], stored["date"], stored["vector"]) == (odd, "2027-01-04T00:00:00Z", [1, 1])
    client.delete_document(corpus, odd)
    assert client.get(f"/corpora/{corpus['id']}")["num_documents"] == 1


def test_errors_carry_the_code(client):
    def code_of(call, *arguments, **options):
        with pytest.raises(TopicdeskError) as caught:
            call(*arguments, **options)
        return caught.value.code, caught.value.status

    assert code_of(client.topics, "gone") == ("model_not_found", 404)
    assert code_of(client.train, documents=BRIEFS, text={"min_df": 999}) == ("empty_vocabulary", None)
    slow = client.train(documents=BRIEFS, num_topics=150, params={"iterations": 100_000}, wait=False)
    assert code_of(client.wait, slow, timeout=0) == ("timeout", None)
    assert code_of(client.wait, client.cancel(slow)) == ("cancelled", None)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        assert code_of(Client(f"http://127.0.0.1:{unanswered.getsockname()[1]}", retries=0).model, "x") == (
            "unreachable",
            None,
        )


def test_what_is_safe_is_retried_and_training_keeps_its_key(flaky):
    flaky.script = [503, None, 429, 202, 502, 200, None, 200]
    assert flaky.client.train("corpus", wait=False)["id"] == "1"
    assert flaky.keys[0]
    assert flaky.keys == flaky.keys[:1] * 4
    flaky.client.infer("model", "text")
    flaky.client.add_documents("corpus", [{"id": "1", "text": "x"}])
    assert flaky.script == []


@pytest.mark.parametrize(("first", "code"), [(None, "unreachable"), (503, "busy"), (502, "bad_reply")])
def test_what_could_happen_twice_is_not(flaky, first, code):
    client = flaky.client
    for call in (
        client.create_corpus,
        lambda: client.add_documents("corpus", ["no id"]),
        lambda: client.delete_model("1"),
    ):
        flaky.script = [first, 200]
        with pytest.raises(TopicdeskError, match=code):
            call()
        assert flaky.script == [200]
