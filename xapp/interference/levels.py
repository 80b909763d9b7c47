"""The power loop: each cell takes the least level that serves its UEs, until none changes.

A UE's rate rises with its own cell's power and falls with the others'. So lifting cells from
their floors ends at the least levels that serve everyone, if any do (Yates, IEEE JSAC 13(7),
1995). The loop is incremental: a change marks the UEs that it can affect and queues their cells,
and `undo` takes back everything since the last `commit`.
"""

import numpy as np

from xapp.interference.compiled import inlined, inner
from xapp.interference.curves import efficiency
from xapp.interference.state import QUEUE, TOUCHED, WAVE, State

# Waves in which levels may fall as well as rise. Rises alone cannot cycle, so the loop ends.
FALLING_WAVES = 4
_CHECK_WORK = 6


@inlined
def rate(s: State, k: int, u: int, level: int) -> float:
    """Bit/s/Hz that UE `u` would get with its cell `k` at this level."""
    power, size = s.ladder[np.uint32(level)], s.cells[k].size
    total = 0.0
    for i in range(size):
        channel = s.channels[u, s.bands[k, i]]
        total += efficiency(power * channel.gain / channel.interference)
    s.totals[0].work += size + _CHECK_WORK
    return total


@inlined
def least_level(s: State, k: int, u: int, demand: float, low: int, guess: int) -> int:
    """The least level from `low` that gives a UE `demand`, or the ladder's last if none does."""
    high, stride = len(s.ladder) - 1, 1
    while low < high:
        if rate(s, k, u, guess) >= demand:
            high = guess
            guess = max(high - stride, (low + high) // 2)
        else:
            low = guess + 1
            guess = min(guess + stride, (low + high) // 2)
        stride *= 2
    return high


@inlined
def _touch(s: State, k: int) -> None:
    cell, totals = s.cells[k], s.totals[0]
    if cell.saved < 0:
        cell.saved, cell.saved_witness = cell.level, cell.witness
        s.lists[TOUCHED, totals.touched] = k
        totals.touched += 1


@inner
def needed_level(s: State, k: int, low: int, check_all: bool) -> int:
    """The least level from `low` that serves the whole cell under the present interference."""
    cell = s.cells[k]
    if cell.first_ue == cell.end_ue:
        return low
    witness = cell.witness
    level = least_level(s, k, witness, s.ues[witness].demand, low, cell.level)
    for u in range(cell.first_ue, cell.end_ue):
        ue = s.ues[u]
        if (check_all or ue.stale or level < cell.level) and u != witness:
            needed = least_level(s, k, u, ue.demand, level, level)
            if needed > level:
                _touch(s, k)
                level, cell.witness = needed, u
        ue.stale = False
    return level


@inlined
def cell_cost_w(s: State, k: int, level: int) -> float:
    """Radiated power plus the charge for any excess."""
    cell, top = s.cells[k], s.totals[0].top
    radiated_w = cell.subband_w * cell.size * s.ladder[min(level, top)]
    return float(radiated_w + cell.charge_w * max(level - top, 0))


@inlined
def enqueue(s: State, k: int) -> None:
    cell, totals = s.cells[k], s.totals[0]
    if not cell.queued:
        cell.queued = True
        s.lists[QUEUE, totals.queued] = k
        totals.queued += 1


@inner
def radiate(s: State, k: int, first: int, end: int, change: float, notify: bool) -> None:
    """Change what cell `k` sends on `bands[k, first:end]`, and tell its listeners if asked."""
    cell = s.cells[k]
    for i in range(np.uint32(first), np.uint32(end)):
        band = s.bands[k, i]
        for at in range(cell.first_link, cell.end_link):
            link = s.links[at]
            s.channels[link.ue, band].interference += change * link.gain
    s.totals[0].work += (cell.end_link - cell.first_link) * (end - first + notify) // 2
    if notify:
        for at in range(cell.first_link, cell.end_link):
            link = s.links[at]
            if change > 0:
                s.ues[link.ue].stale = True
                enqueue(s, link.cell)
            elif s.cells[link.cell].witness == link.ue:
                enqueue(s, link.cell)


@inner
def set_level(s: State, k: int, level: int, notify: bool) -> None:
    cell, totals = s.cells[k], s.totals[0]
    _touch(s, k)
    totals.cost_w += cell_cost_w(s, k, level) - cell_cost_w(s, k, cell.level)
    power = s.ladder[min(level, totals.top)]
    if power != cell.power:
        radiate(s, k, np.int64(0), np.int64(cell.size), power - cell.power, notify)
    cell.level, cell.power = level, power


@inner
def settle(s: State, falling_waves: int, limit_w: float) -> bool:
    """Run the loop in waves. Give up, leaving the rest queued, once it looks dearer than the limit."""
    totals = s.totals[0]
    while totals.queued:
        changes, expected_w = 0, totals.cost_w
        for i in range(totals.queued):
            k = np.int64(s.lists[QUEUE, i])
            cell = s.cells[k]
            cell.queued = False
            low = cell.floor if falling_waves > 0 else cell.level
            cell.wanted = level = needed_level(s, k, np.int64(low), np.bool_(False))
            if level != cell.level:
                s.lists[WAVE, changes] = k
                changes += 1
                expected_w += cell_cost_w(s, k, level) - cell_cost_w(s, k, cell.level)
                expected_w += cell.nuisance_w * (s.ladder[min(level, totals.top)] - cell.power)
        totals.queued = 0
        if expected_w > limit_w:
            return False
        for i in range(changes):
            k = np.int64(s.lists[WAVE, i])
            set_level(s, k, np.int64(s.cells[k].wanted), np.bool_(True))
        falling_waves -= 1
    return True


@inner
def commit(s: State) -> None:
    totals = s.totals[0]
    for i in range(totals.touched):
        s.cells[s.lists[TOUCHED, i]].saved = -1
    totals.touched = 0


@inner
def undo(s: State) -> None:
    """Put every level back as it was at the last commit."""
    for i in range(s.totals[0].touched):
        k = np.int64(s.lists[TOUCHED, i])
        cell = s.cells[k]
        cell.witness = cell.saved_witness
        if cell.level != cell.saved:
            set_level(s, k, np.int64(cell.saved), np.bool_(False))
    commit(s)


@inner
def relift(s: State, drop: int) -> None:
    """Lower every cell by up to `drop` levels, then lift them until they serve their UEs.

    Rounding powers up lets neighbours hold each other above the least levels; this frees them.
    It also sums interference and cost afresh, so rounding errors cannot build up.
    """
    totals = s.totals[0]
    totals.cost_w = 0.0
    for u in range(len(s.ues)):
        ue = s.ues[u]
        ue.stale = True
        totals.cost_w += totals.bounty_w * (ue.demand < ue.target)
        for band in range(s.channels.shape[1]):
            s.channels[u, band].interference = ue.noise
    for k in range(len(s.cells)):
        cell = s.cells[k]
        cell.level = max(min(cell.level, totals.top) - drop, cell.floor)
        cell.power = s.ladder[cell.level]
        totals.cost_w += cell_cost_w(s, k, cell.level)
        radiate(s, k, np.int64(0), np.int64(cell.size), cell.power, np.bool_(False))
        enqueue(s, k)
    settle(s, np.int64(0), np.inf)
    commit(s)
