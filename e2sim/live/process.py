"""Start the platform, the runner and the API, and stop them all on a signal."""

import asyncio
import contextlib
import gc
import json
import signal
from collections.abc import Collection
from dataclasses import dataclass

import grpc
from aiohttp import web

from e2sim.live.api import application
from e2sim.live.runner import Runner
from e2sim.platform import Platform, PlatformSettings
from e2sim.simulation import Simulation
from xapp.errors import InputError
from xapp.ric.rmr.routes import join_endpoint
from xapp.ric.rmr.settings import default_source_host


@dataclass(frozen=True)
class Options:
    platform: PlatformSettings
    api_port: int = 0
    absent: Collection[str] = ()
    mec_address: str | None = None
    mec_credentials: grpc.ChannelCredentials | None = None


async def serve(simulation: Simulation, options: Options) -> None:
    """Print one line of JSON with the addresses once all listen, and run until told to stop."""
    platform = Platform(options.platform)
    runner = Runner(simulation, platform, options.mec_credentials)
    for name in options.absent:
        runner.node(name)
    # A full collection over the compiler's objects would stall the loop for a tenth of a second.
    gc.freeze()
    bind = options.platform.bind_address
    api = web.AppRunner(application(runner), access_log=None, shutdown_timeout=0.2)
    async with contextlib.AsyncExitStack() as stack:
        await platform.start()
        stack.push_async_callback(platform.close)
        running = asyncio.create_task(runner.run(options.absent, options.mec_address))
        stack.callback(running.cancel)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)

        await api.setup()
        stack.push_async_callback(api.cleanup)
        try:
            await web.TCPSite(api, bind, options.api_port).start()
        except OSError as error:
            where = join_endpoint(bind, options.api_port)
            raise InputError(f"the API cannot listen on {where}: {error.strerror}") from None
        host = options.platform.advertised_host or default_source_host(bind)
        url = f"http://{join_endpoint(host, api.addresses[0][1])}"
        print(json.dumps({"api": url, "environment": platform.addresses()}), flush=True)
        with contextlib.suppress(asyncio.CancelledError):
            await running
