"""The one way functions are compiled.

numba's cache notices edits only to the file that holds a function, so one that calls into other
files names them with `jit_calling`. Every array layout compiles anew: pass `plain` arrays.
"""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numpy.typing import ArrayLike, DTypeLike, NDArray

# Without "nnan" and "ninf", which would break comparisons with infinity.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


class _OptionalCache(FunctionCache):
    """A cache whose failure to write, as on a full disk, costs only the next process's time."""

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError:
            with suppress(OSError):
                self.flush()  # the index, written first, may name code of an older source


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    options.update(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # nowhere to write a cache, as in a read-only install
        compiled._cache = _OptionalCache(function)
    return cast(Function, compiled)


def jit[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, with exact floating-point rules."""
    return _compile(function)


def jit_vectorised[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, letting sums be reordered so that loops use SIMD."""
    return _compile(function, fastmath=_FAST_MATH)


def jit_inner[Function: Callable[..., Any]](function: Function) -> Function:
    """`jit_vectorised` for a function that only compiled code calls, which compiles sooner."""
    return _compile(function, fastmath=_FAST_MATH, no_cpython_wrapper=True, forceinline=True)


def jit_calling[Function: Callable[..., Any]](
    *helpers: Callable[..., Any],
) -> Callable[[Function], Function]:
    """`jit` for a function that calls these helpers of other files; an edit there recompiles it."""
    stamp = 0
    for helper in helpers:
        original = getattr(helper, "py_func", helper)
        stamp = zlib.crc32(original.__qualname__.encode(), stamp)  # holds the helper's own stamp
        stamp = zlib.crc32(Path(inspect.getfile(original)).read_bytes(), stamp)

    def decorate(function: Function) -> Function:
        function.__qualname__ += f"_{stamp:x}"  # the cache's file is named after it
        return _compile(function)

    return decorate


def plain(array: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return a C-ordered, writable, native array, copying only if needed."""
    if type(array) is np.ndarray and array.flags.carray and array.dtype == dtype:
        return array  # NumPy's own check is slow beside a small call
    return np.require(np.asarray(array), dtype, ["C", "W", "A"])
