import numpy as np
import pytest

from core.compute.parallel import ALONE
from core.fitting.selection import Candidate, Criterion, Trial, choose
from core.progress import unreported
from core.registry import ALGORITHMS
from tests.samples import TEXTS, as_tokens, blobs, planted, sections, trained

unsupervised = pytest.mark.parametrize("algorithm", [name for name in ALGORITHMS if name != "classifier"])


@unsupervised
@pytest.mark.parametrize("count", [3, 7, 13])
@pytest.mark.parametrize("mixed", [False, True])
def test_auto_finds_a_planted_number_to_within_one(algorithm, count, mixed):
    documents = as_tokens(planted(40 * count, 100, count, 1_000, 0.05)[0]) if mixed else sections(count)[0]
    assert abs(trained(documents, algorithm=algorithm, num_topics="auto").model.manifest.selection.chosen - count) <= 1


@pytest.mark.parametrize("algorithm", ["kmeans", "gmm"])
@pytest.mark.parametrize(("count", "dimensions"), [(2, 64), (5, 3), (17, 16)])
def test_auto_counts_blobs_of_the_callers_vectors(algorithm, count, dimensions):
    vectors, _ = blobs(count, dimensions=dimensions, spread=10)
    request = {"algorithm": algorithm, "num_topics": "auto", "features": {"kind": "given"}}
    assert trained([""] * len(vectors), vectors=vectors, **request).model.manifest.selection.chosen == count


@unsupervised
def test_a_list_is_tried_whole_and_gives_the_model_that_its_choice_would(algorithm):
    documents = sections(6)[0]
    result = trained(documents, algorithm=algorithm, num_topics=[20, 1, 6, 3, 6])
    selection = result.model.manifest.selection
    assert [candidate.num_topics for candidate in selection.candidates] == [1, 3, 6, 20]
    assert selection.chosen == max(selection.candidates, key=lambda candidate: candidate.merit).num_topics == 6
    direct = trained(documents, **result.model.manifest.config.model_dump())
    assert list(direct.files([]))[1:] == list(result.files([]))[1:]


@unsupervised
def test_the_choice_does_not_depend_on_the_thread_count(algorithm):
    one, other = (trained(TEXTS, threads=n, algorithm=algorithm, num_topics="auto").model.manifest for n in (1, 3))
    assert one == other


def test_one_lucky_rung_does_not_outweigh_a_good_stretch():
    """The merits are those of LDA on 18,530 Reuters stories, where the highest is at 6."""
    rungs = [2, 3, 4, 6, 9, 14, 21, 30, 45, 66]
    merits = [0.627, 0.61, 0.703, 0.776, 0.715, 0.686, 0.747, 0.771, 0.74, 0.741]
    criterion = Criterion(
        "recorded", "It was.", lambda tried, _: np.interp([each.num_topics for each in tried], rungs, merits)
    )
    trial = Trial(criterion, lambda number: Candidate(num_topics=number), 18_530)
    assert choose(trial, None, range(2, 67), ALONE, unreported).chosen == 30
    assert choose(trial, rungs, range(2, 67), ALONE, unreported).chosen == 6
