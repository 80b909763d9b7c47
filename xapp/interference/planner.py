"""Snapshot in, plan out."""

from typing import Literal, get_args

import numpy as np

from xapp.interference.moves import FEATURES
from xapp.interference.network import Network
from xapp.interference.search import STEPS_PER_MS, Ranking, solve
from xapp.interference.snapshot import Plan, Snapshot, to_network, to_plan
from xapp.models import QFunction, Signature, load

Method = Literal["dqn", "hand", "blind"]
METHODS: tuple[Method, ...] = get_args(Method)
SIGNATURE = Signature("masks", feature_version=1, features=FEATURES)

# Budgets by size, which leave room inside periods of 10, 20 and 50 ms.
_CELLS = 2, 7, 12, 40, 57
_BUDGETS_MS = 5.0, 7.0, 14.0, 15.0, 38.0
_UES_PER_CELL = 10
_RETRIES = 3


def default_budget_ms(network: Network) -> float:
    """From 5 ms for two cells to 38 ms for 57, and in proportion beyond. Ten UEs count as a cell."""
    size = max(network.cell_count, len(network.serving) / _UES_PER_CELL)
    return float(np.interp(size, _CELLS, _BUDGETS_MS)) * max(size / _CELLS[-1], 1)


def plan_snapshot(
    snapshot: Snapshot,
    method: Method = "dqn",
    budget_ms: float | None = None,
    seed: int = 0,
    model: QFunction | None = None,
) -> Plan:
    """Plan from a cold start. `model` takes the place of the shipped Q-network.

    The budget becomes a count of steps, so a seed fixes the plan on any machine of one kind.
    The default budget is spent up to three more times if only a few UEs are left short.
    """
    network = to_network(snapshot)
    ranking: Ranking = (model or load(SIGNATURE)) if method == "dqn" else method
    retries = _RETRIES if budget_ms is None else 0
    steps = round((default_budget_ms(network) if budget_ms is None else budget_ms) * STEPS_PER_MS)
    outcome = solve(network, steps, seed, ranking=ranking, retries=retries)
    return to_plan(snapshot, network, outcome.allocation, method)
