"""RMR on asyncio sockets, wire-compatible with librmr 4."""

from xapp.ric.rmr.message import NO_SUBSCRIPTION, Message
from xapp.ric.rmr.port import Port
from xapp.ric.rmr.route_client import RouteClient
from xapp.ric.rmr.settings import RmrSettings
from xapp.ric.rmr.transport import Counters, OnMessage


class BuiltinTransport:
    """The `Transport` that needs no native library."""

    name = "builtin"

    def __init__(self, settings: RmrSettings) -> None:
        self.counters = Counters()
        self.data_port = settings.data_port
        self.route_port = settings.route_port
        self._settings = settings
        self._port = Port(self.counters)
        self._routes = RouteClient(settings, self.counters)

    async def start(self, on_message: OnMessage) -> None:
        settings = self._settings
        await self._port.listen(
            on_message, settings.bind_address, settings.data_port, settings.source_host
        )
        self.data_port = self._port.number
        try:
            self.route_port = await self._routes.start(self.data_port)
        except BaseException:
            await self._port.close()
            raise

    def send(self, message: Message) -> bool:
        endpoints = self._routes.table.next_endpoints(
            message.type, message.meid, message.subscription_id
        )
        if not endpoints:
            self.counters.unrouted += 1
        accepted = [self._port.send(endpoint, message) for endpoint in endpoints]
        return any(accepted)

    def reply(self, request: Message, message_type: int, payload: bytes) -> bool:
        return self._port.reply(request, request.answer(message_type, payload))

    def has_route(
        self, message_type: int, meid: str = "", subscription_id: int = NO_SUBSCRIPTION
    ) -> bool:
        return self._routes.table.has_route(message_type, meid, subscription_id)

    async def close(self) -> None:
        await self._routes.close()
        await self._port.close()
