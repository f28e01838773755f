import ast
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def imported_by(package):
    nodes = [node for path in (ROOT / package).rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.partition(".")[0] for name in names}


def test_core_knows_nothing_of_http_sql_or_settings():
    imported = imported_by("core")
    assert "numba" in imported
    assert not imported & {"app", "fastapi", "starlette", "sqlalchemy", "pydantic_settings", "httpx"}


def test_the_client_needs_only_httpx():
    assert imported_by("topicdesk") - sys.stdlib_module_names == {"httpx", "topicdesk"}


def test_the_product_needs_no_oracle_and_no_pickle():
    assert not (imported_by("core") | imported_by("app")) & {"sklearn", "gensim", "tomotopy", "pickle"}
