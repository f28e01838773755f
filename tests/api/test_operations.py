"""The key for a CMS, other origins, the log and the counters."""

import json
import logging
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.http.guard import PUBLIC_PATHS
from app.logs import _Formatter
from tests.api.servers import Server, eventually, problem
from tests.api.test_models import ARTICLE
from tests.api.test_service import operations
from tests.samples import BRIEFS

CMS, ORIGIN = {"Authorization": "Bearer f0r-cms"}, "https://cms.example.org"
FOR_A_CMS = {("post", "infer"), ("post", "infer/batch"), ("get", "topics"), ("get", "topics.{format}")}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('operations')}/topicdesk.db"
    settings = {"cors_origins": f"{ORIGIN}/, http://localhost:3000", "log_format": "json", "log_requests": True}
    server = Server(url, api_key="s3cret", infer_key="f0r-cms", **settings)
    server.api.headers["Authorization"] = "Bearer s3cret"
    server.api.put("/aliases/live", json={"model_id": server.api.train(BRIEFS).rpartition("/")[2]})
    yield server
    server.stop()


def test_the_infer_key_opens_inference_and_topic_words_and_no_other_route(server):
    opened = set()
    for method, path, _ in operations(server.api):
        address = re.sub(r"{\w+}", "0", path.replace("{model_id}", "live").replace("{format}", "csv"))
        reply = server.api.request(
            method, address, headers=CMS, json={"documents": []} if "batch" in path else {"text": "x"}
        )
        if reply.status_code == 200 and path not in PUBLIC_PATHS:
            opened.add((method, path.removeprefix("/models/{model_id}/")))
        elif path not in PUBLIC_PATHS:
            problem(reply, 403, "forbidden")
    assert opened == FOR_A_CMS


def test_only_the_listed_origins_may_call_from_a_browser(server):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
    for origin, allowed in ((ORIGIN, ORIGIN), (f"{ORIGIN}.example.com", None), ("null", None)):
        preflight = server.api.options("/models/live/infer", headers=asking | {"Origin": origin, "Authorization": ""})
        reply = server.api.post("/models/live/infer", json={"text": ARTICLE}, headers=CMS | {"Origin": origin})
        assert [each.headers.get("access-control-allow-origin") for each in (preflight, reply)] == [allowed] * 2
        assert reply.status_code == (200 if allowed else 403)
    refusal = server.api.get("/models", headers=CMS | {"Origin": ORIGIN})
    assert (refusal.status_code, refusal.headers["access-control-allow-origin"]) == (403, ORIGIN)


def test_the_log_is_json_with_request_ids_and_holds_no_text_or_key(server):
    server.api.infer("/models/live", "The whistleblower met inflation officials.")
    made = server.api.get("/whistleblower", headers={"X-Request-ID": "not usable"}).headers["x-request-id"]
    server.api.get("/models/live/documents?q=whistleblower", headers={"X-Request-ID": "mine-1"})
    eventually(lambda: "mine-1" in server.output)
    lines = {line.get("request_id"): line for line in map(json.loads, server.output.splitlines())}
    assert (lines["mine-1"]["route"], lines["mine-1"]["status"]) == ("/models/{model_id}/documents", 200)
    assert (lines[made]["route"], lines[made]["status"]) == ("other", 404)
    assert not re.search("whistleblower|s3cret|f0r-cms", server.output)


@pytest.mark.parametrize("as_json", [False, True])
def test_a_fault_is_logged_without_its_message(as_json):
    with pytest.raises(KeyError) as caught:
        {}[BRIEFS[0]["title"]]
    line = _Formatter(as_json).format(
        logging.makeLogRecord({"msg": "Failed", "exc_info": (KeyError, caught.value, None)})
    )
    assert "test_operations.py" in line
    assert "KeyError" in line
    assert BRIEFS[0]["title"] not in line


def test_prometheus_counts_requests_and_models(server):
    def counters():
        families = text_string_to_metric_families(server.api.get("/metrics").text)
        return {
            (sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples
        }

    name, before = ("topicdesk_requests_total", "POST", "/models/{model_id}/infer", "200"), counters()
    server.api.infer("/models/live", ARTICLE)
    after = counters()
    assert after[name] == before.get(name, 0) + 1
    assert [
        after[key]
        for key in [("topicdesk_models", "ready"), ("topicdesk_jobs_waiting", "train"), ("topicdesk_database_up",)]
    ] == [1, 0, 1]
