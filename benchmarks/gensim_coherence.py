# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["gensim==4.4.0"]
# ///
"""gensim's coherences, as a peer for the benchmarks and an oracle for the tests.

gensim does not build on Python 3.14, so uv runs this file again in an environment of its own.
"""

import json
import subprocess
import sys
import time
from typing import NamedTuple

MEASURES = {"npmi": "c_npmi", "umass": "u_mass", "c_v": "c_v"}


class Scored(NamedTuple):
    per_topic: dict[str, list[float]]  # By our name for each measure.
    seconds: float  # Of the scoring alone.


def gensim_coherence(texts: list[list[str]], topics: list[list[str]], processes: int) -> Scored:
    # The range is given again because UV_PYTHON would override the one at the top of this file.
    answer = subprocess.check_output(
        [sys.executable, "-m", "uv", "run", "--quiet", "--python", ">=3.11,<3.14", "--script", __file__],
        input=json.dumps([texts, topics, processes]).encode(),
    )
    return Scored(*json.loads(answer))


def _score(texts: list[list[str]], topics: list[list[str]], processes: int) -> Scored:
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    given = {"topics": topics, "texts": texts, "dictionary": Dictionary(texts), "processes": processes}
    began = time.perf_counter()
    per_topic = {
        ours: list(map(float, CoherenceModel(coherence=theirs, **given).get_coherence_per_topic()))
        for ours, theirs in MEASURES.items()
    }
    return Scored(per_topic, time.perf_counter() - began)


if __name__ == "__main__":
    json.dump(_score(*json.load(sys.stdin)), sys.stdout)
