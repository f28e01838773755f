"""How kernels are compiled: without the GIL, and cached on disk.

Numba notices an edit only in the file of the cached function itself. So code that kernels in several
files share lives in `simd.py` and `draws.py`, and the cache folder is named after their contents.
"""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_shared_source = b"".join((Path(__file__).parent / name).read_bytes() for name in ("jit.py", "simd.py", "draws.py"))
_cache_home = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("topicdesk"))
numba.config.CACHE_DIR = str(_cache_home / f"kernels-{hashlib.sha256(_shared_source).hexdigest()[:12]}")
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a helper into each kernel that calls it."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))
