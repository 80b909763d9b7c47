"""How inner loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with numba, cached on disk and without the GIL, keeping the signature for mypy.

    The cache watches only the function's own file: after editing a kernel that another
    file calls, run `make clean`.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


# Numba counts references to every array of a tuple at every call, atomically. For kernels that
# allocate nothing, turning that off makes them several times quicker to run and to compile.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def entry(function: Function) -> Function:
    """A `kernel` that allocates nothing."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """A kernel that only other kernels may call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """An inner kernel that is short enough to copy into its callers."""
    compile_ = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
    return cast(Function, compile_(function))
