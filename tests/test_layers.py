import ast
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from core.registry import ALGORITHMS

ROOT = Path(__file__).parent.parent

# From the bottom up. A folder or file imports only from the layers before its own.
LAYERS = {
    "core": [
        "errors options progress shapes compute",
        "corpus topics",
        "attribution text",
        "features metrics",
        "analysis fitting",
        "kmeans",
        " ".join({kind.__module__.split(".")[1] for kind in ALGORITHMS.values()} - {"kmeans"}),
        "registry",
        "model",
        "training",
        "warm_up",
    ],
    "app": [
        "errors loading storage",
        "files queue",
        "settings",
        "http logs demo startup",
        "corpora web",
        "models cluster",
        "documents inference aliases",
        "service topics newsroom",
        "jobs monitoring",
        "application",
        "server",
        "cli",
    ],
}
HANDED_TO_EVERY_ROUTE = "app.service"


def imports_of(path):
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    for node in (node for node in nodes if isinstance(node, ast.ImportFrom)):
        names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return names


def imported_by(package):
    return {name.partition(".")[0] for path in (ROOT / package).rglob("*.py") for name in imports_of(path)}


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_down_the_layers(package):
    heights = {name: height for height, layer in enumerate(LAYERS[package]) for name in layer.split()}
    upward = []
    for path in (ROOT / package).rglob("[!_]*.py"):
        own = path.relative_to(ROOT / package).with_suffix("").parts[0]
        assert own in heights, f"Give {package}/{own} a layer."
        for name in imports_of(path):
            top, part, *_ = (*name.split("."), own)
            if top == package and part != own and f"{top}.{part}" != HANDED_TO_EVERY_ROUTE:
                upward += [f"{path.relative_to(ROOT)} imports {name}"] if heights[part] >= heights[own] else []
    assert not upward


def test_no_module_imports_itself_by_any_route():
    paths = [path for package in ("core", "app", "topicdesk") for path in (ROOT / package).rglob("*.py")]
    graph = {".".join(path.relative_to(ROOT).with_suffix("").parts): imports_of(path) for path in paths}
    assert "core.corpus" in graph["core.lda.fit"]
    TopologicalSorter(graph).prepare()


def test_core_knows_nothing_of_http_sql_or_settings():
    imported = imported_by("core")
    assert "numba" in imported
    assert not imported & {"app", "fastapi", "starlette", "sqlalchemy", "pydantic_settings", "httpx", "distributed"}


def test_the_client_needs_only_httpx():
    assert imported_by("topicdesk") - sys.stdlib_module_names == {"httpx", "topicdesk"}


def test_the_product_needs_no_oracle_and_no_pickle():
    assert not (imported_by("core") | imported_by("app")) & {"sklearn", "gensim", "tomotopy", "pickle"}
