"""The gNB agent: which device gets the next uplink RB."""

from collections.abc import Sequence

import numpy as np

from xapp.errors import InputError
from xapp.learning import slicing
from xapp.learning.agent import Agent, Play
from xapp.slicing import generate, radio
from xapp.slicing.evaluation import evaluate_gnb
from xapp.slicing.problems import RadioProblem
from xapp.slicing.radio_agent import ACTIONS, SIGNATURE, RadioEpisode
from xapp.slicing.snapshots import RadioSnapshot


def _environment(rng: np.random.Generator, recorded: Sequence[RadioSnapshot]) -> Play:
    admitted = (_admitted(snapshot) for snapshot in recorded)
    problems = [problem for problem in admitted if len(problem.tasks_per_s)]
    if recorded and not problems:
        raise InputError("no device in the snapshots can meet its threshold; record others")

    def start() -> RadioEpisode:
        if problems:
            return RadioEpisode(problems[rng.integers(len(problems))])
        devices = int(rng.integers(3, 17))
        rbs = int(devices * rng.uniform(2.5, 7))
        snapshot = generate.radio_snapshot(rng, devices, rbs, rng.uniform(0.4, 1.0))
        return RadioEpisode(_admitted(snapshot))

    return slicing.player(rng, start)


def _admitted(snapshot: RadioSnapshot) -> RadioProblem:
    problem = RadioProblem.from_snapshot(snapshot)
    return problem.only(radio.admit(problem))


AGENT = Agent(SIGNATURE, slicing.settings(ACTIONS), _environment, evaluate_gnb, "radio-slice")
