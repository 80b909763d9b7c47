"""The downlink packets that arrive for each UE."""

import numpy as np

from e2sim.scenarios.schema import Group
from e2sim.world.arrays import TICK_S, Floats, Ints
from e2sim.world.queues import PACKET_BITS
from e2sim.world.ues import Ues


class Traffic:
    """Poisson packets. A source with bursts turns on and off as a Markov chain."""

    def __init__(self, ues: Ues, rng: np.random.Generator) -> None:
        self._ues, self._rng = ues, rng
        self._on = np.ones(len(ues), bool)
        self._stops, self._starts = np.zeros((2, len(ues)))
        """The chance in each tick."""

    def begin(self, slots: Ints, group: Group) -> None:
        """Give new UEs their group's traffic."""
        if group.demand_mbps is None:
            self._ues.demand_bps[slots] = 0 if group.tasks else np.inf
        else:
            self._ues.demand_bps[slots] = group.demand_mbps * 1e6
        self._on[slots], self._stops[slots] = True, 0
        if bursts := group.bursts:
            self._stops[slots], self._starts[slots] = TICK_S / bursts.on_s, TICK_S / bursts.off_s
            duty = bursts.on_s / (bursts.on_s + bursts.off_s)
            self._on[slots] = self._rng.random(len(slots)) < duty

    def step(self) -> Floats:
        """(slots,) The bits that arrive in one tick; none for a full buffer."""
        if self._stops.any():
            chance = np.where(self._on, self._stops, self._starts)
            self._on ^= self._rng.random(len(chance)) < chance
        demand_bps = self._ues.demand_bps
        packets = np.where(self._on & np.isfinite(demand_bps), demand_bps, 0) / PACKET_BITS
        return np.asarray(self._rng.poisson(packets * TICK_S) * PACKET_BITS, dtype=float)
