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
_DEMAND_MEMORY_S = 0.25
_PROMISE_S = 0.1


class Promise(NamedTuple):
    """A task on its way to a host, which has not yet counted it."""

    made_at_s: float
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
        self.promises: dict[int, Promise] = {}
        self._heard_at_s = now_s
        self._free_cores, self._backlog_megacycles = 0, 0.0
        # Sums over recent arrivals, which fade.
        self._arrivals = self._least_cores = self._megacycles = 0.0

    def hear(self, update: mec_pb2.HostUpdate, now_s: float) -> None:
        """Check an update and take its figures."""
        _require(update.free_cores <= self.cores, "free_cores is above the host's cores")
        _require(0 <= update.backlog_cycles < math.inf, "backlog_cycles is negative or not finite")
        _require(len(update.arrivals) <= MAX_ARRIVALS, f"more than {MAX_ARRIVALS} arrivals at once")
        for task in update.arrivals:
            _require(1 <= task.cycles <= _MAX_CYCLES, f"task {task.id}: cycles is not 1 to 1e15")
            _require(math.isfinite(task.age_ms), f"task {task.id}: age_ms is not finite")
        fade = math.exp((self._heard_at_s - now_s) / _DEMAND_MEMORY_S)
        self._arrivals *= fade
        self._least_cores *= fade
        self._megacycles *= fade
        self._heard_at_s = now_s
        self._free_cores, self._backlog_megacycles = update.free_cores, update.backlog_cycles / 1e6
        for task_id in [k for k, p in self.promises.items() if now_s - p.made_at_s > _PROMISE_S]:
            del self.promises[task_id]

    def count_arrival(self, megacycles: float, allowed_ms: float) -> None:
        """Learn what the tasks that arrive here need."""
        self._arrivals += 1
        self._megacycles += megacycles
        self._least_cores += min(megacycles / self.core_ghz / max(allowed_ms, 1e-3), self.cores)

    def alive(self, now_s: float) -> bool:
        return now_s - self._heard_at_s < SILENT_S

    @property
    def free_cores(self) -> int:
        return max(self._free_cores - sum(each.cores for each in self.promises.values()), 0)

    @property
    def reserve_cores(self) -> int:
        """What the tasks that arrive here while one task runs will need; half the host at most."""
        if self._arrivals < 1:
            return 0
        run_s = self._megacycles / self._arrivals / (self.cores * self.core_ghz) / 1e3
        coming = math.ceil(self._arrivals / _DEMAND_MEMORY_S * run_s)
        return min(coming * math.ceil(self._least_cores / self._arrivals), self.cores // 2)

    def wait_ms(self, now_s: float) -> float:
        """Until the host would have finished all that it has, working on all its cores."""
        ghz = self.cores * self.core_ghz
        reported_ms = self._backlog_megacycles / ghz - 1e3 * (now_s - self._heard_at_s)
        return max(reported_ms, 0) + sum(each.megacycles for each in self.promises.values()) / ghz


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise MessageError(fault)
