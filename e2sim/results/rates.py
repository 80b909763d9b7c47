"""One arm's downlink service, judged window by window."""

from dataclasses import dataclass

import numpy as np

from e2sim.results.histogram import Histogram
from e2sim.world import queues
from e2sim.world.arrays import TICK_S, Bools, Floats, Ints
from e2sim.world.ues import Ues

DEMAND_MET = 0.95
"""A finite demand is met by this share of it, since some is in flight when a window ends."""


@dataclass(frozen=True)
class Verdict:
    """(slots,) How each UE fared in the last window that it completed."""

    ue_id: Ints
    throughput_mbps: Floats
    short: Bools


class Windows:
    """Back-to-back windows. A UE counts for the time that it is there and has traffic."""

    def __init__(self, ues: Ues) -> None:
        self._ues = ues
        self.tally = np.zeros((len(ues), queues.COLUMNS))
        """The open window's."""
        self.last = Verdict(np.zeros_like(ues.id), np.zeros(len(ues)), np.zeros(len(ues), bool))
        self.served_bits = 0.0
        self.throughput_mbps = Histogram()
        """Of UEs that are not devices, weighted by time."""
        self._rated_s = self._short_s = self._timed_s = self._slow_s = 0.0

    @property
    def below_r_min(self) -> float | None:
        """The share of UE-time short; None when no UE with traffic had an R_min."""
        return self._short_s / self._rated_s if self._rated_s else None

    @property
    def above_max_delay(self) -> float | None:
        """The share of UE-time with a mean buffer delay over the threshold, or with none served."""
        return self._slow_s / self._timed_s if self._timed_s else None

    def close(self, slots: Ints, r_min_bps: Floats, max_delay_s: Floats) -> None:
        """Judge these UEs' open windows against (slots,) targets, and begin new ones."""
        ues = self._ues
        slots = slots[self.tally[slots, queues.TICKS] > 0]
        tally = self.tally[slots]
        self.tally[slots] = 0
        seconds, served_bits = tally[:, queues.TICKS] * TICK_S, tally[:, queues.SERVED]
        full, device = np.isinf(ues.demand_bps[slots]), ues.is_device[slots]
        demand_bits = np.where(full, np.inf, tally[:, queues.OFFERED])
        active = demand_bits > 0

        owed_bits = np.minimum(r_min_bps[slots] * seconds, DEMAND_MET * demand_bits)
        short = served_bits < owed_bits
        self._rated_s += float(seconds[owed_bits > 0].sum())
        self._short_s += float(seconds[short].sum())

        timed = active & ~full & ~device & np.isfinite(max_delay_s[slots])
        slow = tally[timed, queues.WAITED] >= max_delay_s[slots][timed] * served_bits[timed]
        self._timed_s += float(seconds[timed].sum())
        self._slow_s += float(seconds[timed][slow].sum())

        throughput_mbps = served_bits / seconds / 1e6
        self.served_bits += float(served_bits.sum())
        self.throughput_mbps.add_all(throughput_mbps, seconds * (active & ~device))
        self.last.ue_id[slots], self.last.short[slots] = ues.id[slots], short
        self.last.throughput_mbps[slots] = throughput_mbps
