import csv

import pytest

from tests.api.servers import Server
from tests.samples import BRIEFS

KEY = "s3cret"
HOSTILE = '<img src=x onerror="alert(1)"><a href="https://example.org">Storm</a> %{x} [bold]\x1b[31m'


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    server = Server(f"sqlite:///{tmp_path_factory.mktemp('doors')}/topicdesk.db", api_key=KEY, infer_key="for-cms")
    server.api.headers["Authorization"] = f"Bearer {KEY}"
    yield server.api
    server.stop()
    assert "Traceback" not in server.output, server.output


@pytest.fixture(scope="session")
def url(service):
    return str(service.base_url).rstrip("/")


@pytest.fixture(scope="session")
def briefs_csv(tmp_path_factory):
    """Every headline about the weather is made of HTML."""
    path = tmp_path_factory.mktemp("files") / "briefs.csv"
    with path.open("w", newline="") as file:
        rows = (
            (HOSTILE if each["label"] == "weather" else each["title"], each["text"], each["date"], each["label"])
            for each in BRIEFS
        )
        csv.writer(file).writerows([("headline", "body", "date", "category"), *rows])
    return path
