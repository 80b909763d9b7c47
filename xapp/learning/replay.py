"""The latest transitions, sampled uniformly."""

import numpy as np

from xapp.learning.agent import Transitions
from xapp.models import Signature


class Replay:
    """A ring of fixed capacity."""

    def __init__(self, capacity: int, signature: Signature, candidates: int) -> None:
        self._store = Transitions(
            features=np.zeros((capacity, signature.features), np.float32),
            output=np.zeros(capacity, np.int32),
            reward=np.zeros(capacity, np.float32),
            next_features=np.zeros((capacity, candidates, signature.features), np.float32),
            next_allowed=np.zeros((capacity, candidates * signature.outputs), np.bool_),
            ended=np.zeros(capacity, np.bool_),
        )
        self._capacity = capacity
        self._added = 0

    def add(self, transitions: Transitions) -> None:
        """Store them over the oldest."""
        count = min(len(transitions.reward), self._capacity)
        slots = np.arange(self._added, self._added + count) % self._capacity
        for column, values in zip(self._store, transitions, strict=True):
            column[slots] = values[len(values) - count :]
        self._added += count

    def sample(self, rng: np.random.Generator, batches: int, size: int) -> Transitions:
        """Draw with replacement; every array gains the leading axes (batches, size)."""
        slots = rng.integers(min(self._added, self._capacity), size=(batches, size))
        return Transitions._make(column.take(slots, axis=0) for column in self._store)
