"""One round of the search: propose moves, then check the chosen ones exactly."""

import math

import numpy as np

from xapp.interference.compiled import entry, inlined, inner
from xapp.interference.levels import (
    cell_cost_w,
    commit,
    enqueue,
    needed_level,
    radiate,
    rate,
    relift,
    set_level,
    settle,
    undo,
)
from xapp.interference.prices import Prices, update_prices
from xapp.interference.state import Records, State, record
from xapp.models import Rows
from xapp.radio.link import Floats

NONE = -1
FEATURES = 16
MOVE = record(cell="i8", off="i8", on="i8", level="i8", scale_w="f8", allowance_w="f8", gain_w="f8")


@inlined
def uniform(s: State) -> float:
    """A draw from (0, 1], by Knuth's 64-bit linear congruential generator."""
    totals = s.totals[0]
    totals.random = totals.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float((np.int64(totals.random >> np.uint64(11)) + 1) * 2.0**-53)


@inlined
def _below(s: State, count: int) -> int:
    return int((1 - uniform(s)) * count)


@inner
def _toggle(s: State, k: int, band: int) -> int:
    """Change the mask alone, and return the sub-band's new place in `bands`."""
    cell, place = s.cells[k], 0
    while s.bands[k, place] != band:
        place += 1
    edge = np.int64(cell.size)
    if place < edge:
        edge -= 1
        cell.size = edge
    else:
        cell.size = edge + 1
    s.bands[k, place], s.bands[k, edge] = s.bands[k, edge], band
    return edge


@inner
def _switch(s: State, k: int, band: int, notify: bool) -> None:
    """Toggle a sub-band on the air."""
    if band != NONE:
        cell = s.cells[k]
        place = _toggle(s, k, band)
        change = cell.power if place < cell.size else -cell.power
        s.totals[0].cost_w += change * cell.subband_w
        radiate(s, k, place, place + 1, change, notify)


@inner
def _cheapest(s: State, p: Prices, k: int, first: int, end: int, draws: int) -> int:
    best = np.int64(s.bands[k, first + _below(s, end - first)])
    for _ in range(draws - 1):
        band = np.int64(s.bands[k, first + _below(s, end - first)])
        if p.bands[k, band].toggle_w < p.bands[k, best].toggle_w:
            best = band
    return best


@inlined
def _squash(x: float) -> float:
    return x / (1 + abs(x) / 4)


@entry
def propose(
    s: State, p: Prices, moves: Records, rows: Rows, temperature: float, priced: bool, P: Floats
) -> int:
    totals, bands = s.totals[0], s.bands.shape[1]
    if priced:
        update_prices(s, p)
    else:
        for k in range(len(s.cells)):
            cell = s.cells[k]
            cell.stake_w = (
                cell.subband_w * cell.size * cell.power
                if cell.level <= totals.top
                else cell.charge_w / totals.level_nepers
            )
    mean_w = 0.0
    weight = 0.0
    for k in range(len(s.cells)):
        s.cells[k].moved = False
        mean_w += s.cells[k].stake_w / len(s.cells)
    for k in range(len(s.cells)):
        weight += (s.cells[k].stake_w / mean_w) ** P[1] * (not s.cells[k].fixed)
    count = 0
    due = uniform(s) - 1
    for k in range(len(s.cells)):
        cell = s.cells[k]
        if cell.fixed:
            continue
        due += (cell.stake_w / mean_w) ** P[1] / weight * (len(moves) - 1)
        scale_w = mean_w * (cell.stake_w / mean_w) ** P[0]
        size, first = np.int64(cell.size), count
        before_w = cell_cost_w(s, k, cell.level)
        while due > 0:
            due -= 1
            kind = uniform(s)
            off = on = NONE
            draws = 1 + _below(s, int(P[3])) if priced else 1
            if kind < 1 - P[2]:
                off = _cheapest(s, p, k, np.int64(0), size, draws)
            if kind > P[2] and size < bands:
                on = _cheapest(s, p, k, size, bands, draws)
            totals.work += 20
            repeated = on == NONE and (off == NONE or size == 1)
            for other in range(first, count):
                repeated |= moves[other].off == off and moves[other].on == on
            if repeated:
                continue
            move = moves[count]
            move.cell, move.off, move.on, move.scale_w = k, off, on, scale_w
            move.allowance_w = -temperature * scale_w * math.log(uniform(s))
            if priced:
                if on != NONE:
                    _toggle(s, k, on)
                if off != NONE:
                    _toggle(s, k, off)
                level = needed_level(s, k, np.int64(cell.floor), np.bool_(True))
                own_w = cell_cost_w(s, k, level) - before_w
                undo(s)
                if on != NONE:
                    _toggle(s, k, on)
                if off != NONE:
                    _toggle(s, k, off)
                power = s.ladder[min(level, totals.top)]
                relief_w = p.bands[k, off].toggle_w if off != NONE else 0.0
                harm_w = p.bands[k, on].toggle_w * power / cell.power if on != NONE else 0.0
                rest_w = cell.nuisance_w - (p.bands[k, off].marginal_w if off != NONE else 0.0)
                push_w = rest_w * (power - cell.power)
                row = rows[count]
                row[0] = -(own_w + relief_w + harm_w + push_w) / scale_w
                row[1] = move.allowance_w / scale_w
                totals.work += 60
            count += 1
    return count


@inner
def _try_mask(
    s: State, k: int, off: int, on: int, allowance_w: float, leeway_w: float, waves: int
) -> float:
    totals, cell = s.totals[0], s.cells[k]
    before_w = totals.cost_w
    _switch(s, k, on, np.bool_(True))
    _switch(s, k, off, np.bool_(True))
    set_level(s, k, needed_level(s, k, np.int64(cell.floor), np.bool_(True)), np.bool_(True))
    settled = settle(s, waves, before_w + allowance_w + leeway_w)
    gain_w = before_w - totals.cost_w
    if settled and gain_w > -allowance_w:
        commit(s)
        cell.moved = True
        return gain_w
    undo(s)
    _switch(s, k, off, np.bool_(False))
    _switch(s, k, on, np.bool_(False))
    totals.cost_w = before_w
    return -np.inf


@inner
def _try_demand(s: State, u: int, allowance_w: float) -> None:
    """Hold a UE to its guarantee, or release one that is held."""
    totals, ue = s.totals[0], s.ues[u]
    before_w, demand, k = totals.cost_w, ue.demand, np.int64(ue.cell)
    held = demand < ue.target
    ue.demand, ue.stale = ue.target if held else ue.guarantee, True
    totals.cost_w += -totals.bounty_w if held else totals.bounty_w
    enqueue(s, k)
    if settle(s, np.int64(2), before_w + allowance_w) and totals.cost_w <= before_w + allowance_w:
        commit(s)
    else:
        undo(s)
        ue.demand, totals.cost_w = demand, before_w


@entry
def attempt(
    s: State, moves: Records, chosen: np.ndarray, drop: int, growth: float, P: Floats, stats: Floats
) -> tuple[int, int, float]:
    totals = s.totals[0]
    for at in chosen:
        move = moves[at]
        if not s.cells[move.cell].moved:
            move.gain_w = _try_mask(
                s, move.cell, move.off, move.on, move.allowance_w, P[4] * move.scale_w, int(P[5])
            )
            stats[0] += 1
            stats[1] += move.gain_w > -np.inf
    for k in range(len(s.cells)):
        cell = s.cells[k]
        excess = cell.level - totals.top
        before_w = cell_cost_w(s, k, cell.level)
        base_w = cell.subband_w * s.bands.shape[1] * totals.level_nepers * P[6]
        cell.charge_w = (
            min(cell.charge_w * growth, 1e3 * totals.bounty_w)
            if excess > 0
            else max(cell.charge_w / growth ** P[7], base_w)
        )
        totals.cost_w += cell_cost_w(s, k, cell.level) - before_w
        for u in range(cell.first_ue, cell.end_ue):
            ue = s.ues[u]
            if ue.demand < ue.target:
                if uniform(s) < P[8]:
                    _try_demand(s, np.int64(u), 0.0)
            elif excess > 0 and u == cell.witness and ue.guarantee < ue.target:
                _try_demand(s, np.int64(u), 0.0)
    if drop:
        relift(s, drop)
    harmed = short = 0
    radiated_w = 0.0
    for k in range(len(s.cells)):
        cell = s.cells[k]
        radiated_w += cell.subband_w * cell.size * cell.power
        for u in range(cell.first_ue, cell.end_ue):
            ue = s.ues[u]
            if cell.level > totals.top or ue.demand < ue.target:
                got = rate(s, k, u, min(cell.level, totals.top))
                harmed += got < ue.guarantee
                short += got < ue.target
    return harmed, short, radiated_w


@entry
def restart(s: State) -> None:
    relift(s, s.totals[0].top)
