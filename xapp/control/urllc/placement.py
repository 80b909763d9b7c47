"""Host updates in, allocations out: each task is placed as it arrives.

The MEC agent places tasks on the free cores, less a reserve for the arrivals to come. A task
that cannot be on time that way may use the reserve. One that still cannot waits for the host
that would finish it first.
"""

import enum
import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from xapp.control.policy.rule import Scope
from xapp.control.policy.targets import Targets
from xapp.control.urllc import budget
from xapp.control.urllc.hosts import Host, Promise
from xapp.control.urllc.settings import UrllcSettings
from xapp.models import QFunction
from xapp.proto import mec_pb2
from xapp.slicing import compute
from xapp.slicing.problems import NOBODY, ComputeProblem

_SEARCH_MS_PER_TASK = 0.005
_DECISION_MS = 1.0
"""Allowed for an update's way here and the answer's way back, which the xApp cannot see."""


class Way(enum.StrEnum):
    """How a task is to run."""

    LOCAL = "local"
    FORWARDED = "forwarded"
    QUEUED = "queued"
    """No host has the cores for it now."""


class Decision(NamedTuple):
    task: mec_pb2.Task
    host: Host
    cores: int
    way: Way
    delay_ms: float
    """Expected, from now until its result is back at its origin."""
    allowed_ms: float


class _Request(NamedTuple):
    task: mec_pb2.Task
    megacycles: float
    allowed_ms: float


class Placer:
    """All sharing groups. Not safe for several threads at once."""

    def __init__(
        self, settings: UrllcSettings, q: QFunction, exempt_cells: Collection[int] = ()
    ) -> None:
        self._settings, self._q, self._exempt_cells = settings, q, frozenset(exempt_cells)
        self._groups: dict[str, dict[str, Host]] = {}

    @property
    def hosts(self) -> list[Host]:
        return [host for group in self._groups.values() for host in group.values()]

    def attach(self, hello: mec_pb2.Hello, now_s: float) -> Host:
        """A host that connects again replaces its earlier self."""
        host = Host(hello, now_s)
        self._groups.setdefault(host.group, {})[host.name] = host
        return host

    def detach(self, host: Host) -> None:
        """Its stream has ended."""
        group = self._groups.get(host.group, {})
        if group.get(host.name) is host:
            del group[host.name]
            if not group:
                del self._groups[host.group]

    def decide(
        self, origin: Host, update: mec_pb2.HostUpdate, targets: Targets, now_s: float
    ) -> list[Decision]:
        """Place the arrivals that have an end-to-end threshold. Raises `MessageError`."""
        origin.hear(update, now_s)
        others = [h for h in self._groups.get(origin.group, {}).values() if h.name != origin.name]
        accepted = set(update.accepted)
        for host in (origin, *others):
            for task_id in accepted & host.promises.keys():
                del host.promises[task_id]

        waiting = []
        for task in update.arrivals:
            limits = targets.of(Scope(task.device, task.cell, task.slice, task.five_qi))
            allowed_ms = budget.compute_ms(self._settings, limits, task.age_ms + _DECISION_MS)
            # A task already accepted was run by its host, which had waited long enough.
            ours = task.cell not in self._exempt_cells and task.id not in accepted
            if ours and math.isfinite(allowed_ms):
                waiting.append(_Request(task, task.cycles / 1e6, allowed_ms))
                origin.count_arrival(task.cycles / 1e6, allowed_ms)

        hosts = [origin, *(host for host in others if host.alive(now_s))]
        decisions: list[Decision] = []
        for keep_reserve in (True, False):
            if waiting:
                waiting = self._start_now(waiting, hosts, keep_reserve, now_s, decisions)
        for request in sorted(waiting, key=lambda each: each.allowed_ms):
            decisions.append(_promise(_queue(request, hosts, now_s), now_s))
        return decisions

    def _start_now(
        self,
        requests: list[_Request],
        hosts: list[Host],
        keep_reserve: bool,
        now_s: float,
        decisions: list[Decision],
    ) -> list[_Request]:
        """Add to `decisions` the tasks that free cores can finish in time; return the others."""
        cores = [max(host.free_cores - keep_reserve * host.reserve_cores, 0) for host in hosts]
        if not any(cores):
            return requests
        problem = ComputeProblem(
            np.array([request.megacycles for request in requests]),
            np.array([max(request.allowed_ms, 1e-3) for request in requests]),
            np.zeros(len(requests), np.int64),
            np.array(cores),
            np.array([host.core_ghz for host in hosts]),
            hosts[0].forward_rtt_ms,
        )
        plan = compute.place(problem, self._q, _SEARCH_MS_PER_TASK * len(requests))
        columns = plan.server.tolist(), plan.cores.tolist(), problem.delay_ms(plan).tolist()
        left = []
        for request, server, held, delay_ms in zip(requests, *columns, strict=True):
            if server == NOBODY:
                left.append(request)
                continue
            way = Way.FORWARDED if server else Way.LOCAL
            decision = Decision(
                request.task, hosts[server], held, way, delay_ms, request.allowed_ms
            )
            decisions.append(_promise(decision, now_s))
        return left


def allocations(update: mec_pb2.HostUpdate, decisions: list[Decision]) -> mec_pb2.Allocations:
    """The answer to an update. Arrivals with no decision are left to the host's own rule."""
    answer = mec_pb2.Allocations()
    for each in decisions:
        answer.allocations.add(task=each.task.id, host=each.host.name, cores=each.cores)
    decided = {each.task.id for each in decisions}
    for task in update.arrivals:
        if task.id not in decided:
            answer.allocations.add(task=task.id)
    return answer


def _queue(request: _Request, hosts: list[Host], now_s: float) -> Decision:
    def at(host: Host) -> Decision:
        trip_ms = hosts[0].forward_rtt_ms * (host is not hosts[0])
        run_ms = request.megacycles / (host.cores * host.core_ghz)
        delay_ms = host.wait_ms(now_s) + run_ms + trip_ms
        return Decision(request.task, host, host.cores, Way.QUEUED, delay_ms, request.allowed_ms)

    return min(map(at, hosts), key=lambda decision: decision.delay_ms)


def _promise(decision: Decision, now_s: float) -> Decision:
    task = decision.task
    decision.host.promises[task.id] = Promise(now_s, decision.cores, task.cycles / 1e6)
    return decision
