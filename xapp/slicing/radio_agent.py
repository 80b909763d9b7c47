"""The gNB agent: each RB in turn goes to one of the devices that could use it best.

Features are relative to a prospect, in which the free RBs are split, in fractions, so that
every threshold is met and the summed delay is least. They hold no size and no unit.
"""

import math

import numpy as np
from numpy.typing import NDArray

from xapp.jit import kernel
from xapp.models import Rows, Signature
from xapp.radio.link import Floats
from xapp.slicing.problems import NOBODY, Ints, RadioProblem

SIGNATURE = Signature("gnb", feature_version=1, features=12)
ACTIONS = 6
_PENALTY_PER_RB = 2.0


class RadioEpisode:
    """An `Episode` whose items are RBs. Every device must have a use for some RB."""

    def __init__(self, problem: RadioProblem) -> None:
        served = problem.served_per_s
        devices, self.items = served.shape
        self.done = 0
        self.owner = np.full(self.items, NOBODY)
        """(rbs,) The plan so far."""
        self._problem, self._needed = problem, problem.needed_per_s
        # A device picks its RBs, so it can expect better than its mean.
        self._typical = (served.mean(axis=1) + 2 * served.max(axis=1)) / 3
        self._service = np.zeros(devices)
        self._share = np.empty(devices)

    def offer(self, count: int) -> tuple[Rows, NDArray[np.bool_]]:
        delay_ms, lacking_rbs = self._prospect()
        rows = np.zeros((count, ACTIONS, SIGNATURE.features), np.float32)
        self._offered = np.full((count, ACTIONS), NOBODY)
        _describe(
            self._problem.served_per_s,
            self._problem.tasks_per_s,
            self._needed,
            self._typical,
            self._service,
            self._share,
            self.done,
            delay_ms / self.items,
            lacking_rbs,
            self._offered,
            rows,
        )
        return rows, self._offered != NOBODY

    def take(self, values: Rows) -> None:
        served = self._problem.served_per_s
        _grant(served, self._offered, values, self.done, self._share, self._service, self.owner)
        self.done += len(values)

    def worth(self) -> float:
        delay_ms, lacking_rbs = self._prospect()
        return -self.items * math.log(delay_ms) - _PENALTY_PER_RB * max(lacking_rbs, 0.0)

    def _prospect(self) -> tuple[float, float]:
        arrival, free_rbs = self._problem.tasks_per_s, self.items - self.done
        return _split(arrival, self._needed, self._typical, self._service, free_rbs, self._share)


@kernel
def _split(
    arrival: Floats, needed: Floats, typical: Floats, service: Floats, free_rbs: int, share: Floats
) -> tuple[float, float]:
    """Fill `share` with each device's RBs to come; return the summed delay and the RBs lacking.

    Water-filling: above its threshold, a device's spare rate is `level * sqrt(typical)`.
    """
    lacking, level = -float(free_rbs), math.inf
    for d in range(len(share)):
        lacking += max(needed[d] - service[d], 0.0) / typical[d]
    for _ in range(6):
        rbs, width = -lacking, 0.0
        for d in range(len(share)):
            root, floor = math.sqrt(typical[d]), max(needed[d], service[d]) - arrival[d]
            if level * root > floor:
                rbs += floor / typical[d]
                width += 1 / root
        level = rbs / width if lacking < 0 and width > 0 else 0.0
    delay_ms = 0.0
    for d in range(len(share)):
        rate = max(needed[d], service[d], arrival[d] + level * math.sqrt(typical[d]))
        share[d] = (rate - service[d]) / typical[d]
        delay_ms += 1e3 / (rate - arrival[d])
    return delay_ms, lacking


@kernel
def _describe(
    served: Floats,
    arrival: Floats,
    needed: Floats,
    typical: Floats,
    service: Floats,
    share: Floats,
    first_rb: int,
    rb_ms: float,
    lacking_rbs: float,
    offered: Ints,
    rows: Rows,
) -> None:
    devices, rbs = served.shape
    free_rbs = rbs - first_rb
    for n in range(len(offered)):
        rb, row = first_rb + n, rows[n]
        for d in range(devices):
            # Keep the devices for which this RB stands for most of their share, best first.
            fit = served[d, rb] / typical[d]
            gain = min(fit, share[d]) + 0.25 * fit + 0.05 * share[d] * devices / free_rbs
            slot = ACTIONS
            while slot > 0 and (offered[n, slot - 1] == NOBODY or row[slot - 1, 0] < gain):
                slot -= 1
                if slot + 1 < ACTIONS:
                    offered[n, slot + 1], row[slot + 1, 0] = offered[n, slot], row[slot, 0]
            if slot < ACTIONS:
                offered[n, slot], row[slot, 0] = d, gain
        for slot in range(min(ACTIONS, devices)):
            d = offered[n, slot]
            fit = served[d, rb] / typical[d]
            spare = service[d] + share[d] * typical[d] - arrival[d]
            row[slot, 1] = fit
            row[slot, 2] = row[slot, 0] - row[1 if slot == 0 else 0, 0]
            row[slot, 3] = min(share[d], 4.0) / 2
            row[slot, 4] = min(max(share[d] - fit, -1.0), 1.0)
            row[slot, 5] = min(max((needed[d] - service[d]) / typical[d], -1.0), 3.0) / 2
            row[slot, 6] = min(share[d] / free_rbs, 1.0)
            row[slot, 7] = min(typical[d] / spare, 3.0)
            row[slot, 8] = min(1e3 * typical[d] / spare**2 / rb_ms, 4.0) / 2
            row[slot, 9] = min(max(lacking_rbs / free_rbs, -1.0), 1.0)
            row[slot, 10] = min(devices / free_rbs, 2.0)
            row[slot, 11] = 1 / math.sqrt(free_rbs)


@kernel
def _grant(
    served: Floats,
    offered: Ints,
    values: Rows,
    first_rb: int,
    share: Floats,
    service: Floats,
    owner: Ints,
) -> None:
    for n in range(len(offered)):
        best = 0
        for slot in range(1, ACTIONS):
            if offered[n, slot] == NOBODY:
                break
            # A device that used up its share earlier in the batch was valued on stale features.
            stale, best_stale = share[offered[n, slot]] < 0, share[offered[n, best]] < 0
            if stale < best_stale or (stale == best_stale and values[n, slot] > values[n, best]):
                best = slot
        d = offered[n, best]
        owner[first_rb + n] = d
        service[d] += served[d, first_rb + n]
        share[d] = share[d] - 1 if share[d] > 1.5 else -1.0
