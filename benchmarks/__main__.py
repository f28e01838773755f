"""Topicdesk beside its peers, in one run, as Markdown tables."""

import argparse
import shutil
import warnings
from pathlib import Path

from benchmarks import (
    desk,
    dirt,
    doors,
    inference,
    load,
    methods,
    parts,
    related,
    retraining,
    scale,
    sweeps,
    training,
    upload,
)
from benchmarks.data import Dataset

SUITES = {
    "sweeps": sweeps.measure,
    "training": training.measure,
    "inference": inference.measure,
    "quality": training.measure_quality,
    "parts": parts.measure,
    "doors": doors.measure,
    "start": parts.measure_start,
    "load": load.measure,
    "soak": load.measure_soak,
    "scale": scale.measure,
    "many-topics": scale.measure_many_topics,
    "cluster": scale.measure_cluster,
    "traffic": scale.measure_traffic,
    "dirt": dirt.measure,
    "upload": upload.measure,
    "methods": methods.measure,
    "features": methods.measure_features,
    "auto": methods.measure_auto,
    "sections": retraining.measure_sections,
    "weeks": retraining.measure_weeks,
    "steps": retraining.measure_steps,
    "related": related.measure,
    "desk": desk.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "corpora", nargs="*", type=Path, help="JSON Lines, maybe gzipped. By default, the demo's briefs."
    )
    parser.add_argument("--only", default="sweeps,training,inference", help=f"Some of {','.join(SUITES)}.")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "The training result may differ")
    if "sweeps" in arguments.only and not shutil.which("mallet"):
        print("MALLET is left out: put `mallet` on the PATH to include it.")

    for name in arguments.only.split(","):
        print(f"\n## {name}\n")
        paths = arguments.corpora or [Path(__file__).parent.parent / "app/demo/briefs.jsonl"]
        for number, row in enumerate(row for path in paths for row in SUITES[name](Dataset(path))):
            if not number:
                print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
            print("|", " | ".join(map(str, row.values())), "|", flush=True)


if __name__ == "__main__":
    main()
