"""Files that a command writes at the end of long work."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from xapp.errors import InputError


def writable(path: Path) -> Callable[[bytes], None]:
    """Check now that `path` can be written, making its folder, and return what writes it later."""
    with _explained(path):
        if path.is_dir():
            raise InputError(f"{path}: is a folder; name a file")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()

    def write(data: bytes) -> None:
        with _explained(path):
            path.write_bytes(data)

    return write


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
