"""One arm's tasks, from the moment that a device makes one until it has the result."""

from typing import Any

from e2sim.results.histogram import Histogram
from e2sim.world.arrays import Floats
from e2sim.world.offload import Path
from e2sim.world.tasks import Task


class Delays:
    """Counts the tasks made from now on. `max_delay_s` (slots,) may be changed in place."""

    def __init__(self, path: Path, last_task: int, max_delay_s: Floats) -> None:
        self._path, self._last_task, self._max_delay_s = path, last_task, max_delay_s
        self._delay_ms = Histogram()
        self._sum_s = 0.0
        self._ended = self._refused = self._late = 0
        self._before = path.compute.forwarded, path.compute.timed_out
        path.on_end = self._count

    def figures(self, newest_task: int, now_s: float) -> dict[str, Any]:
        """A refused task is late, and so is one still under way at `now_s` that is overdue."""
        compute = self._path.compute
        under_way = [task for task in self._path.under_way.values() if task.id > self._last_task]
        overdue = sum(bool(now_s - t.made_s > self._max_delay_s[t.device]) for t in under_way)
        judged = self._ended + overdue
        return {
            "late_tasks": (self._late + overdue) / judged if judged else None,
            "delay_ms": {
                "mean": 1e3 * self._sum_s / self._ended if self._ended else None,
                "p99": self._delay_ms.percentile(99),
            },
            "tasks": {
                "made": newest_task - self._last_task,
                "finished": self._ended - self._refused,
                "refused": self._refused,
                "under_way": len(under_way),
                "forwarded": compute.forwarded - self._before[0],
                "decisions_missed": compute.timed_out - self._before[1],
            },
        }

    def _count(self, task: Task, delay_s: float, refused: bool) -> None:
        if task.id > self._last_task:
            self._ended += 1
            self._refused += refused
            self._late += refused or bool(delay_s > self._max_delay_s[task.device])
            self._sum_s += delay_s
            self._delay_ms.add(delay_s * 1e3)
