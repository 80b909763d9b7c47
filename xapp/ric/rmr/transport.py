"""The interface that both RMR transports offer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from xapp.ric.rmr.message import NO_SUBSCRIPTION, Message

OnMessage = Callable[[Message], None]


@dataclass(slots=True)
class Counters:
    """Totals since the start."""

    received: int = 0
    sent: int = 0
    malformed: int = 0
    """Frames and route records that could not be read."""
    dropped: int = 0
    """Old indications shed under overload, and messages for a peer that was not there."""
    unrouted: int = 0
    """Messages refused because no route matched."""


class Transport(Protocol):
    """Sends and receives RMR messages. Every method belongs to the event loop's thread."""

    name: str
    counters: Counters
    data_port: int
    route_port: int | None
    """With `data_port`, the port in use once `start` has returned."""

    async def start(self, on_message: OnMessage) -> None:
        """Listen, without waiting for routes. An exception in `on_message` is logged."""

    def send(self, message: Message) -> bool:
        """Send by the route table, without blocking. False if there is no route or no room.

        RMR has no delivery receipt, so True does not mean that the message arrived. A payload or
        node name that is too long raises `MessageError`.
        """

    def reply(self, request: Message, message_type: int, payload: bytes) -> bool:
        """Return a message to the sender of `request`, with the same node and ids."""

    def has_route(
        self, message_type: int, meid: str = "", subscription_id: int = NO_SUBSCRIPTION
    ) -> bool:
        """Say whether the route table has a receiver for such a message."""

    async def close(self) -> None:
        """Give queued messages a moment to leave, then stop."""
