"""What a release stored opens whole in this one."""

import gzip
import json
from pathlib import Path

import pytest

from core.registry import ALGORITHMS
from tests.samples import BRIEFS
from tests.stored.backups import back_up, restore
from tests.stored.record import essence_of

RELEASES = sorted(path.parent for path in (Path(__file__).parent.parent / "stored").glob("*/sqlite.json.gz"))
every_release = pytest.mark.parametrize("release", RELEASES, ids=[folder.name for folder in RELEASES])


def recorded(release, backend):
    return json.loads(gzip.decompress((release / f"{backend}.json.gz").read_bytes()))


def assert_holds(now, then, where):
    """A later release may add fields, and round differently."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        for at, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{where}[{at}]")
    else:
        assert now == (pytest.approx(then, rel=1e-5) if isinstance(then, float) else then), where


def assert_same_model(api, model, then):
    now = essence_of(api, model)
    assert now["exact"] == then["exact"]
    assert now["theta"] == pytest.approx(then["theta"], abs=0.1)


def test_every_algorithm_is_recorded():
    assert {path.stem for path in RELEASES[-1].glob("*.zip")} == set(ALGORITHMS)


@every_release
def test_its_exports_import(api, release):
    for name, then in recorded(release, "sqlite")["essences"].items():
        reply = api.post("/models/import", files={"file": (release / f"{name}.zip").read_bytes()})
        assert_same_model(api, reply.raise_for_status().headers["Location"], then)


@every_release
def test_its_database_upgrades_and_carries_on(release, database_url, serve, tmp_path):
    backend = database_url.partition(":")[0]
    (tmp_path / "backup").write_bytes(gzip.decompress((release / f"{backend}.backup.gz").read_bytes()))
    restore(tmp_path / "backup", database_url)
    api, then = serve().api, recorded(release, backend)
    for path, view in then["views"].items():
        assert_holds(api.read(path), view, path)
    for name, model in then["models"].items():
        assert_same_model(api, model, then["essences"][name])

    api.add_and_wait("/corpora/" + api.read("/models/live")["corpus_id"], "/models/live", [BRIEFS[5]])
    assert api.read(f"{api.retrain('/models/live')}/topics/0")["label"] == "Renamed"


@pytest.mark.slow
def test_a_backup_taken_during_training_restores_and_the_training_ends_as_it_would_have(
    api, model, shared_database, database_url, serve, tmp_path
):
    running = api.submit(BRIEFS, params={"iterations": 6_000})
    back_up(shared_database, tmp_path / "backup")
    restore(tmp_path / "backup", database_url)
    restored = serve().api
    assert essence_of(restored, model) == essence_of(api, model)
    assert [each.read(running, wait=60)["status"] for each in (api, restored)] == ["ready", "ready"]
    assert essence_of(restored, running) == essence_of(api, running)
