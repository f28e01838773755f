"""How kernels are compiled: without the GIL, and cached on disk.

Numba's cache notices an edit only in a kernel's own file, though the helpers and constants of other files are
compiled into it. And after an edit it lists the new code before it has replaced the old. So each version of a module
has a folder of its own, named after all that goes into its kernels, and helpers that several files share live in
`simd.py` and `draws.py`.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from filelock import FileLock
from numba.core.compiler_lock import global_compiler_lock

_SHARED_SOURCE = b"".join((Path(__file__).parent / name).read_bytes() for name in ("jit.py", "simd.py", "draws.py"))
_CACHE_HOME = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("topicdesk"))
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls."""
    numba.config.CACHE_DIR = str(_CACHE_HOME / "kernels" / _version_of(function))
    with suppress(RuntimeError):
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
        if (folder := Path(compiled.stats.cache_path)).is_relative_to(_CACHE_HOME):
            # Two processes that compile it at once, for other types, could both save under one name. Numba's own lock
            # comes first, or two threads could each wait for the other's.
            compiled.compile = global_compiler_lock(FileLock(folder / f"{function.__name__}.lock")(compiled.compile))
            return cast(Function, compiled)
    # Our folder is not writable, and those that Numba would fall back on have no versions.
    return cast(Function, numba.njit(**_OPTIONS)(function))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper into each kernel that calls it."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def _version_of(function: Callable[..., Any]) -> str:
    named = function.__globals__.items()
    constants = {name: value for name, value in named if name.isupper() and isinstance(value, int | float | str)}
    own_source = Path(function.__code__.co_filename).read_bytes()
    return hashlib.sha256(f"{numba.__version__} {constants}".encode() + own_source + _SHARED_SOURCE).hexdigest()[:16]
