"""The kernels on processors without this one's vector instructions."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite.binding import get_host_cpu_features

TARGETS = {"generic": ("generic", ""), "avx2": ("haswell", "+avx2,+fma,+bmi,+bmi2")}
CHECKS = "extreme_random or follow_their_weights or fold_in_gives or every_sampler_settles or products_and_distances"


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_draws_and_products_stay_right(target):
    if target == "avx2" and not get_host_cpu_features().get("avx2"):
        pytest.skip("This processor lacks AVX2")
    variables = dict(zip(("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES"), TARGETS[target], strict=True))
    files = [Path(__file__).with_name(name) for name in ("test_sampler.py", "test_clustering.py")]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", CHECKS, *files]
    run = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
