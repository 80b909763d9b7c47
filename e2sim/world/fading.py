"""Fast fading: each link reads one shared trace, as fast as its UE moves."""

import numpy as np

from e2sim.scenarios.schema import Scenario
from e2sim.world.arrays import TICK_S, Floats, Ints, Singles
from e2sim.world.fields import SAMPLES_PER_WAVELENGTH, fading_trace
from xapp.jit import kernel

_SAMPLES = 2**14
_LIGHT_MPS = 299_792_458
_STIR_MPS = 0.5 / 3.6
"""Things move around a UE that stands still, so its channel changes too."""


class Fading:
    """A link's gain per sub-band is `trace[row(phase[ue], stride[ue], cell)]`."""

    def __init__(self, scenario: Scenario, slots: int, rng: np.random.Generator) -> None:
        self._channel = scenario.channel
        carrier = scenario.carrier
        self.trace = self.draw(rng, _SAMPLES, carrier.subbands, carrier.bandwidth_mhz * 1e6)
        """(_SAMPLES, subbands)"""
        self.stride: Ints = rng.integers(_SAMPLES // 2, size=slots) * 2 + 1
        """(slots,) Odd, so that no two of a UE's links read the same row."""
        self.phase: Floats = rng.uniform(0, _SAMPLES, slots)
        """(slots,) The distance covered, in rows."""
        wavelength_m = _LIGHT_MPS / (carrier.frequency_ghz * 1e9)
        self._rows_per_mps = TICK_S / wavelength_m * SAMPLES_PER_WAVELENGTH

    def draw(self, rng: np.random.Generator, rows: int, parts: int, width_hz: float) -> Singles:
        """(rows, parts) A trace of this channel over some band."""
        if not self._channel.fading:
            return np.ones((rows, parts), np.float32)
        return fading_trace(rng, rows, parts, width_hz, self._channel.delay_spread_ns * 1e-9)

    def step(self, speed_mps: Floats) -> None:
        """Advance by one tick."""
        self.phase += np.maximum(speed_mps, _STIR_MPS) * self._rows_per_mps


@kernel
def row(phase: float, stride: int, cell: int) -> int:
    """Where in the trace a UE's link to a cell now is."""
    return (int(phase) + stride * cell) & (_SAMPLES - 1)
