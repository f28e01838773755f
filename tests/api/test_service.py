import json
import re
import shlex
import socket
import subprocess
from pathlib import Path

import jsonschema
import pytest

from app.http.guard import PUBLIC_PATHS
from app.settings import Settings
from app.startup import bind
from tests.api.servers import COMMAND, Server, environment, eventually, problem

ROOT = Path(__file__).parents[2]
KEY = {"Authorization": "Bearer s3cret"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('keyed')}/topicdesk.db"
    server = Server(url, "--no-worker", api_key="s3cret\n", max_body_bytes=1_000, max_upload_bytes=5_000)
    yield server.api
    server.stop()


def operations(api):
    paths = api.read("/openapi.json")["paths"]
    return [(method, path, operation) for path, methods in paths.items() for method, operation in methods.items()]


def test_every_route_needs_the_key(keyed):
    guarded = [(method, path) for method, path, _ in operations(keyed) if path not in PUBLIC_PATHS]
    assert len(guarded) > 20
    for method, path in guarded:
        for headers in ({}, {"Authorization": "Bearer s3cre"}, {"Authorization": b"Bearer \xff"}):
            problem(keyed.request(method, re.sub(r"{\w+}", "1", path), headers=headers), 401, "unauthorized")
    assert keyed.get("/models", headers=KEY | {"Host": "topics.example.org"}).status_code == 200
    assert keyed.read("/health")["status"] == "ok"


def test_bodies_are_limited_whether_or_not_they_state_their_length(keyed):
    headers, body = KEY | {"content-type": "application/json"}, json.dumps({"documents": ["x" * 1_000]}).encode()
    for content in (body, iter([body[:600], body[600:]])):
        reply = keyed.post("/corpora", content=content, headers=headers)
        assert "MAX_BODY_BYTES" in problem(reply, 413, "body_too_large")
    files = f"/corpora/{keyed.post('/corpora', json={}, headers=KEY).json()['id']}/files"
    assert keyed.post(files, files={"file": ("a.txt", "storm " * 500)}, headers=KEY).json()["added"] == 1
    reply = keyed.post(files, files={"file": ("a.txt", "storm " * 1_000)}, headers=KEY)
    assert "MAX_UPLOAD_BYTES" in problem(reply, 413, "body_too_large")


def test_a_web_page_cannot_reach_a_keyless_service(api):
    for host in ("example.org", "localhost.example.org:8000", "127.0.0.1.example.org"):
        problem(api.get("/models", headers={"Host": host}), 403, "host_not_allowed")
    for origin in ("https://example.org", "null", "http://127.0.0.1:1"):
        problem(api.post("/corpora", json={}, headers={"Origin": origin}), 403, "origin_not_allowed")
    for host in ("localhost:8000", "[::1]:8000", "[::1]", "127.0.0.1"):
        assert api.get("/models", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_every_route_has_a_summary_a_type_and_a_valid_example(keyed):
    components = keyed.read("/openapi.json")["components"]
    for method, path, operation in operations(keyed):
        assert operation["summary"]
        assert "422" not in operation["responses"], "FastAPI's own error shape is never sent."
        status, reply = min(operation["responses"].items())
        bodies = [operation.get("requestBody", {}).get("content", {}).get("application/json")]
        for body in filter(None, bodies + ([] if status == "204" else list(reply["content"].values()))):
            name = body["schema"].get("$ref", "").rpartition("/")[2]
            schema = components["schemas"].get(name, body["schema"])
            assert schema.get("examples"), f"{method} {path}"
            jsonschema.validate(schema["examples"][0], schema | {"components": components})


@pytest.mark.parametrize(
    ("arguments", "settings", "named"),
    [
        (["--host", "0.0.0.0"], {}, "TOPICDESK_API_KEY"),
        (["--host", ""], {"api_key": " "}, "TOPICDESK_API_KEY"),
        ([], {"infer_key": "alone"}, "TOPICDESK_API_KEY too"),
        ([], {"cors_origins": "*"}, "TOPICDESK_CORS_ORIGINS"),
        ([], {"threads": 0}, "TOPICDESK_THREADS"),
        ([], {}, "--port"),
    ],
)
def test_a_start_that_cannot_work_says_why(tmp_path, arguments, settings, named):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [COMMAND, "serve", "--port", str(taken.getsockname()[1]), *arguments]
        env = environment(f"sqlite:///{tmp_path}/a.db", **settings)
        result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1
    assert named in result.stderr
    assert "Traceback" not in result.stderr


def test_a_port_is_taken_from_the_moment_that_it_is_bound():
    with bind("127.0.0.1", 0, Settings()) as first, pytest.raises(SystemExit, match="Choose another"):
        bind(*first.getsockname(), Settings())


def test_the_demo_prints_topics_and_a_line_that_works(tmp_path, launched):
    launched.append(server := Server(f"sqlite:///{tmp_path}/a.db", command="demo"))
    _, url, *_, body = shlex.split(eventually(lambda: re.search(r"curl .*", server.output))[0])
    eventually(lambda: "The workbench: http" in server.output)
    assert re.search(r"storm.*\(rising\)", server.output)
    assert "inflation" in server.api.send_json(url, json.loads(body))["topics"][0]["label"]


def test_every_setting_is_documented():
    documented = set(re.findall(r"^\| `TOPICDESK_(\w+)`", (ROOT / "docs/operations.md").read_text(), re.MULTILINE))
    assert documented == {name.upper() for name in Settings.model_fields}
