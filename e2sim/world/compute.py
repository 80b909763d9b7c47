"""A sharing group of MEC servers, simulated event by event."""

import heapq
import itertools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from e2sim.scenarios.schema import Mec
from e2sim.world.tasks import GIVE_UP_S, Task

_Handler = Callable[[int, Task], None]


@dataclass
class Server:
    free_cores: int
    alive: bool = True
    managed: bool = False
    """Whether someone is there to be asked where tasks should run."""
    undecided: dict[int, Task] = field(default_factory=dict)
    waiting: deque[Task] = field(default_factory=deque)
    running: dict[Task, float] = field(default_factory=dict)
    """With the time at which each ends."""

    # News for whoever manages the server, who clears it.
    arrivals: list[Task] = field(default_factory=list)
    accepted: list[int] = field(default_factory=list)
    changed: bool = False


class Compute:
    """A task's speed is that of all its cores together, and it waits in turn until they are free.

    Left to itself a server runs its own tasks one at a time on all cores, which at that speed-up
    gives a lower mean delay than any fixed split.
    """

    def __init__(
        self,
        mec: Mec,
        servers: int,
        on_done: Callable[[Task, float], None],
        on_refused: Callable[[Task], None],
    ) -> None:
        self._mec, self._on_done, self._on_refused = mec, on_done, on_refused
        self.servers = [Server(mec.cores) for _ in range(servers)]
        self.now_s = 0.0
        self.forwarded = self.timed_out = 0
        self._events: list[tuple[float, int, _Handler, int, Task]] = []
        self._serial = itertools.count()
        self._hop_s = mec.forward_rtt_ms / 2e3
        self._core_hz = mec.core_ghz * 1e9

    def advance(self, until_s: float) -> None:
        """Run all events up to a time."""
        while self._events and self._events[0][0] <= until_s:
            self.now_s, _, handle, index, task = heapq.heappop(self._events)
            handle(index, task)
        self.now_s = until_s

    def deliver(self, index: int, task: Task, at_s: float) -> None:
        """A task will have crossed the uplink to this server's site at `at_s`."""
        self._at(at_s, self._arrive, index, task)

    def decide(self, origin: int, task_id: int, index: int | None, cores: int) -> None:
        """Place a task, or with None leave it to its server. A late decision changes nothing."""
        task = self.servers[origin].undecided.pop(task_id, None)
        if task is None:
            return
        if index is not None and 1 <= cores <= self._mec.cores:
            task.cores = cores
            if index != origin:
                self.forwarded += 1
                self._hop(self._accept, index, task)
                return
        self._accept(origin, task)

    def manage(self, index: int, managed: bool) -> None:
        """Begin or cease to ask for decisions. Tasks that await one are not kept waiting."""
        server = self.servers[index]
        server.managed = False
        for task_id in list(server.undecided):
            self.decide(index, task_id, None, 0)
        server.arrivals.clear()
        server.accepted.clear()
        server.managed = managed

    def kill(self, index: int) -> None:
        """Lose a server with all its tasks. Its site's new tasks go to the next live server."""
        server = self.servers[index]
        for task in (*server.undecided.values(), *server.waiting, *server.running):
            self._on_refused(task)
        self.servers[index] = Server(self._mec.cores, alive=False)

    def backlog_cycles(self, index: int) -> float:
        """The work left in the tasks that run or wait at a server."""
        server = self.servers[index]
        core_s = sum(task.cores * (end_s - self.now_s) for task, end_s in server.running.items())
        return core_s * self._core_hz + sum(task.cycles for task in server.waiting)

    def _at(self, time_s: float, handle: _Handler, index: int, task: Task) -> None:
        heapq.heappush(self._events, (time_s, next(self._serial), handle, index, task))

    def _hop(self, handle: _Handler, index: int, task: Task) -> None:
        task.return_s += self._hop_s
        self._at(self.now_s + self._hop_s, handle, index, task)

    def _arrive(self, index: int, task: Task) -> None:
        server = self.servers[index]
        task.origin, task.cores = index, self._mec.cores
        if not server.alive:
            self._fail_over(index, task)
        elif server.managed:
            server.undecided[task.id] = task
            server.arrivals.append(task)
            server.changed = True
            self._at(self.now_s + self._mec.decision_timeout_ms / 1e3, self._time_out, index, task)
        else:
            self._accept(index, task)

    def _fail_over(self, index: int, task: Task) -> None:
        others = [*range(index + 1, len(self.servers)), *range(index)]
        substitute = next((other for other in others if self.servers[other].alive), None)
        if substitute is None:
            self._on_refused(task)
        else:
            self._hop(self._arrive, substitute, task)

    def _time_out(self, index: int, task: Task) -> None:
        self.timed_out += task.id in self.servers[index].undecided
        self.decide(index, task.id, None, 0)

    def _accept(self, index: int, task: Task) -> None:
        server = self.servers[index]
        if server.alive:
            server.waiting.append(task)
            if server.managed:
                server.accepted.append(task.id)
            self._start(index)
        elif index == task.origin:
            self._fail_over(index, task)
        else:
            task.return_s -= self._hop_s
            self._at(self.now_s + self._hop_s, self._accept, task.origin, task)

    def _start(self, index: int) -> None:
        server = self.servers[index]
        while server.waiting and server.waiting[0].cores <= server.free_cores:
            task = server.waiting.popleft()
            if self.now_s - task.made_s > GIVE_UP_S:
                self._on_refused(task)
                continue
            server.free_cores -= task.cores
            server.running[task] = self.now_s + task.cycles / (task.cores * self._core_hz)
            self._at(server.running[task], self._finish, index, task)

    def _finish(self, index: int, task: Task) -> None:
        server = self.servers[index]
        if server.running.pop(task, None) is not None:
            server.free_cores += task.cores
            server.changed = True
            self._on_done(task, self.now_s + task.return_s)
            self._start(index)
