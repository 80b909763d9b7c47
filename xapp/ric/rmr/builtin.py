"""RMR on asyncio sockets, wire-compatible with librmr 4."""

from xapp.ric.rmr.message import Message
from xapp.ric.rmr.port import Port
from xapp.ric.rmr.routed import RoutedTransport
from xapp.ric.rmr.settings import RmrSettings
from xapp.ric.rmr.transport import OnMessage


class BuiltinTransport(RoutedTransport):
    """The `Transport` that needs no native library."""

    name = "builtin"

    def __init__(self, settings: RmrSettings) -> None:
        super().__init__(settings)
        self._port = Port(self.counters)

    def reply(self, request: Message, message_type: int, payload: bytes) -> bool:
        return self._port.reply(request, request.answer(message_type, payload))

    async def _listen(self, on_message: OnMessage) -> int:
        settings = self.settings
        await self._port.listen(
            on_message, settings.bind_address, settings.data_port, settings.source_host
        )
        return self._port.number

    def _send_to(self, endpoint: str, message: Message) -> bool:
        return self._port.send(endpoint, message)

    async def _stop_listening(self) -> None:
        await self._port.close()
