"""Keeps a simulation in step with the wall clock, and connected to the platform."""

import asyncio
import logging
import math
import time
from collections.abc import Collection, Mapping
from typing import Any

import grpc

from e2sim.live.mec_client import MecClient
from e2sim.live.timing import LoopTimer, TimedNode
from e2sim.nodes.faults import FaultyNode
from e2sim.platform import Platform
from e2sim.results.histogram import Histogram
from e2sim.scenarios import Target
from e2sim.simulation import Simulation
from e2sim.world.arrays import TICK_US
from xapp.errors import InputError

_MOST_LAG_US = 1_000_000
_MEC_STEP_US = 1_000
_log = logging.getLogger(__name__)


class Runner:
    """Runs one tick at a time, and lets the event loop read its sockets in between."""

    def __init__(
        self,
        simulation: Simulation,
        platform: Platform,
        credentials: grpc.ChannelCredentials | None = None,
    ) -> None:
        self.simulation, self.platform = simulation, platform
        self.connected: set[str] = set()
        self._credentials = credentials
        self._timer = LoopTimer()
        self._lag_ms = Histogram()
        self._clients = [MecClient(host, self._catch_up) for host in simulation.hosts.values()]
        self._streams: list[asyncio.Task[None]] = []
        self._tasks = asyncio.TaskGroup()
        # The first tick compiles the kernels, which must not happen on the clock.
        simulation.advance_to(TICK_US)

    async def run(self, absent: Collection[str] = (), mec_address: str | None = None) -> None:
        """Until cancelled. The nodes in `absent` wait for `connect`."""
        self.simulation.skip_to(_now_us())
        for name in self.simulation.nodes:
            if name not in absent:
                self.connect(name)
        async with self._tasks:
            if mec_address:
                self.attach_hosts(mec_address)
            while True:
                await asyncio.sleep(self._step())

    def node(self, name: str) -> FaultyNode:
        nodes = self.simulation.nodes
        if name not in nodes:
            raise InputError(f"there is no node {name!r}; the first is {next(iter(nodes))}")
        return nodes[name]

    def connect(self, name: str) -> None:
        self.platform.connect(TimedNode(self.node(name), self._timer))
        self.connected.add(name)

    def disconnect(self, name: str) -> None:
        """End a node's association. It goes on serving its UEs, and its controls run their time."""
        self.platform.disconnect(self.node(name).name)
        self.connected.discard(name)

    def restart(self, name: str, down_s: float) -> None:
        """Return a node to its defaults, and set it up again after `down_s`."""
        self.disconnect(name)
        self.node(name).node.restore_defaults()
        asyncio.get_running_loop().call_later(down_s, self.connect, name)

    def attach_hosts(self, address: str | None) -> None:
        """Point the MEC hosts at an xApp, or at none."""
        for stream in self._streams:
            stream.cancel()
        self._streams = [
            self._tasks.create_task(client.run(address, self._credentials))
            for client in self._clients
            if address
        ]

    def measure(self, targets: Mapping[str, Target] | None) -> None:
        self.simulation.measure(targets)
        self._timer.reset()
        self._lag_ms = Histogram()

    def results(self) -> dict[str, Any]:
        """The simulation's, with the xApp's loop time and the simulator's own lateness."""
        return (
            self.simulation.results()
            | {"first_control_at_s": self._timer.first_control_s}
            | {
                name: {"p50": values.percentile(50), "p99": values.percentile(99)}
                for name, values in (("loop_ms", self._timer.loop_ms), ("lag_ms", self._lag_ms))
            }
        )

    def _step(self) -> float:
        """Advance by at most one tick, and return how long to sleep."""
        simulation, now_us = self.simulation, _now_us()
        if now_us - simulation.now_us > _MOST_LAG_US:
            _log.warning("%.1f s behind the clock; skipping", (now_us - simulation.now_us) / 1e6)
            simulation.skip_to(now_us)
        edge_us = simulation.now_us // TICK_US * TICK_US + TICK_US
        sent = simulation.advance_to(min(now_us, edge_us))
        delivered = [self.platform.send(name, message) for name, message in sent]
        if any(delivered) and not any(node.owes_report() for node in simulation.nodes.values()):
            self._timer.period_reported()
        for client in self._clients:
            client.poll()
        if now_us >= edge_us:
            self._lag_ms.add((now_us - edge_us) / 1e3)
            return 0
        wait_us = min(edge_us - _now_us(), _MEC_STEP_US if self._streams else TICK_US)
        # The event loop's timers count whole milliseconds; less would make it spin.
        return math.ceil(wait_us / 1e3) / 1e3

    def _catch_up(self) -> None:
        # Short of the tick's end, where reports fall due that only `_step` sends.
        self.simulation.advance_to(min(_now_us(), self.simulation.world.now_us - 1))


def _now_us() -> int:
    return time.time_ns() // 1000
