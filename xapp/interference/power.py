"""The least powers for given masks, and whom to serve when not everyone can be."""

from dataclasses import dataclass

import numpy as np

from xapp.interference.compiled import entry, inner
from xapp.interference.levels import (
    commit,
    enqueue,
    least_level,
    radiate,
    rate,
    relift,
    settle,
    undo,
)
from xapp.interference.network import (
    Allocation,
    Bools,
    Network,
    falls_short,
    rates_mbps,
)
from xapp.interference.state import State, allocation_of, build, by_ue
from xapp.radio.link import Floats


@dataclass(frozen=True, eq=False)
class Outcome:
    """An allocation, and whom it fails."""

    allocation: Allocation
    short: Bools
    """(U,) Under the target."""
    harmed: Bools
    """(U,) Under both the target and the rate that the UE would have without control."""

    @property
    def rank(self) -> tuple[int, int, float]:
        """The planner's objective, where less is better: UEs harmed, UEs short, radiated watts."""
        return int(self.harmed.sum()), int(self.short.sum()), self.allocation.radiated_w


def assess(network: Network, allocation: Allocation) -> Outcome:
    """Judge an allocation as it stands. Fixed cells keep their masks even without control."""
    default = Allocation(allocation.subbands_on | ~network.fixed[:, None], network.p_max_dbm)
    rates = rates_mbps(network, allocation)
    short = falls_short(rates, network.target_mbps)
    return Outcome(allocation, short, short & falls_short(rates, rates_mbps(network, default)))


def fit_powers(network: Network, subbands_on: Bools, floor_dbm: Floats | None = None) -> Outcome:
    """The least powers that serve every UE with these masks (K, N), if any powers do.

    Otherwise every UE first gets the lesser of its target and its uncontrolled rate, and then
    targets are granted, cheapest first, for as long as they take nothing from anyone. Some masks
    cannot give even the first step, and the outcome then names the UEs harmed.
    `floor_dbm` (K,) raises cells' least powers for this call, up to the next power step.
    """
    state = build(network, subbands_on, floor_dbm)
    begin(state)
    return fit(network, state)


def fit(network: Network, state: State) -> Outcome:
    """Fit powers to the state's masks, keeping the targets that it grants if they can be met."""
    ues = state.ues
    price_w, rates = np.empty(len(ues)), np.empty(len(ues))
    _secure(state, price_w)
    _admit(state, price_w.argsort(kind="stable")[: np.isfinite(price_w).sum()], rates)
    short, harmed = by_ue(network, rates < ues["target"]), by_ue(network, rates < ues["guarantee"])
    return Outcome(allocation_of(network, state), short, harmed)


@entry
def begin(s: State) -> None:
    """Work out every UE's guarantee, and hold the UE to it."""
    top, bands = s.totals[0].top, s.bands.shape[1]
    for u in range(len(s.ues)):
        for band in range(bands):
            s.channels[u, band].interference = s.ues[u].noise
    for k in range(len(s.cells)):
        cell = s.cells[k]
        cell.level, cell.saved, cell.witness = top, -1, cell.first_ue
        radiate(
            s, k, np.int64(0), np.int64(cell.size if cell.fixed else bands), 1.0, np.bool_(False)
        )
    for k in range(len(s.cells)):
        cell = s.cells[k]
        size = cell.size
        cell.size = size if cell.fixed else bands
        for u in range(cell.first_ue, cell.end_ue):
            ue = s.ues[u]
            ue.demand = ue.guarantee = min(ue.target, rate(s, k, u, top))
        cell.size = size


@inner
def in_excess(s: State) -> bool:
    excess = False
    for k in range(len(s.cells)):
        excess |= s.cells[k].level > s.totals[0].top
    return excess


@entry
def _secure(s: State, price_w: Floats) -> None:
    """Meet the demands, or failing that the guarantees, and price each target that is left."""
    top = s.totals[0].top
    relift(s, top)
    if in_excess(s):
        granted = False
        for u in range(len(s.ues)):
            ue = s.ues[u]
            granted |= ue.demand > ue.guarantee
            ue.demand = ue.guarantee
        if granted:
            relift(s, top)
    for u in range(len(s.ues)):
        ue = s.ues[u]
        k = np.int64(ue.cell)
        cell = s.cells[k]
        if cell.level > top:
            # A guarantee that is out of reach must not bar the others' targets.
            ue.demand = min(ue.demand, rate(s, k, np.uint64(u), top))
        price_w[u] = np.inf
        if ue.demand < ue.target and rate(s, k, np.uint64(u), top) >= ue.target:
            level = least_level(s, k, np.uint64(u), ue.target, min(cell.level, top), top)
            price_w[u] = s.ladder[level] / cell.power
    for k in range(len(s.cells)):
        cell = s.cells[k]
        cell.level, cell.charge_w, cell.nuisance_w = min(cell.level, top), 1e30, 0.0


@entry
def _admit(s: State, order: np.ndarray, rates: Floats) -> None:
    """Grant targets in this order, but none that puts a cell in excess; then note the rates."""
    top = s.totals[0].top
    for u in order:
        ue = s.ues[u]
        held = ue.demand
        ue.demand, ue.stale = ue.target, True
        enqueue(s, ue.cell)
        if settle(s, np.int64(0), 1e29):
            commit(s)
        else:
            ue.demand = held
            undo(s)
    for u in range(len(s.ues)):
        k = np.int64(s.ues[u].cell)
        rates[u] = rate(s, k, np.uint64(u), min(s.cells[k].level, top))
