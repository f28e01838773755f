"""Uploads of 500 MB and of 5 GB, made by repeating a corpus, while another client keeps calling."""

import csv
import itertools
import json
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from benchmarks.data import Dataset, Row
from benchmarks.service import running_service

_COLUMNS = ["id", "title", "date", "label", "text"]


def measure(dataset: Dataset) -> Iterator[Row]:
    for suffix, megabytes in itertools.product(("jsonl", "csv"), (500, 5_000)):
        with tempfile.TemporaryDirectory() as folder, running_service() as service, ThreadPoolExecutor(1) as pool:
            path = Path(folder, f"articles.{suffix}")
            _write(dataset, path, megabytes * 10**6)
            url = f"http://127.0.0.1:{service.port}/corpora/{service.add_corpus([])}/files"
            with service.watching_memory() as peaks, path.open("rb") as file:
                start, slowest = time.perf_counter(), 0.0
                sending = pool.submit(httpx.post, url, files={"file": file}, timeout=None, trust_env=False)
                while not sending.done():
                    asked = time.perf_counter()
                    service.call("/corpora")
                    slowest = max(slowest, time.perf_counter() - asked)
                    time.sleep(0.05)
                seconds = time.perf_counter() - start
        yield {
            "File": f"{dataset.name}, {megabytes:,} MB of {suffix}",
            "Documents": f"{sending.result().raise_for_status().json()['added']:,}",
            "Seconds": f"{seconds:.1f}",
            "MB/s": f"{megabytes / seconds:.0f}",
            "Peak MB of the API": f"{peaks['api']:.0f}",
            "Slowest other read, ms": f"{1e3 * slowest:.0f}",
        }


def _write(dataset: Dataset, path: Path, size: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, _COLUMNS, extrasaction="ignore")
        if path.suffix == ".csv":
            table.writeheader()
        for number, article in enumerate(itertools.cycle(dataset.articles)):
            if path.suffix == ".csv":
                table.writerow(article | {"id": number})
            else:
                file.write(json.dumps(article | {"id": number}, ensure_ascii=False) + "\n")
            if number % 100 == 0 and file.tell() >= size:
                return
