"""Mean path gain from geometry: path loss, antenna patterns and shadowing."""

import math

import numpy as np

from e2sim.scenarios.schema import Scenario
from e2sim.world.arrays import Floats, Ints, Singles
from e2sim.world.cells import Cells
from e2sim.world.fields import MAP_SIZE, POINTS_PER_DECORRELATION, shadow_map
from e2sim.world.ues import MAX_LINKS
from xapp.jit import kernel

UE_HEIGHT_M = 1.5

# Loss in dB at 1 m and 1 GHz, per decade of distance, and per decade of frequency. UMa and UMi
# are the non-line-of-sight laws of TR 38.901, Table 7.4.1-1; cubic is the interference paper's.
_LAWS = {"uma": (13.54, 39.08, 20.0), "umi": (22.4, 35.3, 21.3), "cubic": (0.0, 30.0, 0.0)}
_NEAREST_M = 10.0
_BEAMWIDTH_DEG, _FRONT_TO_BACK_DB = 70.0, 25.0
_VERTICAL_BEAMWIDTH_DEG, _VERTICAL_SIDE_LOBE_DB = 10.0, 20.0


class Propagation:
    """A pure function of place, once the shadow map is drawn."""

    def __init__(self, scenario: Scenario, cells: Cells, rng: np.random.Generator) -> None:
        channel = scenario.channel
        at_1_m_db, self._slope_db, per_decade_db = _LAWS[channel.path_loss]
        at_1_m_db += per_decade_db * math.log10(scenario.carrier.frequency_ghz)
        self._place = cells.position_m[:, 0] + 1j * cells.position_m[:, 1]
        # A cell's distance counts for less the more power it has.
        self._nearness = 10 ** (-cells.p_max_dbm / self._slope_db)
        # Half of the shadowing's variance is the UE's own, so sites correlate by 0.5.
        self._shadow_db = shadow_map(rng) * np.float32(channel.shadowing_db / math.sqrt(2))
        self._points_per_m = POINTS_PER_DECORRELATION / channel.decorrelation_m
        self._table = np.column_stack(
            [
                cells.position_m,
                cells.height_m - UE_HEIGHT_M,
                cells.antenna_gain_dbi - at_1_m_db,
                cells.sectored,
                cells.azimuth_deg,
                cells.tilt_deg,
                rng.integers(MAP_SIZE, size=(len(cells.sites), 2))[cells.site],
            ]
        )

    def nearest(self, position_m: Floats) -> Ints:
        """(ues, links) The cells heard at each of the (ues, 2) places, in the order of index."""
        if len(self._place) <= MAX_LINKS:
            return np.tile(np.arange(len(self._place)), (len(position_m), 1))
        places = position_m[:, :1] + 1j * position_m[:, 1:]
        remoteness = abs(places - self._place) * self._nearness
        return np.sort(np.argpartition(remoteness, MAX_LINKS - 1)[:, :MAX_LINKS])

    def gain(self, position_m: Floats, links: Ints, loss_db: Floats) -> Singles:
        """(ues, links) Path gain as a ratio, after each UE's own `loss_db`."""
        gain = np.empty(links.shape, np.float32)
        model = (self._table, self._slope_db, self._shadow_db, self._points_per_m)
        _gain(position_m, links, loss_db, *model, gain)
        return gain


@kernel
def _gain(
    position_m: Floats,
    links: Ints,
    loss_db: Floats,
    table: Floats,
    slope_db: float,
    shadow_db: Singles,
    points_per_m: float,
    gain: Singles,
) -> None:
    for ue in range(len(links)):
        x, y = position_m[ue, 0], position_m[ue, 1]
        own_db = _shadow(shadow_db, x * points_per_m, y * points_per_m) - loss_db[ue]
        for link in range(links.shape[1]):
            cell = table[links[ue, link]]
            east, north, height = x - cell[0], y - cell[1], cell[2]
            ground = max(math.sqrt(east * east + north * north), _NEAREST_M)
            db = own_db + cell[3] - slope_db / 2 * math.log10(ground * ground + height * height)
            db += _shadow(shadow_db, x * points_per_m + cell[7], y * points_per_m + cell[8])
            if cell[4]:
                aside = (math.degrees(math.atan2(north, east)) - cell[5] + 180) % 360 - 180
                below = math.degrees(math.atan(height / ground)) - cell[6]
                vertical = min(12 * (below / _VERTICAL_BEAMWIDTH_DEG) ** 2, _VERTICAL_SIDE_LOBE_DB)
                db -= min(12 * (aside / _BEAMWIDTH_DEG) ** 2 + vertical, _FRONT_TO_BACK_DB)
            gain[ue, link] = math.exp(db * (math.log(10) / 10))


@kernel
def _shadow(field: Singles, x: float, y: float) -> float:
    """Bilinear interpolation in the periodic map."""
    i, j = math.floor(x), math.floor(y)
    u, v, last = x - i, y - j, MAP_SIZE - 1
    near = (1 - v) * field[i & last, j & last] + v * field[i & last, (j + 1) & last]
    far = (1 - v) * field[(i + 1) & last, j & last] + v * field[(i + 1) & last, (j + 1) & last]
    return float((1 - u) * near + u * far)
