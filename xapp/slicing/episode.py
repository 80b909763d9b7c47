"""An agent's episode: items, be they RBs or tasks, are given out one decision each."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from xapp.models import QFunction, Rows

_MAX_ROUNDS = 24
"""Items are decided in batches, because a call of the network costs as much as 100 rows."""


class Episode(Protocol):
    """A plan under construction."""

    items: int
    done: int
    """How many items have been decided."""

    def offer(self, count: int) -> tuple[Rows, NDArray[np.bool_]]:
        """The next items' actions as (count, actions, features), and which of them are allowed."""

    def take(self, values: Rows) -> None:
        """Give each offered item its best action that is still allowed, by (count, actions)."""

    def worth(self) -> float:
        """The log of the inverse of the summed delay in prospect, less a penalty if infeasible.

        It is scaled by the number of items, so that one decision matters as much at any size.
        Its change is a step's reward, and the changes add up to the paper's reward, in logs.
        """


def play(episode: Episode, q: QFunction) -> None:
    """Decide every item by its highest Q-value."""
    batch = -(-episode.items // _MAX_ROUNDS)
    while episode.done < episode.items:
        rows, allowed = episode.offer(min(batch, episode.items - episode.done))
        episode.take(q(rows.reshape(-1, rows.shape[-1])).reshape(allowed.shape))


def greedy(rows: Rows) -> Rows:
    """The rule that stands in for a network: each agent's first feature is the gain at hand."""
    return rows[:, 0].copy()
