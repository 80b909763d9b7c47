"""Snapshot in, plan out."""

import time
from typing import Literal, get_args

from xapp.interference.network import uncontrolled
from xapp.interference.search import STEPS_PER_MS, improve
from xapp.interference.snapshot import Plan, Snapshot, to_network, to_plan
from xapp.models import QFunction, Signature

Method = Literal["dqn", "hand", "blind"]
METHODS: tuple[Method, ...] = get_args(Method)
SIGNATURE = Signature("masks", feature_version=1, features=16)


def plan_snapshot(
    snapshot: Snapshot,
    method: Method = "dqn",
    budget_ms: float | None = None,
    seed: int = 0,
    model: QFunction | None = None,
) -> Plan:
    """Plan from a cold start. Call `search.warm_up` first to keep compilation out of `solve_ms`."""
    began_s = time.perf_counter()
    network = to_network(snapshot)
    steps = max(round((budget_ms or 5 + 0.5 * network.cell_count) * STEPS_PER_MS), 1)
    ranking: Literal["hand", "blind"] = "blind" if method == "blind" else "hand"
    outcome = improve(network, uncontrolled(network), steps, seed, ranking=ranking, heat=1.0)
    plan = to_plan(snapshot, network, outcome.allocation, method)
    return plan.model_copy(update={"solve_ms": round((time.perf_counter() - began_s) * 1e3, 3)})
