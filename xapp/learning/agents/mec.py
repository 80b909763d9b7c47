"""The MEC agent: which server runs each task, and on how many cores."""

from collections.abc import Sequence

import numpy as np

from xapp.errors import InputError
from xapp.learning import slicing
from xapp.learning.agent import Agent, Play
from xapp.slicing import generate
from xapp.slicing.compute_agent import ACTIONS, SIGNATURE, ComputeEpisode
from xapp.slicing.evaluation import evaluate_mec
from xapp.slicing.problems import ComputeProblem
from xapp.slicing.snapshots import ComputeSnapshot


def _environment(rng: np.random.Generator, recorded: Sequence[ComputeSnapshot]) -> Play:
    given = (ComputeProblem.from_snapshot(snapshot) for snapshot in recorded if snapshot.tasks)
    problems = [problem for problem in given if _offers_a_choice(ComputeEpisode(problem))]
    if recorded and not problems:
        raise InputError("no task in the snapshots can meet its threshold; record others")

    def start() -> ComputeEpisode:
        if problems:
            return ComputeEpisode(problems[rng.integers(len(problems))])
        tasks, servers = int(rng.integers(2, 37)), int(rng.integers(2, 7))
        snapshot = generate.compute_snapshot(rng, tasks, servers, rng.uniform(0.4, 1.0))
        return ComputeEpisode(ComputeProblem.from_snapshot(snapshot))

    return slicing.player(rng, start)


def _offers_a_choice(episode: ComputeEpisode) -> bool:
    return bool(episode.offer(episode.items)[1].any())


AGENT = Agent(SIGNATURE, slicing.settings(ACTIONS), _environment, evaluate_mec, "compute-slice")
