"""How well predicted labels match true ones."""

from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from core.options import Name, Options


class LabelScores(Options):
    label: Name
    precision: float | None = Field(description="Null if the label was never predicted.")
    recall: float | None = Field(description="Null if no document has the label.")
    f1: float | None
    support: int = Field(description="The documents that have the label.")


def label_scores(
    known: Sequence[str], truth: Sequence[str | None], predicted: Sequence[int]
) -> tuple[float | None, list[LabelScores]]:
    """Accuracy over labelled documents, and each label's scores. A prediction of -1, for none, is a wrong one."""
    pairs = [
        (label, known[at] if at >= 0 else None) for label, at in zip(truth, predicted, strict=True) if label is not None
    ]
    wanted, given = Counter(label for label, _ in pairs), Counter(guess for _, guess in pairs)
    right = Counter(label for label, guess in pairs if label == guess)

    def share(part: int, whole: int) -> float | None:
        return part / whole if whole else None

    return share(right.total(), len(pairs)), [
        LabelScores(
            label=label,
            precision=share(right[label], given[label]),
            recall=share(right[label], wanted[label]),
            f1=share(2 * right[label], given[label] + wanted[label]),
            support=wanted[label],
        )
        for label in dict.fromkeys([*known, *sorted(wanted)])
    ]
