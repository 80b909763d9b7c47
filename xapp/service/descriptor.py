"""The part of the xApp descriptor that the app manager makes routes from."""

from importlib.metadata import version
from typing import Any

from xapp.ric.rmr import MessageType
from xapp.service.settings import PORT_SETTINGS, Settings

VERSION = version("rrm-xapp")

SENT = (MessageType.RIC_CONTROL_REQ, MessageType.A1_POLICY_RESP, MessageType.A1_POLICY_QUERY)
RECEIVED = (
    MessageType.RIC_INDICATION,
    MessageType.RIC_CONTROL_ACK,
    MessageType.RIC_CONTROL_FAILURE,
    MessageType.A1_POLICY_REQ,
)


def describe(settings: Settings) -> dict[str, Any]:
    messages = {
        "txMessages": [kind.name for kind in SENT],
        "rxMessages": [kind.name for kind in RECEIVED],
        "policies": list(settings.policy_types.models()),
    }
    ports = [
        {"name": name, "container": settings.name, "port": getattr(settings, key)}
        | (messages if name == "rmrdata" else {})
        for name, key in PORT_SETTINGS.items()
    ]
    return {"name": settings.name, "version": VERSION, "messaging": {"ports": ports}}
