"""A MEC host's gRPC stream to the xApp."""

import asyncio
import logging
import ssl
from collections.abc import Callable
from pathlib import Path

import grpc

from e2sim.nodes.mec import MecHost
from xapp.errors import InputError
from xapp.files import read_text
from xapp.proto import mec_pb2, mec_pb2_grpc

_RETRY_S = 0.2
_STALLED_S = 1.0
_OPTIONS = (
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 500),
)
_log = logging.getLogger(__name__)

_Call = grpc.aio.StreamStreamCall[mec_pb2.HostUpdate, mec_pb2.Allocations]


def tls(
    ca: Path | None, certificate: Path | None, key: Path | None
) -> grpc.ChannelCredentials | None:
    """Credentials from PEM files; with none, the streams are not encrypted."""
    if not (ca or certificate or key):
        return None
    if (certificate is None) != (key is None):
        raise InputError("a client certificate and its key go together; give both")
    pem = [read_text(path).encode() if path else None for path in (ca, key, certificate)]
    # gRPC takes any bytes, and would only fail to connect for ever.
    trial = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if ca:
            trial.load_verify_locations(ca)
        if certificate:
            trial.load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        files = ", ".join(str(path) for path in (ca, certificate, key) if path)
        raise InputError(
            f"{files}: give PEM certificates, and a matching key with no password"
        ) from None
    return grpc.ssl_channel_credentials(*pem)


class MecClient:
    """Keeps one host attached for as long as it lives, and reconnects when the stream breaks.

    `catch_up` brings the simulation to the present, so that a decision counts from its arrival.
    """

    def __init__(self, host: MecHost, catch_up: Callable[[], None]) -> None:
        self._host, self._catch_up = host, catch_up
        self._news = asyncio.Event()

    def poll(self) -> None:
        """Send an update if there is cause."""
        if self._host.has_news or not self._host.alive:
            self._news.set()

    async def run(self, address: str, credentials: grpc.ChannelCredentials | None) -> None:
        """Until cancelled."""
        async with (
            grpc.aio.secure_channel(address, credentials, _OPTIONS)
            if credentials
            else grpc.aio.insecure_channel(address, _OPTIONS)
        ) as channel:
            stub = mec_pb2_grpc.PlacementStub(channel)
            while True:
                await channel.channel_ready()
                if self._host.alive:
                    await self._stream(stub.Attach())
                await asyncio.sleep(_RETRY_S)

    async def _stream(self, call: _Call) -> None:
        sides = [asyncio.create_task(self._write(call)), asyncio.create_task(self._read(call))]
        try:
            await asyncio.wait(sides, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._host.detach()
            call.cancel()
            for side in sides:
                side.cancel()
            for end in await asyncio.gather(*sides, return_exceptions=True):
                if isinstance(end, Exception):
                    _log.info("%s lost its stream: %r", self._host.name, end)

    async def _write(self, call: _Call) -> None:
        await call.write(self._host.attach())
        while self._host.attached:
            if update := self._host.update():
                async with asyncio.timeout(_STALLED_S):
                    await call.write(update)
            else:
                self._news.clear()
                await self._news.wait()

    async def _read(self, call: _Call) -> None:
        async for allocations in call:
            self._catch_up()
            self._host.allocate(allocations)
