"""RMR, the RIC Message Router: one interface, over librmr or over our own sockets."""

from xapp.ric.rmr.builtin import BuiltinTransport
from xapp.ric.rmr.message import NO_SUBSCRIPTION, Message, MessageType
from xapp.ric.rmr.settings import RmrSettings
from xapp.ric.rmr.transport import Counters, Transport

__all__ = [
    "NO_SUBSCRIPTION",
    "BuiltinTransport",
    "Counters",
    "Message",
    "MessageType",
    "RmrSettings",
    "Transport",
    "create_transport",
]


def create_transport(settings: RmrSettings) -> Transport:
    """Return a transport that is not yet started."""
    return BuiltinTransport(settings)
