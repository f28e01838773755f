"""What a stored array must look like."""

from dataclasses import dataclass
from typing import Literal

type Axis = Literal["topics", "words", "documents", "dimensions", "vector"]
type Sizes = dict[Axis, int]

LARGEST = 1e12
"""No value that a caller gives is larger, so that sums of squares stay within float32."""


@dataclass(frozen=True)
class Shape:
    """A file named .npz is a SciPy CSR matrix, and one named .npy is a dense array."""

    axes: tuple[Axis, ...]
    least: float = -1e30
    most: float = 1e30


TOPIC_WORD_COUNTS = Shape(("topics", "words"), 0, 2**31)
DOC_TOPIC_COUNTS = Shape(("documents", "topics"), 0, 2**31)
