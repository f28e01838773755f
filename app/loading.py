"""What each of our processes does before and after its slow imports."""

import gc
import os

from threadpoolctl import threadpool_limits


def begin_loading() -> None:
    gc.disable()  # Nearly all that is made while loading is there to stay.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its threads would spin through the start.


def finish_loading() -> None:
    threadpool_limits(1)  # Threaded BLAS sums in an order that depends on its thread count.
    gc.freeze()  # Numba leaves many objects that every full collection would walk.
    gc.enable()
