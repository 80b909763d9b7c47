"""Libraries that only some commands need."""

from collections.abc import Iterator
from contextlib import contextmanager

from xapp.errors import XappError


@contextmanager
def training_extra() -> Iterator[None]:
    """Turn a failed import of a training or plotting library into advice."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise XappError(
            f"this command needs {error.name}: install the `train` extra, "
            "with `pip install '.[train]'` in the source folder"
        ) from None
