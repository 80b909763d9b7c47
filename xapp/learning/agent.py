"""What an agent gives the trainer: a signature, settings, experience and an evaluation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xapp.models import QFunction, Rows, Signature


class Transitions(NamedTuple):
    """Any number of steps of experience, with `Settings.candidates` rows for each next state."""

    features: Rows
    """(steps, features) The row of the action taken, or the state for a network of fixed size."""
    output: NDArray[np.int32]
    """(steps,) The output that valued the action: 0 for a network shared across actions."""
    reward: Rows
    """(steps,)"""
    next_features: Rows
    """(steps, candidates, features) Padded with any finite values."""
    next_allowed: NDArray[np.bool_]
    """(steps, candidates * outputs) False for padding and for forbidden actions."""
    ended: NDArray[np.bool_]
    """(steps,) True only where nothing can follow. An episode cut by a time limit has not ended."""


Play = Callable[[QFunction, float], Transitions]
"""Act with the current Q-function and exploration rate, for one step or for many episodes."""


@dataclass(frozen=True)
class Settings:
    """Hyper-parameters. Lengths count transitions, except where they say updates."""

    steps: int
    hidden: tuple[int, ...] = (32, 32)
    candidates: int = 1
    discount: float = 0.5
    double: bool = True
    """Let the trained network choose the next action and the target network value it."""
    stop_value: float | None = None
    """The worth of stopping, where the agent may always stop instead of acting."""
    learning_rate: float = 1e-3
    final_learning_rate: float | None = None
    """Reached along a cosine at the last update; None keeps the rate constant."""
    huber_delta: float | None = None
    """Errors beyond this count linearly; None is the squared error."""
    batch_size: int = 128
    replay_size: int = 100_000
    warm_up_steps: int = 1000
    steps_per_update: float = 8.0
    updates_per_call: int = 16
    """Updates fused into one compiled call, which spreads the cost of dispatch."""
    target_period_updates: int = 200
    first_epsilon: float = 1.0
    last_epsilon: float = 0.05
    exploring_share: float = 0.3
    """The share of `steps` over which the exploration rate falls linearly."""
    evaluations: int = 1
    """Evenly spaced; the weights with the least `cost` among them are kept."""


@dataclass(frozen=True)
class Agent:
    """Everything that `xapp train` needs to know about one agent."""

    signature: Signature
    settings: Settings
    environment: Callable[[np.random.Generator, Sequence[Any]], Play]
    """Start playing on the given recorded snapshots or, given none, on generated ones."""
    evaluate: Callable[[QFunction], dict[str, float]]
    """Figures on fixed, generated problems. They include `cost`, where less is better."""
    kind: str
    """The kind of snapshot that it trains on."""
