"""What the xApp knows of a MEC host: its last update, and the tasks sent there since."""

import math
from typing import NamedTuple

from xapp.errors import MessageError
from xapp.proto import mec_pb2
from xapp.slicing.snapshots import MAX_CORES

MAX_ARRIVALS = 4096
SILENT_S = 0.12
"""Two heartbeats missed: the host gets no more tasks until it speaks again."""
_MAX_NAME = 200
_MAX_CYCLES = 1e15
_PROMISE_S = 0.1
"""A task that no host has accepted by then was lost on the way."""
_LOAD_MEMORY_S = 0.5


class _Promise(NamedTuple):
    made_at_s: float
    cores: int
    megacycles: float


class _Hold(NamedTuple):
    until_s: float
    cores: int
    megacycles: float


class Host:
    """One stream's host."""

    def __init__(self, hello: mec_pb2.Hello, now_s: float) -> None:
        _require(0 < len(hello.host) <= _MAX_NAME, "the first update needs hello with a host name")
        _require(len(hello.group) <= _MAX_NAME, f"the group's name is over {_MAX_NAME} characters")
        _require(1 <= hello.cores <= MAX_CORES, f"cores is not 1 to {MAX_CORES}")
        _require(1e-3 <= hello.core_ghz <= 1e3, "core_ghz is not 0.001 to 1000")
        _require(0 <= hello.forward_rtt_ms <= 1e6, "forward_rtt_ms is not 0 to 1e6")
        self.name, self.group = hello.host, hello.group
        self.cores, self.core_ghz = hello.cores, hello.core_ghz
        self.forward_rtt_ms = hello.forward_rtt_ms
        self._heard_at_s = now_s
        self._free_cores, self._backlog_megacycles = 0, 0.0
        self.short_ghz = 0.0
        """The work that short tasks have lately brought here."""
        self._promises: dict[int, _Promise] = {}
        """Tasks on their way here, which the host's figures do not count yet."""
        self._holds: list[_Hold] = []
        """Long tasks, whose cores no other task should wait for."""

    def hear(self, update: mec_pb2.HostUpdate, now_s: float) -> None:
        """Check an update and take its figures."""
        _require(update.free_cores <= self.cores, "free_cores is above the host's cores")
        _require(0 <= update.backlog_cycles < math.inf, "backlog_cycles is negative or not finite")
        _require(len(update.arrivals) <= MAX_ARRIVALS, f"more than {MAX_ARRIVALS} arrivals at once")
        for task in update.arrivals:
            _require(1 <= task.cycles <= _MAX_CYCLES, f"task {task.id}: cycles is not 1 to 1e15")
            _require(math.isfinite(task.age_ms), f"task {task.id}: age_ms is not finite")
        self.short_ghz *= math.exp((self._heard_at_s - now_s) / _LOAD_MEMORY_S)
        self._heard_at_s = now_s
        self._free_cores, self._backlog_megacycles = update.free_cores, update.backlog_cycles / 1e6
        self.settle(
            {k for k, each in self._promises.items() if now_s - each.made_at_s > _PROMISE_S}
        )
        self._holds = [hold for hold in self._holds if hold.until_s > now_s]

    def count_short(self, megacycles: float) -> None:
        """A short task has arrived here."""
        self.short_ghz += megacycles / 1e3 / _LOAD_MEMORY_S

    def promise(self, task: mec_pb2.Task, cores: int, now_s: float, hold_ms: float = 0.0) -> None:
        """Count a task that is sent here; a long one holds its cores until `hold_ms` from now."""
        self._promises[task.id] = _Promise(now_s, cores, task.cycles / 1e6)
        if hold_ms:
            self._holds.append(_Hold(now_s + hold_ms / 1e3, cores, task.cycles / 1e6))

    def settle(self, tasks: set[int]) -> None:
        """These tasks are no longer on their way."""
        for task in tasks.intersection(self._promises):
            del self._promises[task]

    def alive(self, now_s: float) -> bool:
        return now_s - self._heard_at_s < SILENT_S

    @property
    def free_cores(self) -> int:
        return max(self._free_cores - sum(each.cores for each in self._promises.values()), 0)

    @property
    def unheld_cores(self) -> int:
        """Those that no long task has or waits for."""
        return self.cores - sum(hold.cores for hold in self._holds)

    def opening(self, now_s: float) -> tuple[float, int]:
        """The wait in ms behind the short tasks here, and the cores that would then be free."""
        done = 1e3 * (now_s - self._heard_at_s) * (self.cores - self._free_cores) * self.core_ghz
        megacycles = max(self._backlog_megacycles - done, 0)
        megacycles += sum(each.megacycles for each in self._promises.values())
        cores = self.unheld_cores
        if cores < 1:
            return megacycles / (self.cores * self.core_ghz), self.cores
        for until_s, held, work in self._holds:
            megacycles -= min(1e3 * max(until_s - now_s, 0) * held * self.core_ghz, work)
        return max(megacycles, 0) / (cores * self.core_ghz), cores


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise MessageError(fault)
