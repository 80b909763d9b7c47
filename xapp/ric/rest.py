"""JSON over HTTP to one service of the platform."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import aiohttp
from pydantic import TypeAdapter, ValidationError
from yarl import URL

from xapp.errors import PlatformError

_TIMEOUT = aiohttp.ClientTimeout(total=5, sock_connect=2)
_adapter = functools.cache(TypeAdapter)


@contextmanager
def tolerating(status: HTTPStatus) -> Iterator[None]:
    """Leave the block quietly if a call in it is refused with `status`."""
    try:
        yield
    except PlatformError as error:
        if error.status != status:
            raise


class Rest:
    def __init__(self, session: aiohttp.ClientSession, service: str, base_url: str) -> None:
        self._session = session
        self._base_url = base_url.rstrip("/")
        self.peer = f"the {service} at {self._base_url}"

    async def call(self, method: str, path: str, body: Any = None) -> bytes:
        """Return the body of a successful answer. `path` is already percent-encoded."""
        try:
            url = URL(self._base_url + path, encoded=True)
            async with self._session.request(
                method, url, json=body, timeout=_TIMEOUT, allow_redirects=False
            ) as response:
                answer = await response.read()
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            reason = str(error) or "no answer in time"
            raise PlatformError(f"cannot reach {self.peer}: {reason}") from None
        if response.status >= 300:
            detail = answer[:300].decode(errors="replace").strip() or response.reason
            message = f"{self.peer} answered {method} {path} with {response.status}: {detail}"
            raise PlatformError(message, response.status)
        return answer

    async def fetch(self, shape: Any, method: str, path: str, body: Any = None) -> Any:
        """Like `call`, with the answer checked against the type `shape`."""
        answer = await self.call(method, path, body)
        try:
            return _adapter(shape).validate_json(answer)
        except ValidationError as error:
            fault = error.errors()[0]
            message = f"{self.peer} answered {path} oddly: {fault['loc']}: {fault['msg']}"
            raise PlatformError(message) from None
