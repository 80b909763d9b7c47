"""What the platform asks of an E2 node. Calls stand in for E2AP on SCTP, which no xApp sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from xapp.e2 import e2ap


@dataclass(frozen=True)
class RanFunction:
    """A RAN function as E2 Setup announces it; `definition` is in its service model's encoding."""

    id: int
    oid: str
    definition: bytes
    revision: int = 1


@dataclass(frozen=True)
class Action:
    """One action of a subscription; `type` is report, insert or policy."""

    id: int
    type: str
    definition: bytes


@dataclass(frozen=True)
class Subscription:
    """A RIC Subscription Request. Its indications carry the same three ids."""

    requestor_id: int
    instance_id: int
    ran_function_id: int
    event_trigger: bytes
    actions: tuple[Action, ...]


class SubscriptionRefusedError(Exception):
    """A RIC Subscription Failure. The text is the cause, as "ricRequest/action-not-supported"."""


class E2Node(Protocol):
    """A base station, as the E2 termination sees it."""

    @property
    def name(self) -> str:
        """The name that the platform derives from the node's global id."""

    @property
    def ran_functions(self) -> Sequence[RanFunction]:
        """What the node offers."""

    def subscribe(self, subscription: Subscription, /) -> None:
        """Start reporting. Raise `SubscriptionRefusedError` or `MessageError` to refuse.

        `TimeoutError` stands for a node that does not answer.
        """

    def unsubscribe(self, instance_id: int, /) -> None:
        """Stop reporting. A disconnection ends every subscription in this way."""

    def control(
        self, request: e2ap.ControlRequest, /
    ) -> e2ap.ControlAck | e2ap.ControlFailure | None:
        """Act on a control, and return the answer, if there is one yet."""
