"""How kernels are compiled: without the GIL, and cached on disk.

Numba's cache notices an edit only in a kernel's own file, though the helpers and constants of other files are
compiled into it. And after an edit it lists the new code before it has replaced the old. So each version of a module
has a folder of its own, named after all that goes into its kernels, and helpers that several files share live in
`simd.py` and `draws.py`.
"""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from filelock import FileLock

Function = TypeVar("Function", bound=Callable[..., Any])

_SHARED_SOURCE = b"".join((Path(__file__).parent / name).read_bytes() for name in ("jit.py", "simd.py", "draws.py"))
_CACHE_HOME = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("topicdesk"))
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    numba.config.CACHE_DIR = str(_CACHE_HOME / "kernels" / _version_of(function))
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, numba.njit(**_OPTIONS)(function))
    # Two processes that compile it at once, for other types, can both save under one name. With this, one also reuses
    # the other's work.
    compiled.compile = FileLock(Path(compiled.stats.cache_path, f"{function.__name__}.lock"))(compiled.compile)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a helper into each kernel that calls it."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def _version_of(function: Callable[..., Any]) -> str:
    named = function.__globals__.items()
    constants = {name: value for name, value in named if name.isupper() and isinstance(value, int | float | str)}
    own_source = Path(function.__code__.co_filename).read_bytes()
    return hashlib.sha256(f"{numba.__version__} {constants}".encode() + own_source + _SHARED_SOURCE).hexdigest()[:16]
