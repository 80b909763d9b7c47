"""An xApp's side of the route manager's protocol."""

import asyncio
import logging
import time

from xapp.ric.rmr.message import NO_SUBSCRIPTION, Message, MessageType
from xapp.ric.rmr.port import Port
from xapp.ric.rmr.routes import RouteTable, join_endpoint
from xapp.ric.rmr.settings import RmrSettings
from xapp.ric.rmr.transport import Counters

_log = logging.getLogger(__name__)


class RouteClient:
    """Keeps `table` current from the seed file and from pushes to the route port."""

    def __init__(self, settings: RmrSettings, counters: Counters) -> None:
        self.table = RouteTable(())
        self._settings = settings
        self._counters = counters
        self._port = Port(counters)
        self._asking: asyncio.Task[None] | None = None

    async def start(self, data_port: int) -> int | None:
        """Take routes for the listener on `data_port`, and return the route port in use."""
        settings = self._settings
        self.table = settings.seeded_routes(data_port)
        if settings.route_port is None:
            return None
        await self._port.listen(
            self._on_message, settings.bind_address, settings.route_port, settings.source_host
        )
        if settings.route_manager:
            source = join_endpoint(settings.source_host, data_port)
            self._asking = asyncio.create_task(self._ask(settings.route_manager, source))
        return self._port.number

    async def close(self) -> None:
        """Stop asking and listening."""
        if self._asking:
            self._asking.cancel()
        await self._port.close()

    async def _ask(self, manager: str, source: str) -> None:
        while not self.table.pushed:
            payload = f"{source} ts={int(time.time())}\n\0".encode()
            request = Message(MessageType.RMRRM_REQ_TABLE, payload, subscription_id=0)
            self._port.send(manager, request)
            await asyncio.sleep(self._settings.request_interval_s)

    def _on_message(self, message: Message) -> None:
        # The srsRAN RIC's static table copies indications to this port too.
        if message.type != MessageType.RMRRM_TABLE_DATA:
            return
        outcomes, skipped = self.table.load(message.payload.decode(errors="replace"))
        if skipped:
            self._counters.malformed += len(skipped)
            _log.warning("Skipped %d pushed route records, first at %s", len(skipped), skipped[0])
        for outcome in outcomes:
            state = message.answer(MessageType.RMRRM_TABLE_STATE, outcome.payload())
            self._port.reply(message, state._replace(subscription_id=NO_SUBSCRIPTION))
