"""Choosing the number of topics from quick fits.

`auto` tries a ladder of numbers, each about half as large again as the last, and then closes in on the peak of its best
stretch. On real text merit is a noisy plateau, so the single highest rung may lie anywhere along it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
from pydantic import Field

from core.compute.arrays import Bools, Floats
from core.compute.parallel import Threads
from core.options import Name, Options
from core.progress import Tick

_RUNG = 1.5
_DOCUMENTS_PER_TOPIC, _USUAL_MOST, _MOST = 3, 48, 200
_FINEST = 0.02
"""Numbers that differ by less than this share are not told apart, once they differ by more than one."""
_MOST_ROUNDS = 8


class Candidate(Options):
    num_topics: int
    merit: float | None = Field(None, description="The criterion's value. Higher is better.")
    wcss: float | None = None
    silhouette: float | None = None
    bic: float | None = None
    heldout_perplexity: float | None = None
    npmi: float | None = None
    diversity: float | None = None
    stability: float | None = None
    gap: float | None = Field(None, description="The log of the last singular value over the next.")


class Selection(Options):
    chosen: int
    criterion: Name
    reason: Name
    num_documents: int | None = Field(None, description="How many the candidates were fitted to.")
    candidates: list[Candidate]


@dataclass(frozen=True)
class Criterion:
    name: str
    reason: str
    merits: Callable[[Sequence[Candidate], Candidate], Floats]
    """Of candidates in ascending order, given the scores of a single topic to measure gains from."""


@dataclass(frozen=True)
class Trial:
    criterion: Criterion
    run: Callable[[int], Candidate]
    """It works on the calling thread alone."""
    num_documents: int
    is_free: bool = False
    """Whether every number can be tried, at no cost."""


def most_worth_trying(num_documents: int) -> int:
    """Given how many distinct documents there are."""
    most = min(num_documents // _DOCUMENTS_PER_TOPIC, max(_USUAL_MOST, int(num_documents**0.5 / 2)), _MOST)
    return min(num_documents, max(2, most))


def sample_of(rows: Bools, size: int, seed: int) -> Bools:
    sampled = np.zeros_like(rows)
    sampled[np.random.default_rng(seed).permutation(np.flatnonzero(rows))[:size]] = True
    return sampled


def choose(trial: Trial, listed: Sequence[int] | None, span: range, threads: Threads, tick: Tick) -> Selection:
    """Among the `listed` numbers or, with none, any in `span`."""
    criterion = trial.criterion
    rungs = np.geomspace(span[0], span[-1], 1 + max(1, round(np.log(span[-1] / span[0]) / np.log(_RUNG))))
    wanted = sorted(set(listed or (span if trial.is_free else np.rint(rungs).astype(int).tolist())))
    offered = set(wanted)
    tried: dict[int, Candidate] = {}
    planned = len(wanted) + (0 if listed else 4)
    chosen: int | None = None
    for _ in range(_MOST_ROUNDS):
        for wave in batched(sorted({1, *wanted} - set(tried)), threads.count, strict=False):
            tick(min(1, len(tried) / (planned + 1)))
            tried |= zip(wave, threads.map(trial.run, wave), strict=True)
        offered |= set(wanted)
        numbers = sorted(offered)
        merits = criterion.merits([tried[number] for number in numbers], tried[1])
        if listed or trial.is_free:
            best = int(merits.argmax())
        else:
            best = _climb(merits, _best_stretch(merits) if chosen is None else numbers.index(chosen))
        chosen = numbers[best]
        neighbours = numbers[max(0, best - 1) : best + 2]
        wanted = [(chosen + other) // 2 for other in neighbours if abs(other - chosen) > max(1, 2 * _FINEST * chosen)]
        if listed or not wanted:
            break
    reason = criterion.reason
    if numbers[best] == numbers[-1] > numbers[0]:
        reason += " The largest number tried won, so a larger one might do better: give `num_topics` a list to see."
    candidates = [
        tried[number].model_copy(update={"merit": merit})
        for number, merit in zip(numbers, merits.tolist(), strict=True)
    ]
    return Selection(
        chosen=numbers[best],
        criterion=criterion.name,
        reason=reason,
        num_documents=trial.num_documents,
        candidates=candidates,
    )


def _best_stretch(merits: Floats) -> int:
    return int(np.convolve(np.pad(merits, 1, "edge"), [1, 2, 1], "valid").argmax())


def _climb(merits: Floats, start: int) -> int:
    """To the nearest peak."""
    first = max(0, start - 1)
    best = first + int(merits[first : start + 2].argmax())
    return start if best == start else _climb(merits, best)


def column(candidates: Sequence[Candidate], name: str) -> Floats:
    """With 0 for a score that could not be computed."""
    return np.array([getattr(candidate, name) or 0 for candidate in candidates], np.float64)


def of_best(values: Floats) -> Floats:
    """As shares of the best, or zeros if none is above zero."""
    return values / values.max() if values.max() > 0 else np.zeros(len(values))
