"""How long the xApp takes over a period, as the nodes see it."""

import time
from collections.abc import Sequence

from e2sim.platform import E2Node, RanFunction, Subscription
from e2sim.results.histogram import Histogram
from xapp.e2 import e2ap


class LoopTimer:
    """From a period's last indication sent to the last control received before the next one's.

    A period that brings no control is not counted.
    """

    def __init__(self) -> None:
        self._reported_s: float | None = None
        self._controlled_s: float | None = None
        self.reset()

    def reset(self) -> None:
        self.loop_ms = Histogram()
        self.first_control_s: float | None = None

    def period_reported(self) -> None:
        if self._reported_s is not None and self._controlled_s is not None:
            self.loop_ms.add((self._controlled_s - self._reported_s) * 1e3)
        self._reported_s, self._controlled_s = time.time(), None

    def control_received(self) -> None:
        self._controlled_s = time.time()
        self.first_control_s = self.first_control_s or self._controlled_s


class TimedNode:
    """A node whose controls stop the timer."""

    def __init__(self, node: E2Node, timer: LoopTimer) -> None:
        self.name, self._node, self._timer = node.name, node, timer

    @property
    def ran_functions(self) -> Sequence[RanFunction]:
        return self._node.ran_functions

    def subscribe(self, subscription: Subscription, /) -> None:
        self._node.subscribe(subscription)

    def unsubscribe(self, instance_id: int, /) -> None:
        self._node.unsubscribe(instance_id)

    def control(
        self, request: e2ap.ControlRequest, /
    ) -> e2ap.ControlAck | e2ap.ControlFailure | None:
        self._timer.control_received()
        return self._node.control(request)
