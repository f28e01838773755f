import json
import os
import subprocess
import sys

import pytest

from tests.api.servers import COMMAND, environment
from tests.api.test_models import ARTICLE
from tests.doors.conftest import HOSTILE, KEY
from tests.samples import BRIEFS


@pytest.fixture
def run(url, tmp_path):
    def command(*arguments, status=0, stdin=None, **settings):
        env = environment(f"sqlite:///{tmp_path}/own.db", **{"url": url, "api_key": KEY} | settings)
        done = subprocess.run(
            [COMMAND, *map(str, arguments)],
            env=env,
            cwd=tmp_path,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return command


def test_a_file_becomes_topics_which_can_be_read_used_exported_and_deleted(run, service, briefs_csv, tmp_path):
    done = run("train", briefs_csv, "--topics", 6, "--algorithm", "nmf", "--set", "text.min_df=3", "--set", "seed=2")
    model = done.stdout.split()[1].rstrip(":")
    assert "180 documents (csv; ascii; text from 'body'" in done.stderr
    assert "inflation" in done.stdout
    config = service.read(f"/models/{model}")["config"]
    assert (config["algorithm"], config["seed"], config["text"]["min_df"]) == ("nmf", 2, 3)

    for arguments, path in [
        (("topics", model), f"/{model}/topics"),
        (("metrics", model), f"/{model}/metrics"),
        (("list",), "?limit=999"),
    ]:
        assert json.loads(run(*arguments, "--json").stdout) == service.read(f"/models{path}")
    result = service.infer(f"/models/{model}", ARTICLE)
    assert json.loads(run("infer", model, "-", "--json", stdin=ARTICLE).stdout) == result
    service.patch(f"/models/{model}/topics/{result['topics'][0]['id']}", json={"label": HOSTILE})
    for arguments in (("infer", model, ARTICLE), ("topics", model)):
        assert HOSTILE.replace("\x1b", " ") in run(*arguments).stdout
    assert "v_measure" in run("metrics", model).stdout
    assert model in run("list").stdout

    run("export", model, "model.zip")
    run("export", model, "model.zip", status=2)
    copy = run("import", "model.zip").stdout.strip()
    run("delete", model, "--corpus")
    assert "model_not_found" in run("topics", model, status=4).stderr
    assert json.loads(run("infer", copy, ARTICLE, "--json").stdout)["theta"] == result["theta"]
    run("export", model, "model.zip", "--force", status=4)
    assert (tmp_path / "model.zip").stat().st_size > 1_000


def test_a_failure_has_its_exit_code_and_leaves_nothing_behind(run, service, briefs_csv):
    before = service.read("/corpora")["total"]
    assert "largest usable number" in run("train", briefs_csv, "--topics", 999, status=1).stderr
    assert "min_df" in run("train", briefs_csv, "--set", "text.min_df=999", status=1).stderr
    assert "nowhere" in run("train", briefs_csv, "--text-field", "nowhere", status=1).stderr
    assert service.read("/corpora")["total"] == before
    for arguments in (["missing.csv"], [briefs_csv, "--topics", "many"], [briefs_csv, "--set", "seed"]):
        run("train", *arguments, status=2)
    assert "TOPICDESK_API_KEY" in run("list", api_key="wrong", status=1).stderr
    assert "--local" in run("list", url="nonsense", status=3).stderr


def test_a_closed_pipe_or_a_plain_terminal_is_no_failure(service, url):
    model = service.train(BRIEFS).rpartition("/")[2]
    service.patch(f"/models/{model}/topics/0", json={"label": "Café"})
    command, env = [COMMAND, "topics", model], environment("", url=url, api_key=KEY) | {"PYTHONIOENCODING": "ascii"}
    assert b"Caf?" in subprocess.run(command, env=env, capture_output=True, check=True).stdout
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0


def test_local_needs_no_service_and_keeps_its_models(run, tmp_path):
    (folder := tmp_path / "stories").mkdir()
    for brief in BRIEFS:
        (folder / f"{brief['id']}.txt").write_text(brief["text"])
    os.utime(next(folder.iterdir()), (0, 0))  # Older than a zip can say.
    trained = json.loads(run("train", folder, "--local", "--json", url="nonsense").stdout)
    assert (trained["name"], trained["num_documents"], len(trained["topics"])) == (
        "stories",
        180,
        trained["num_topics"],
    )
    assert "inflation" in run("infer", trained["id"], ARTICLE, "--local", url="nonsense").stdout


@pytest.mark.parametrize(
    "statement", ["from app.cli import main; main(['--help'], standalone_mode=False)", "import topicdesk"]
)
def test_help_and_the_client_load_no_heavy_library(statement):
    check = "import sys; assert not {'numba', 'numpy', 'fastapi', 'sqlalchemy', 'pydantic', 'core'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", f"{statement}; {check}"], check=True, capture_output=True)
