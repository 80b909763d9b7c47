"""A node of any profile, with the ways in which real ones go wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from e2sim.nodes.node import Node
from e2sim.platform.node import RanFunction, Subscription, SubscriptionRefusedError
from xapp.e2 import e2ap

Fault = Literal[
    "cut-off",
    "refuse-subscriptions",
    "silent",
    "absurd",
    "malformed",
    "foreign",
    "ignore-controls",
    "fail-controls",
    "lose-controls",
    "lose-acks",
]

_FOREIGN_ID = 0x7E57


class FaultyNode:
    """Passes everything on until it is given a fault. It counts what becomes of controls."""

    def __init__(self, node: Node, outcomes: Counter[str]) -> None:
        self.node, self.name = node, node.name
        self.faults: dict[Fault, float] = {}
        """Each with the share of messages that it strikes."""
        self._outcomes = outcomes
        self._rng = node.world.rng.spawn(1)[0]

    @property
    def ran_functions(self) -> Sequence[RanFunction]:
        return self.node.ran_functions

    def subscribe(self, subscription: Subscription, /) -> None:
        if self._strikes("cut-off"):
            raise TimeoutError
        if self._strikes("refuse-subscriptions"):
            raise SubscriptionRefusedError("ricRequest/action-not-supported")
        self.node.subscribe(subscription)

    def unsubscribe(self, instance_id: int, /) -> None:
        self.node.unsubscribe(instance_id)

    def control(
        self, request: e2ap.ControlRequest, /
    ) -> e2ap.ControlAck | e2ap.ControlFailure | None:
        answer: e2ap.ControlAck | e2ap.ControlFailure | None
        if self._strikes("cut-off") or self._strikes("lose-controls"):
            self._outcomes["lost"] += 1
            return None
        if self._strikes("fail-controls"):
            answer = self.node.failure(request, "ricRequest/control-failed-to-execute")
        elif self._strikes("ignore-controls"):
            answer = self.node.acknowledgement(request)
        else:
            answer = self.node.control(request)
        if answer is not None:
            self._outcomes["acked" if isinstance(answer, e2ap.ControlAck) else "failed"] += 1
        return None if self._strikes("lose-acks") else answer

    def messages(self) -> list[e2ap.Indication | e2ap.ControlAck]:
        """What the node sends unasked at `world.now_us`."""
        self.node.reports_absurd_values = self._strikes("absurd")
        sent: list[e2ap.Indication | e2ap.ControlAck] = []
        for indication in self.node.indications():
            if self._strikes("cut-off") or self._strikes("silent"):
                continue
            if self._strikes("foreign"):
                sent.append(replace(indication, requestor_id=_FOREIGN_ID, message=b"foreign"))
                sent.append(e2ap.ControlAck(_FOREIGN_ID, _FOREIGN_ID, indication.ran_function_id))
            if self._strikes("malformed"):
                cut = indication.message[: len(indication.message) // 2]
                indication = replace(indication, message=b"\xff" * 11 + cut)
            sent.append(indication)
        return sent

    def owes_report(self) -> bool:
        """Whether a report will still go out in the present period."""
        mute = self.faults.get("cut-off") == 1 or self.faults.get("silent") == 1
        return not mute and self.node.owes_report()

    def _strikes(self, fault: Fault) -> bool:
        return fault in self.faults and self._rng.random() < self.faults[fault]
