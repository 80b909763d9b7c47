"""Percentiles in constant memory, however long the run."""

import math

import numpy as np

from e2sim.world.arrays import Floats

_LEAST = 1e-3
_BINS_PER_E = 250
_BINS = 5_000


class Histogram:
    """Bins 0.4 % wide, from 0.001 to 480,000. Anything less counts as 0."""

    def __init__(self) -> None:
        self._weights = np.zeros(_BINS)

    def add(self, value: float) -> None:
        self._weights[min(int(math.log(max(value / _LEAST, 1)) * _BINS_PER_E), _BINS - 1)] += 1

    def add_all(self, values: Floats, weights: Floats) -> None:
        bins = (np.log(np.maximum(values / _LEAST, 1)) * _BINS_PER_E).astype(int)
        np.add.at(self._weights, np.minimum(bins, _BINS - 1), weights)

    def percentile(self, percent: float) -> float | None:
        """None while it is empty."""
        below = self._weights.cumsum()
        if below[-1] == 0:
            return None
        index = int(np.searchsorted(below, below[-1] * percent / 100))
        return float(f"{_LEAST * math.exp((index + 0.5) / _BINS_PER_E):.4g}") if index else 0.0
