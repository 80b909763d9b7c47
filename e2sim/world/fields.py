"""Random fields, drawn once and then only looked up, each link at an offset of its own.

Both are periodic, being filtered white noise from an FFT.
"""

import numpy as np

from e2sim.world.arrays import Singles

MAP_SIZE = 512
POINTS_PER_DECORRELATION = 8
SAMPLES_PER_WAVELENGTH = 8
_RECEIVE_ANTENNAS = 2
_PATHS = 12
_FREQUENCIES = 48


def shadow_map(rng: np.random.Generator) -> Singles:
    """(MAP_SIZE, MAP_SIZE) Unit Gaussian with correlation exp(-distance / decorrelation)."""
    lag = np.fft.fftfreq(MAP_SIZE, 1 / MAP_SIZE)
    correlation = np.exp(-np.hypot(lag[:, None], lag) / POINTS_PER_DECORRELATION)
    spectrum = np.sqrt(np.abs(np.fft.rfft2(correlation)))
    field = np.fft.irfft2(spectrum * np.fft.rfft2(rng.standard_normal(correlation.shape)))
    return np.asarray((field - field.mean()) / field.std(), dtype=np.float32)


def fading_trace(
    rng: np.random.Generator, samples: int, parts: int, bandwidth_hz: float, delay_spread_s: float
) -> Singles:
    """(samples, parts) Power gain with mean 1, along a path and across equal parts of the band.

    Rayleigh paths with Clarke's Doppler spectrum and an exponential delay profile. The power is
    averaged over each part of the band and over two receive antennas.
    """
    # Clarke's spectrum has poles at its edges, so each bin takes the integral over its width.
    doppler = np.fft.fftfreq(samples) * SAMPLES_PER_WAVELENGTH
    half_bin = SAMPLES_PER_WAVELENGTH / samples / 2
    upper, lower = (np.arcsin(np.clip(doppler + edge, -1, 1)) for edge in (half_bin, -half_bin))
    phases = rng.uniform(0, 2 * np.pi, (_RECEIVE_ANTENNAS, _PATHS, samples))
    paths = np.fft.ifft(np.sqrt(upper - lower) * np.exp(1j * phases)).astype(np.complex64)

    # Paths of equal power, at the quantiles of the delay profile.
    delay_s = -delay_spread_s * np.log((np.arange(_PATHS) + 0.5) / _PATHS)
    points = -(-_FREQUENCIES // parts)
    frequency_hz = np.linspace(0, bandwidth_hz, parts * points, endpoint=False)
    steering = np.exp(-2j * np.pi * delay_s[:, None] * frequency_hz).astype(np.complex64)
    power = (np.abs(paths.transpose(0, 2, 1) @ steering) ** 2).sum(axis=0)
    gain = power.reshape(samples, parts, points).sum(axis=2)
    return np.ascontiguousarray(gain / gain.mean(axis=0), dtype=np.float32)
