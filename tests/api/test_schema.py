"""Generated requests, well-formed and not, against the OpenAPI document."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.samples import BRIEFS

EXAMPLES = os.environ.get("TOPICDESK_TEST_EXAMPLES", "4")
CHECKS = "not_a_server_error,response_schema_conformance,content_type_conformance,status_code_conformance"


@pytest.mark.slow
def test_no_request_gets_a_500_or_a_reply_that_breaks_the_schema(serve, tmp_path):
    server = serve(max_queued_models=3)
    corpus = server.api.corpus(BRIEFS)
    model = server.api.train(corpus).rpartition("/")[2]
    server.api.put("/aliases/kept", json={"model_id": model})  # Which bars deleting the model, and so its corpus.
    known = {"model_id": model, "corpus_id": corpus.rpartition("/")[2], "topic_id": 1}
    lines = [f'"path.{name}" = {value!r}' for name, value in known.items()]
    (tmp_path / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))

    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.api.base_url}/openapi.json"]
    command += ["--checks", CHECKS, "--max-examples", EXAMPLES, "--seed", "1", "--generation-database", "none"]
    command += ["--phases", "examples,fuzzing" + ",coverage" * ("TOPICDESK_TEST_EXAMPLES" in os.environ)]
    run = subprocess.run([*command, "--suppress-health-check", "all"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-6_000:]
    assert "Traceback" not in server.output
    assert 'route="/models/{model_id}/topics",status="200"' in server.api.get("/metrics").text
