"""Snapshot in, plan out."""

from typing import Literal, get_args

from xapp.interference.moves import FEATURES
from xapp.interference.search import STEPS_PER_MS, Ranking, default_steps, solve
from xapp.interference.snapshot import Plan, Snapshot, to_network, to_plan
from xapp.models import QFunction, Signature, load

Method = Literal["dqn", "hand", "blind"]
METHODS: tuple[Method, ...] = get_args(Method)
SIGNATURE = Signature("masks", feature_version=1, features=FEATURES)

_RETRIES = 3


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
    if budget_ms is None:
        outcome = solve(network, default_steps(network), seed, ranking=ranking, retries=_RETRIES)
    else:
        outcome = solve(network, round(budget_ms * STEPS_PER_MS), seed, ranking=ranking)
    return to_plan(snapshot, network, outcome.allocation, method)
