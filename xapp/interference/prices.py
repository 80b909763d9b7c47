"""What each cell's signal costs the rest of the network, at the margin.

Prices are the dual of the power loop, on the smooth rate curve. A cell's *stake* is what the
network pays when that cell needs one neper more: its own watts, plus the stakes of the cells that
it then pushes up. The stake is shared among the cell's UEs by a soft maximum of their needs.
"""

import math
from typing import NamedTuple

import numpy as np

from xapp.interference.compiled import inlined, inner
from xapp.interference.curves import smooth_efficiency
from xapp.interference.state import Records, State, record
from xapp.radio.link import Floats

_SOFTNESS_NEPERS = 0.2
_SWEEPS = 3
_NEGLIGIBLE_SHARE = 0.02

_UE = record(
    slack="f8",  # Nepers by which its need is under its cell's.
    share="f8",  # Of its cell's stake.
    nepers_per_bit="f8",  # The power that makes up for one bit/s/Hz.
)
_CHANNEL = record(efficiency="f8", pressure="f8")  # Pressure: need per unit of interference.
_BAND = record(
    marginal_w="f8",  # The others' cost per unit of power on this sub-band.
    toggle_w="f8",  # Their whole cost of its going on, or (negative) going off.
    sent="f8",  # The cell's power if the sub-band is on, or else zero.
)


class Prices(NamedTuple):
    ues: Records
    """(U,)"""
    channels: Records
    """(U, N)"""
    bands: Records
    """(K, N)"""
    coupling: Floats
    """By link: nepers of need in the listener's cell per unit of the source's power."""


def blank_prices(state: State) -> Prices:
    return Prices(
        np.zeros(len(state.ues), _UE),
        np.zeros(state.channels.shape, _CHANNEL),
        np.zeros(state.bands.shape, _BAND),
        np.zeros(len(state.links)),
    )


@inner
def update_prices(s: State, p: Prices) -> None:
    for k in range(len(s.cells)):
        _weigh_ues(s, p, k)
    for _ in range(_SWEEPS):
        for k in range(len(s.cells)):
            _update_stake(s, p, k, _ == 0)
    for k in range(len(s.cells)):
        _price_bands(s, p, k)


@inlined
def _weigh_ues(s: State, p: Prices, k: int) -> None:
    cell = s.cells[k]
    for i in range(s.bands.shape[1]):
        p.bands[k, s.bands[k, i]].sent = cell.power if i < cell.size else 0.0
    # A cell on its floor can take some interference for nothing.
    on_floor = cell.level == cell.floor
    least = 0.0 if on_floor else math.inf
    power = s.ladder[cell.level]
    for u in range(cell.first_ue, cell.end_ue):
        rate = slope = 0.0
        for i in range(cell.size):
            band = s.bands[k, i]
            channel, priced = s.channels[u, band], p.channels[u, band]
            inverse = 1 / channel.interference
            priced.efficiency, band_slope = smooth_efficiency(power * channel.gain * inverse)
            priced.pressure = band_slope * inverse
            rate += priced.efficiency
            slope += band_slope
        ue = p.ues[u]
        ue.nepers_per_bit = 1 / max(slope, 0.1 * rate + 1e-3)
        demand = s.ues[u].demand
        ue.slack = (rate - demand) * ue.nepers_per_bit * 4 * rate / (3 * rate + demand + 1e-9)
        if demand == 0:
            ue.slack = 1e3
        least = min(least, ue.slack)
    least = min(least, 1.0)
    total = 1.0 if on_floor else 1e-9
    for u in range(cell.first_ue, cell.end_ue):
        ue = p.ues[u]
        ue.slack -= least
        ue.share = math.exp(-ue.slack / _SOFTNESS_NEPERS) if ue.slack < 1 else 0.0
        total += ue.share
    for u in range(cell.first_ue, cell.end_ue):
        ue = p.ues[u]
        ue.share = ue.share / total if ue.share > _NEGLIGIBLE_SHARE * total else 0.0
    s.totals[0].work += (cell.end_ue - cell.first_ue) * (2 * cell.size + 12)


@inlined
def _update_stake(s: State, p: Prices, k: int, first_sweep: bool) -> None:
    cell, totals = s.cells[k], s.totals[0]
    nuisance_w = 0.0
    for at in range(cell.first_link, cell.end_link):
        link = s.links[at]
        victim = s.cells[link.cell]
        if first_sweep:
            ue, pressure = p.ues[link.ue], 0.0
            if ue.share > 0:
                for i in range(victim.size):
                    band = s.bands[link.cell, i]
                    pressure += p.channels[link.ue, band].pressure * (p.bands[k, band].sent > 0)
            p.coupling[at] = pressure * link.gain * ue.share * ue.nepers_per_bit
        nuisance_w += p.coupling[at] * victim.stake_w
    cell.nuisance_w = nuisance_w
    if cell.level > totals.top:
        cell.stake_w = cell.charge_w / totals.level_nepers
    else:
        cell.stake_w = (cell.subband_w * cell.size + nuisance_w) * cell.power
    totals.work += 2 * (cell.end_link - cell.first_link)


@inlined
def _price_bands(s: State, p: Prices, k: int) -> None:
    cell, work = s.cells[k], 0
    for band in range(s.bands.shape[1]):
        p.bands[k, band].marginal_w = p.bands[k, band].toggle_w = 0.0
    for at in range(cell.first_link, cell.end_link):
        link = s.links[at]
        ue, victim = p.ues[link.ue], s.cells[link.cell]
        heard, power = link.gain * cell.power, s.ladder[victim.level]
        # A UE with slack matters only if this signal can use all of it up.
        if ue.share == 0 and heard < ue.slack * s.ues[link.ue].noise:
            continue
        work += 3 * victim.size
        for i in range(victim.size):
            band = s.bands[link.cell, i]
            channel, priced = s.channels[link.ue, band], p.channels[link.ue, band]
            price = p.bands[k, band]
            toggled = channel.interference + heard - 2 * link.gain * price.sent
            lost = priced.efficiency - smooth_efficiency(power * channel.gain / toggled)[0]
            rise = lost * ue.nepers_per_bit
            shared = ue.share * rise
            price.toggle_w += victim.stake_w * max(shared / (1 + max(-rise, 0.0)), rise - ue.slack)
            weight_w = victim.stake_w * ue.share * ue.nepers_per_bit
            price.marginal_w += weight_w * priced.pressure * link.gain
    s.totals[0].work += work + 2 * (cell.end_link - cell.first_link)
