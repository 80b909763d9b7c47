"""The search for masks: an opening, then annealing, in rounds of propose, rank and check.

Whatever ranks the moves, the exact model checks them and the best state seen is kept. So a poor
Q-network costs power, but cannot break a limit or harm a UE. Effort is counted in steps of work,
never read from a clock, so a seed fixes the result.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from xapp.interference.annealing import anneal_round
from xapp.interference.generate import generate
from xapp.interference.moves import blank_moves
from xapp.interference.network import Allocation, Network, uncontrolled
from xapp.interference.opening import leap
from xapp.interference.power import Outcome, Rank, begin, fit, lift
from xapp.interference.prices import blank_prices
from xapp.interference.proposals import BLIND, EXACT, FRESHNESS, PROMISE, RECALLED, SMOOTH, propose
from xapp.interference.snapshot import to_network
from xapp.interference.state import Records, build
from xapp.models import QFunction, Rows
from xapp.radio.link import Floats

STEPS_PER_MS = 1000
"""On one core of a recent server."""
OPENING_SHARE = 0.15

Ranking = QFunction | Literal["hand", "blind"]
"""What values the checking of each move: a Q-network, the hand-written rule, or nothing."""

_WORK_PER_STEP = 1000
_MOVES_PER_CELL = 16
_OPENING_MOVES_PER_SUBBAND = 0.7
_LEAST_MOVES = 48
# Temperatures are shares of a cell's stake, from first to last.
_OPENING_TEMPERATURES = 0.05, 0.005
_TEMPERATURES = 0.22, 0.025
_OPENING_POWER = 0.1
_LEAN_PER_SUBBAND = 1 / 16
# How far a charge can grow over a whole phase, in nepers.
_OPENING_GROWTH, _COLD_GROWTH, _WARM_GROWTH = 5.0, 30.0, 8.0
_BOUNTY_CELLS = 10.0
"""Serving one more UE is worth this many cells at full power, while the search goes on."""
_RETRY_UNTIL = 0.8
_RUNS = 1.3
_HEATS = 1.0, 2.3, 5.3
"""Of successive runs. With few UEs the CQI staircase makes deep traps, which take more heat."""
_HAND_TRUST, _HAND_MARGIN = 0.5, 0.6


def hand_ranking(rows: Rows) -> Rows:
    """The baseline: a move's priced promise, drawn toward what it gave if it has lately failed."""
    promise, trust = rows[:, PROMISE], _HAND_TRUST * rows[:, FRESHNESS]
    values: Rows = promise + trust * (rows[:, RECALLED] - promise) + _HAND_MARGIN
    return values


def _check_all(rows: Rows) -> Rows:
    return np.ones(len(rows), np.float32)


class _Kept(NamedTuple):
    rank: Rank
    bands: Records
    sizes: Records
    drifts: Records
    demands: Floats


class Search:
    """The phases of one network's search, and the best state that they have seen."""

    def __init__(
        self,
        network: Network,
        start: Allocation,
        seed: int,
        ranking: Ranking,
        floor_dbm: Floats | None = None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        self._network, self._should_stop = network, should_stop
        self._detail = BLIND if ranking == "blind" else EXACT
        baselines = {"hand": hand_ranking, "blind": _check_all}
        self._value = baselines[ranking] if isinstance(ranking, str) else ranking
        self.state = state = build(network, start.subbands_on, floor_dbm)
        begin(state)
        self._full_w = state.cells["subband_w"] * network.subband_count
        state.totals["bounty_w"] = _BOUNTY_CELLS * self._full_w.max()
        state.totals["random"] = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        self._prices = blank_prices(state)
        self._room = max(_MOVES_PER_CELL * network.cell_count, _LEAST_MOVES)
        self._opening_room = max(int(_OPENING_MOVES_PER_SUBBAND * state.bands.size), _LEAST_MOVES)
        self.moves = blank_moves(network.cell_count, max(self._room, self._opening_room))
        self.origin = self.best = self.keep((len(state.ues) + 1, 0, 0.0))

    def keep(self, rank: Rank) -> _Kept:
        state = self.state
        arrays = state.bands, state.cells["size"], state.cells["drift"], state.ues["demand"]
        return _Kept(rank, *(array.copy() for array in arrays))

    def fit(self, kept: _Kept) -> Outcome:
        self._restore(kept)
        return fit(self._network, self.state)

    def run_cold(self, steps: float, heat: float) -> Iterator[int]:
        """Start afresh, with every target granted. Yields as `anneal` does."""
        state = self.state
        self._restore(self.origin)
        state.ues["demand"], state.cells["charge_w"] = state.ues["target"], self._full_w
        if self._detail != BLIND:
            self._open(OPENING_SHARE * steps)
            steps *= 1 - OPENING_SHARE
        return self.anneal(steps, heat, _COLD_GROWTH)

    def anneal(self, steps: float, heat: float, growth: float) -> Iterator[int]:
        """Anneal from the present state, yielding after each round how many moves it proposed."""
        state, moves, (hot, cold) = self.state, self.moves, _TEMPERATURES
        lean = _LEAN_PER_SUBBAND * self._network.subband_count / max(heat, 1) ** 2
        lift(state)
        for done, advance in self._rounds(steps):
            temperature, leaning = (
                cold * (heat * hot / cold) ** (1 - done),
                lean * (1 - done) ** 0.5,
            )
            count = propose(
                state, self._prices, moves, self._room, self._detail, temperature, leaning
            )
            values = self._value(moves.rows[:count])[:count]
            rank = anneal_round(
                state, moves, values, math.exp(growth * advance), done < _RETRY_UNTIL
            )
            if rank < self.best.rank:
                self.best = self.keep(rank)
            yield count

    def _open(self, steps: float) -> None:
        state, prices, moves, (hot, cold) = (
            self.state,
            self._prices,
            self.moves,
            _OPENING_TEMPERATURES,
        )
        state.cells["need"] = _OPENING_POWER
        leap(state, prices, moves, np.zeros(0, np.float32), 1.0)
        for done, advance in self._rounds(steps):
            temperature = hot * (cold / hot) ** done
            count = propose(state, prices, moves, self._opening_room, SMOOTH, temperature, 0.0)
            promise = moves.rows[:count, PROMISE].copy()
            leap(state, prices, moves, promise, math.exp(_OPENING_GROWTH * advance))

    def _rounds(self, steps: float) -> Iterator[tuple[float, float]]:
        """For each round, the share of the steps that is done, and that the last round took."""
        work, budget = self.state.totals["work"], steps * _WORK_PER_STEP
        work[0], before = 0, 0.0
        while work.item() < budget and not self._should_stop():
            done = work.item() / budget
            yield done, done - before
            before = done

    def _restore(self, kept: _Kept) -> None:
        state = self.state
        _, state.bands[:], state.cells["size"], state.cells["drift"], state.ues["demand"] = kept


def solve(
    network: Network, steps: int, seed: int = 0, *, ranking: Ranking = "hand", retries: int = 0
) -> Outcome:
    """Plan from a cold start. The outcome harms nobody, whatever the ranking and the steps.

    While only a few UEs are left short, search for as long again, up to `retries` times.
    """
    search = Search(network, uncontrolled(network), seed, ranking)
    if not _has_choice(network):
        return search.fit(search.origin)
    # Several short runs beat a long one where a run is too small to average out its bad luck.
    round_steps = len(search.state.links) * network.subband_count + 300
    runs = max(round(_RUNS * math.sqrt(steps / round_steps)), 1)
    for run in range(runs * (1 + retries)):
        harmed, short, _ = search.best.rank
        if run >= runs and not (harmed or 0 < short <= 2 + len(network.serving) // 30):
            break
        deque(search.run_cold(steps / runs, _HEATS[run % len(_HEATS)]), maxlen=0)
    last = search.keep(search.best.rank)
    outcomes = [search.fit(search.best)]
    if outcomes[0].short.any() or last.rank[0]:
        outcomes += search.fit(last), search.fit(search.origin)
    return min(outcomes, key=lambda outcome: outcome.rank)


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
    """Search from `start`'s masks. The outcome is never worse than `fit_powers` gives for them.

    `heat` is the first temperature, as a share of a cold start's. Each cell left with a new mask
    must save `change_cost` times the mean cell's power, or help to serve one more UE.
    `should_stop` is asked before every round.
    """
    search = Search(network, start, seed, ranking, floor_dbm, should_stop)
    state, first = search.state, search.fit(search.origin)
    if not _has_choice(network):
        return first
    state.totals["change_w"] = change_cost * first.allocation.radiated_w / network.cell_count
    state.ues["demand"] = np.maximum(state.ues["demand"], state.ues["guarantee"])
    state.cells["charge_w"] = state.totals["bounty_w"]
    search.best = unchanged = search.keep(first.rank)
    deque(search.anneal(steps, heat, _WARM_GROWTH), maxlen=0)
    if search.best is unchanged:
        return first
    return min(first, search.fit(search.best), key=lambda outcome: outcome.rank)


def warm_up() -> None:
    """Compile every kernel, or load it from the cache."""
    solve(to_network(generate("regular", 3, 6, 4, seed=0)), steps=100)


def _has_choice(network: Network) -> bool:
    return network.subband_count > 1 and not network.fixed.all()
