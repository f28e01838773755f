import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from filelock import FileLock

from core.compute import jit

SOURCE = """
from core.compute.jit import kernel

@kernel
def scaled(value):
    return value * FACTOR
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """The kernel as a new process would find it, with a constant that comes from another file."""
    monkeypatch.setattr(jit, "_CACHE_HOME", tmp_path)
    (path := tmp_path / "scaling.py").write_text(SOURCE)
    return lambda factor: runpy.run_path(path, {"FACTOR": factor}, "__main__")["scaled"]


def test_a_kernel_is_reused_until_a_constant_from_another_file_changes(load):
    kernels = [load(factor) for factor in (2, 2, 3)]
    assert [each(5) for each in kernels] == [10, 10, 15]
    assert [each.stats.cache_hits.total() for each in kernels] == [0, 1, 0]


def test_without_a_writable_folder_no_stale_kernel_is_found(load, tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "_CACHE_HOME", tmp_path / "scaling.py" / "below a file")
    assert [load(factor)(5) for factor in (2, 3)] == [10, 15]


def test_a_kernel_waits_while_another_process_compiles_it(load):
    scaled = load(2)
    scaled(5)
    with ThreadPoolExecutor() as pool:
        with FileLock(Path(scaled.stats.cache_path, "scaled.lock")):
            waiting = pool.submit(load(2), 5)
            with pytest.raises(TimeoutError):
                waiting.result(0.5)
        assert waiting.result() == 10
