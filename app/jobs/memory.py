"""Giving freed memory back. glibc keeps much of it after a large corpus, in holes that larger arrays cannot use."""

import ctypes
import platform

from core.progress import Progress


def release_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def releasing_between_stages(progress: Progress) -> Progress:
    seen: set[str] = set()

    def report(stage: str, done: float) -> None:
        if stage not in seen:
            seen.add(stage)
            release_freed_memory()
        progress(stage, done)

    return report
