"""The default interference agent, which learns which of the search's moves are worth checking.

An action is the exact check of one proposed move. Its reward is the margin by which annealing
accepts the move, if it does, less a price for the time that the check takes. After an accepted
move the agent may go on with the same cell's next proposals; stopping is worth zero.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from xapp.interference.evaluation import evaluate
from xapp.interference.generate import LAYOUTS, generate
from xapp.interference.network import Network, uncontrolled
from xapp.interference.planner import SIGNATURE
from xapp.interference.proposals import IMPORTANCE
from xapp.interference.search import Search
from xapp.interference.snapshot import Snapshot, to_network
from xapp.learning.agent import Agent, Play, Settings, Transitions
from xapp.models import QFunction, Rows

_CANDIDATES = 6
R = dict(price=0.012, power=0.5, imp=0.5, base=0.0)


def _draw_network(rng: np.random.Generator, snapshots: Sequence[Snapshot]) -> Network:
    if snapshots:
        return to_network(snapshots[rng.integers(len(snapshots))])
    cells = round(np.exp(rng.uniform(np.log(2), np.log(64))))
    network = to_network(
        generate(
            LAYOUTS[rng.integers(len(LAYOUTS))],
            cells,
            ues=cells * int(rng.integers(1, 11)),
            subbands=int(rng.choice([3, 4, 6, 8, 8, 8, 10, 13, 13, 17, 25, 48])),
            seed=int(rng.integers(2**32, 2**62)),
            short_share=rng.uniform(0.02, 0.25),
        )
    )
    # Some networks have a target of their own for each UE, and some cannot serve everyone.
    spread, level = rng.choice([0, 0, 0.3]), rng.choice([1, 1, 1, 1, 1, 1.6])
    factors = level * rng.lognormal(0, spread, len(network.serving))
    return replace(network, target_mbps=network.target_mbps * factors)


def _episode(
    rng: np.random.Generator, network: Network, q: QFunction, epsilon: float
) -> Iterator[Transitions]:
    def explore(rows: Rows) -> Rows:
        values = q(rows)
        return np.where(rng.random(len(rows)) < epsilon, np.abs(values), values)

    steps = min(2000 + 500 * network.cell_count, 30000)
    search = Search(network, uncontrolled(network), int(rng.integers(2**32)), explore)
    last = None
    for count in search.run_cold(steps, rng.choice([0.3, 1.0, 1.0, 1.0, 2.3])):
        moves, rows = search.moves.moves[:count], search.moves.rows[:count]
        if last is not None and count:
            features, reward, cells, accepted = last
            places = moves["cell"].searchsorted(cells)[:, None] + np.arange(_CANDIDATES)
            allowed = (places < count) & (moves["cell"].take(places, mode="clip") == cells[:, None])
            yield Transitions(
                features,
                np.zeros(len(cells), np.int32),
                reward,
                rows.take(places, axis=0, mode="clip"),
                allowed,
                ~accepted,
            )
        checked = np.isfinite(moves["gain_w"])
        made, features = moves[checked], rows[checked]
        margin = (made["gain_w"] + made["allowance_w"]) / search.state.cells["stake_w"][
            made["cell"]
        ]
        worth = ((4 * margin).clip(0, 2) ** R["power"] * (margin > 0)) * features[
            :, IMPORTANCE
        ] ** R["imp"]
        last = features, (worth - R["price"]).astype(np.float32), made["cell"], margin > 0


def _environment(rng: np.random.Generator, snapshots: Sequence[Snapshot]) -> Play:
    def play(q: QFunction, epsilon: float) -> Transitions:
        while not (rounds := list(_episode(rng, _draw_network(rng, snapshots), q, epsilon))):
            pass
        return Transitions(*map(np.concatenate, zip(*rounds, strict=True)))

    return play


AGENT = Agent(
    SIGNATURE,
    Settings(
        steps=1_000_000,
        hidden=(32, 32),
        candidates=_CANDIDATES,
        discount=0.3,
        stop_value=0.0,
        learning_rate=3e-3,
        final_learning_rate=5e-5,
        batch_size=256,
        replay_size=300_000,
        warm_up_steps=20_000,
        steps_per_update=64,
        last_epsilon=0.15,
        exploring_share=0.1,
    ),
    _environment,
    evaluate,
    kind="interference",
)
