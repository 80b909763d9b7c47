"""A MEC host's side of `proto/mec.proto`: updates out and allocations in, with no I/O."""

from e2sim.world.offload import Offload
from e2sim.world.tasks import Task
from e2sim.world.world import World
from xapp.proto import mec_pb2

_GROUP = "e2sim"
_HEARTBEAT_S = 0.04
"""The protocol asks for an update at least every 50 ms."""


def host_name(site: int) -> str:
    return f"mec{site}"


class MecHost:
    """One site's server in the controlled arm."""

    def __init__(self, world: World, offload: Offload, site: int) -> None:
        self.name = host_name(site)
        self._world, self._offload, self._site = world, offload, site
        self._compute = offload.controlled.compute
        self._sites = {host_name(each): each for each in range(len(world.cells.sites))}
        self._updated_s = 0.0

    @property
    def alive(self) -> bool:
        return self._compute.servers[self._site].alive

    @property
    def attached(self) -> bool:
        return self._compute.servers[self._site].managed

    @property
    def has_news(self) -> bool:
        """While attached: tasks have arrived, cores were freed, or a heartbeat is due."""
        server = self._compute.servers[self._site]
        quiet_s = self._compute.now_s - self._updated_s
        return server.managed and (server.changed or quiet_s >= _HEARTBEAT_S)

    def attach(self) -> mec_pb2.HostUpdate:
        """Begin to ask for decisions, and return the stream's first message."""
        self._compute.manage(self._site, True)
        mec = self._world.scenario.mec
        update = self._describe()
        update.hello.CopyFrom(mec_pb2.Hello(host=self.name, group=_GROUP, **mec.model_dump()))
        return update

    def detach(self) -> None:
        """Go back to deciding alone."""
        self._compute.manage(self._site, False)

    def update(self) -> mec_pb2.HostUpdate | None:
        """The next message, if there is news."""
        return self._describe() if self.has_news else None

    def allocate(self, message: mec_pb2.Allocations) -> None:
        """Act on decisions. One that cannot be followed leaves its task to the host's own rule."""
        for each in message.allocations:
            self._compute.decide(self._site, each.task, self._sites.get(each.host), each.cores)

    def kill(self) -> None:
        """Die, in every arm."""
        for path in self._offload.paths.values():
            path.compute.kill(self._site)

    def revive(self) -> None:
        for path in self._offload.paths.values():
            path.compute.servers[self._site].alive = True

    def _describe(self) -> mec_pb2.HostUpdate:
        server = self._compute.servers[self._site]
        update = mec_pb2.HostUpdate(
            free_cores=0 if server.waiting else server.free_cores,
            arrivals=map(self._task, server.arrivals),
            accepted=server.accepted,
            backlog_cycles=self._compute.backlog_cycles(self._site),
        )
        server.arrivals.clear()
        server.accepted.clear()
        server.changed, self._updated_s = False, self._compute.now_s
        return update

    def _task(self, task: Task) -> mec_pb2.Task:
        ues, slot = self._world.ues, task.device
        return mec_pb2.Task(
            id=task.id,
            device=ues.id[slot],
            cell=self._world.cells.id[ues.cell[slot]],
            slice=ues.slice[slot],
            five_qi=ues.five_qi[slot],
            cycles=task.cycles,
            age_ms=(self._compute.now_s - task.made_s) * 1e3,
        )
