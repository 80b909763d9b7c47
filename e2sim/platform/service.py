"""What the stand-ins share: a life cycle, REST serving in go-swagger's manner, and RMR."""

import asyncio
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Coroutine, Iterable
from dataclasses import replace
from typing import Any, TypeVar

import aiohttp
from aiohttp import web
from pydantic import BaseModel, ConfigDict, ValidationError

from xapp.errors import InputError
from xapp.ric.rmr import RmrSettings, Transport
from xapp.ric.rmr.builtin import BuiltinTransport
from xapp.ric.rmr.routes import join_endpoint
from xapp.ric.rmr.transport import OnMessage

_CLIENT_TIMEOUT = aiohttp.ClientTimeout(total=5)


class Service:
    """Can be stopped and started again on the same ports. Its tasks end when it stops."""

    def __init__(self) -> None:
        self.running = False
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        """Come up, with what the real service would have kept."""
        self.running = True

    async def stop(self) -> None:
        """Go down at once, as a killed process does."""
        self.running = False
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` in the background."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


class RestService(Service, ABC):
    """A service with a REST API; port 0 takes a free one and keeps it."""

    def __init__(self, bind_address: str, port: int) -> None:
        super().__init__()
        self.port = port
        self._bind_address = bind_address

    @abstractmethod
    def routes(self) -> Iterable[web.RouteDef]:
        """Return the API."""

    async def start(self) -> None:
        app = web.Application()
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, self._bind_address, self.port).start()
        except OSError as error:
            await self._runner.cleanup()
            reason = os.strerror(error.errno) if error.errno else error
            where = join_endpoint(self._bind_address, self.port)
            raise InputError(f"cannot listen on {where}: {reason}; use another address") from None
        self.port = self._runner.addresses[0][1]
        await super().start()

    async def stop(self) -> None:
        await self._runner.cleanup()
        await super().stop()


class RmrSide:
    """A service's RMR transport, which comes back on the same ports with no routes."""

    def __init__(self, settings: RmrSettings) -> None:
        self.settings = settings
        self._is_open = False
        self.transport: Transport = BuiltinTransport(settings)

    @property
    def endpoint(self) -> str:
        """The data port, as route tables name it."""
        return join_endpoint(self.settings.source_host, self.settings.data_port)

    def local_route_endpoint(self) -> str | None:
        """Where this process reaches the route port, which no Service exposes; None if closed."""
        address, port = self.settings.bind_address, self.settings.route_port
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        return join_endpoint(host, port) if port and self._is_open else None

    async def open(self, on_message: OnMessage) -> None:
        """Start a fresh transport."""
        self.transport = transport = BuiltinTransport(self.settings)
        await transport.start(on_message)
        self.settings = replace(
            self.settings, data_port=transport.data_port, route_port=transport.route_port
        )
        self._is_open = True

    async def close(self) -> None:
        """Close the transport."""
        self._is_open = False
        await self.transport.close()


class Body(BaseModel):
    """A request as Go reads it: exact types, and unknown keys ignored."""

    model_config = ConfigDict(strict=True, frozen=True)


AnyBody = TypeVar("AnyBody", bound=Body)


async def read_json(request: web.Request) -> Any:
    """Return the request's body, which must be declared as JSON."""
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="only application/json is allowed")
    try:
        return json.loads(await request.read(), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise web.HTTPBadRequest(text=f"parsing the body failed: {error}") from None


async def read_body(request: web.Request, model: type[AnyBody]) -> AnyBody:
    """Return the checked body. A wrong type is a 400, and a broken constraint a 422."""
    try:
        return model.model_validate(await read_json(request))
    except ValidationError as error:
        first = error.errors()[0]
        text = f"{'.'.join(map(str, first['loc']))} in body: {first['msg']}"
        if first["type"].endswith("_type"):
            raise web.HTTPBadRequest(text=text) from None
        raise web.HTTPUnprocessableEntity(text=text) from None


async def call_xapp(method: str, url: str, body: Any = None) -> bytes | None:
    """Return an xApp's answer if its status is exactly 200, which alone the platform accepts."""
    try:
        async with (
            aiohttp.ClientSession(timeout=_CLIENT_TIMEOUT) as session,
            session.request(method, url, json=body, allow_redirects=False) as response,
        ):
            return await response.read() if response.status == 200 else None
    except (aiohttp.ClientError, TimeoutError, ValueError):
        return None


async def healthy(_: web.Request) -> web.Response:
    """Answer a health check."""
    return web.Response()


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")
