"""Compilation for kernels that allocate nothing and pass a tuple of arrays among themselves.

Numba counts references to every array of such a tuple at every call, atomically. Turning that
off, and leaving out the Python entry of kernels that only kernels call, makes the search several
times quicker to run and to compile.
"""

from typing import Any, cast

import numba

from xapp.jit import Function

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def entry(function: Function) -> Function:
    """A kernel that Python calls: cached on disk, and run without the GIL."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """A kernel that only other kernels may call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """An inner kernel that is short enough to copy into its callers."""
    compile_ = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
    return cast(Function, compile_(function))
