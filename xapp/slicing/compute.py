"""A server and cores for the tasks of one sharing group: fewest late, then least summed delay."""

from xapp.models import QFunction
from xapp.slicing.compute_agent import ComputeEpisode
from xapp.slicing.compute_search import improve
from xapp.slicing.episode import play
from xapp.slicing.problems import ComputeProblem, Placements

_STEPS_PER_MS = 150_000


def place(
    problem: ComputeProblem, q: QFunction, budget_ms: float | None = None, seed: int = 0
) -> Placements:
    """A task is on time, or else it has no server.

    The search's budget is turned into steps at a fixed rate, so the seed fixes the plan.
    """
    episode = ComputeEpisode(problem)
    if not episode.items:
        return episode.plan
    play(episode, q)
    if budget_ms is None:
        budget_ms = 0.5 + 0.03 * episode.items
    return improve(problem, episode.plan.server, int(budget_ms * _STEPS_PER_MS), seed)
