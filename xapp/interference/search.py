"""Annealing over masks, in rounds."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from xapp.interference.generate import generate
from xapp.interference.moves import FEATURES, MOVE, attempt, propose, restart
from xapp.interference.network import Allocation, Network, uncontrolled
from xapp.interference.power import Outcome, begin, fit
from xapp.interference.prices import blank_prices
from xapp.interference.snapshot import to_network
from xapp.interference.state import build
from xapp.models import QFunction
from xapp.radio.link import Floats

Ranking = QFunction | Literal["hand", "blind"]
STEPS_PER_MS = 1000
_WORK_PER_STEP = 1000
T = dict(
    alpha=0.5,
    focus=0.5,
    toggle=0.25,
    draws=3,
    leeway=0.05,
    waves=4,
    charge=2.0,
    decay=0.25,
    admit=0.3,
    hot=0.3,
    cold=0.02,
    per=8,
    margin=0.05,
    every=4,
    drop=2.0,
    growth=1.3,
    bounty=20.0,
    least=32,
)
STATS = np.zeros(4)


def improve(
    network: Network,
    start: Allocation,
    steps: int,
    seed: int = 0,
    *,
    ranking: Ranking = "hand",
    heat: float = 0.2,
    change_cost: float = 0.0,
    floor_dbm: Floats | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> Outcome:
    """Search from `start`'s masks; the outcome is never worse than fitting powers to them."""
    state = build(network, start.subbands_on, floor_dbm)
    begin(state)
    best = fit(network, state)
    if network.subband_count == 1 or network.fixed.all():
        return best
    cells, ues, totals = state.cells, state.ues, state.totals
    P = np.array(list(T.values()), float)
    ues["demand"] = ues["target"]
    totals["random"] = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    full_w = cells["subband_w"] * network.subband_count
    totals["bounty_w"] = T["bounty"] * full_w.max()
    cells["charge_w"] = full_w * totals["level_nepers"] * T["charge"]
    restart(state)
    totals["work"] = 0
    prices = blank_prices(state)
    moves = np.zeros(max(int(T["per"] * len(cells)), int(T["least"])), MOVE)
    rows = np.zeros((len(moves), FEATURES), np.float32)
    work, rounds = totals["work"], 0
    best_rank, kept = best.rank, None
    drop = int(np.ceil(T["drop"] / network.power_step_db))
    while (
        done := (int(work[0]) + 10_000 * rounds) / (steps * _WORK_PER_STEP)
    ) < 1 and not should_stop():
        temperature = heat * T["hot"] * (T["cold"] / T["hot"]) ** done
        count = propose(state, prices, moves, rows, temperature, ranking != "blind", P)
        if ranking == "blind":
            chosen = np.arange(count)
        else:
            score = rows[:count, 0] + rows[:count, 1]
            chosen = (-score).argsort()[: np.count_nonzero(score > -T["margin"])]
        rounds += 1
        STATS[2] += count
        STATS[3] += 1
        rank = attempt(
            state, moves, chosen, drop * (rounds % int(T["every"]) == 0), T["growth"], P, STATS
        )
        if rank < best_rank:
            best_rank, kept = rank, (state.bands.copy(), cells["size"].copy(), ues["demand"].copy())
    if kept is None:
        return best
    state.bands[:], cells["size"], ues["demand"] = kept
    return min(best, fit(network, state), key=lambda outcome: outcome.rank)


def warm_up() -> None:
    """Compile every kernel, or load it from the cache."""
    network = to_network(generate("regular", 3, 6, 4, seed=0))
    improve(network, uncontrolled(network), steps=1)
