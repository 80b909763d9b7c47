"""What both transports share: sending by a route table, and the route manager's protocol."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod

from xapp.ric.rmr.message import NO_SUBSCRIPTION, Message, MessageType
from xapp.ric.rmr.port import Port
from xapp.ric.rmr.routes import RouteTable, join_endpoint
from xapp.ric.rmr.settings import RmrSettings
from xapp.ric.rmr.transport import Counters, OnMessage

_log = logging.getLogger(__name__)


class RoutedTransport(ABC):
    """Keeps the table current from the seed file and from pushes. A subclass moves the data."""

    def __init__(self, settings: RmrSettings) -> None:
        self.settings = settings
        self.counters = Counters()
        self.data_port = settings.data_port
        self.route_port = settings.route_port
        self._table = RouteTable(())
        self._pushes = Port(self.counters)
        self._asking: asyncio.Task[None] | None = None

    async def start(self, on_message: OnMessage) -> None:
        settings = self.settings
        self.data_port = await self._listen(on_message)
        try:
            self._table = settings.seeded_routes(self.data_port)
            if settings.route_port is None:
                return
            await self._pushes.listen(
                self._on_push, settings.bind_address, settings.route_port, settings.source_host
            )
        except BaseException:
            await self.close()
            raise
        self.route_port = self._pushes.number
        if settings.route_manager:
            self._asking = asyncio.create_task(self._ask(settings.route_manager))

    def send(self, message: Message) -> bool:
        endpoints = self._table.next_endpoints(message.type, message.meid, message.subscription_id)
        if not endpoints:
            self.counters.unrouted += 1
        accepted = [self._send_to(endpoint, message) for endpoint in endpoints]
        return any(accepted)

    def has_route(
        self, message_type: int, meid: str = "", subscription_id: int = NO_SUBSCRIPTION
    ) -> bool:
        return self._table.has_route(message_type, meid, subscription_id)

    async def close(self) -> None:
        if self._asking:
            self._asking.cancel()
        await self._pushes.close()
        await self._stop_listening()

    @abstractmethod
    async def _listen(self, on_message: OnMessage) -> int:
        """Open the data port, and return its number."""

    @abstractmethod
    def _send_to(self, endpoint: str, message: Message) -> bool:
        """Queue a message for one receiver."""

    @abstractmethod
    async def _stop_listening(self) -> None:
        """Flush and close the data port."""

    async def _ask(self, manager: str) -> None:
        source = join_endpoint(self.settings.source_host, self.data_port)
        while not self._table.pushed:
            payload = f"{source} ts={int(time.time())}\n\0".encode()
            request = Message(MessageType.RMRRM_REQ_TABLE, payload, subscription_id=0)
            self._pushes.send(manager, request)
            await asyncio.sleep(self.settings.request_interval_s)

    def _on_push(self, message: Message) -> None:
        # The srsRAN RIC's static table copies indications to this port too.
        if message.type != MessageType.RMRRM_TABLE_DATA:
            return
        outcomes, skipped = self._table.load(message.payload.decode(errors="replace"))
        if skipped:
            self.counters.malformed += len(skipped)
            _log.warning("Skipped %d pushed route records, first at %s", len(skipped), skipped[0])
        for outcome in outcomes:
            state = message.answer(MessageType.RMRRM_TABLE_STATE, outcome.payload())
            self._pushes.reply(message, state._replace(subscription_id=NO_SUBSCRIPTION))
