"""A server and cores for the tasks of one sharing group: fewest late, then least summed delay."""

from xapp.models import QFunction
from xapp.slicing.compute_agent import ComputeEpisode
from xapp.slicing.compute_search import improve
from xapp.slicing.episode import play
from xapp.slicing.problems import NOBODY, ComputeProblem, Placements

_STEPS_PER_MS = 150_000
_OVERLOAD_EFFORT = 3


def place(
    problem: ComputeProblem, q: QFunction, budget_ms: float | None = None, seed: int = 0
) -> Placements:
    """A task is on time, or else it has no server.

    The search's budget is turned into steps at a fixed rate, so the seed fixes the plan.
    With no budget given, longer searches follow if any task is still late.
    """
    episode = ComputeEpisode(problem)
    if not episode.items:
        return episode.plan
    play(episode, q)
    steps = int(_STEPS_PER_MS * (0.4 + 0.022 * episode.items if budget_ms is None else budget_ms))
    plan = improve(problem, episode.plan.server, steps, seed)
    if budget_ms is None and NOBODY in plan.server:
        plan = improve(problem, plan.server, _OVERLOAD_EFFORT * steps, seed + 1, thrifty=True)
        return improve(problem, plan.server, steps, seed + 2)
    return plan
