"""The one way that inner loops are compiled."""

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
