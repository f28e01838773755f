"""The manual's examples run, and its links lead somewhere."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.api.servers import Server

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(f"sqlite:///{tmp_path_factory.mktemp('manual')}/topicdesk.db")
    yield server
    server.stop()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("name", ["README.md", "docs/newsroom.md"])
def test_the_curl_examples_work_in_order(server, name):
    """A comment such as `# → {"id": "MODEL", ...}` names the reply's id for the lines after it."""
    values = {"$API": str(server.api.base_url)}
    lines = re.findall(r"^curl (.*)", (ROOT / name).read_text(), re.MULTILINE)
    assert len(lines) > 5
    for line in lines:
        command = re.sub("|".join(map(re.escape, values)), lambda found: values[found[0]], line)
        run = subprocess.run(
            f"curl --noproxy '*' --fail-with-body {command}", shell=True, cwd=ROOT, capture_output=True
        )
        assert run.returncode == 0, (line, run.stdout)
        if named := re.search(r'→ {"id": "(\w+)"', line):
            values[named[1]] = json.loads(run.stdout)["id"]
