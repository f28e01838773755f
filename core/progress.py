"""How long work reports to whoever asked for it."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with a stage and the fraction of the whole that is done. It cancels the work by raising."""


def unreported(stage: str, fraction: float) -> None:
    """For callers that do not watch."""
