import ctypes

import pytest

from tests.waiting import until
from xapp.ric.rmr import Counters, Message, MessageType, RmrSettings, create_transport
from xapp.ric.rmr.port import Port


@pytest.fixture(scope="session")
def librmr():
    """ricxappframe's binding. librmr is on no package index, so this skips even in CI."""
    try:
        ctypes.CDLL("librmr_si.so")
    except OSError:
        pytest.skip("librmr is not installed")
    from ricxappframe.rmr import rmr

    return rmr


class Peer(Port):
    """A listener with no route table, which also plays the route manager."""

    def __init__(self):
        super().__init__(Counters())
        self.messages = []

    async def take(self, count=1):
        await until(lambda: len(self.messages) >= count)
        taken, self.messages[:count] = self.messages[:count], []
        return taken

    async def push(self, route_port, *records):
        text = "\n".join(["newrt|start", *records, "newrt|end", ""]).encode()
        push = Message(MessageType.RMRRM_TABLE_DATA, text, call_id=9, is_call=True)
        self.send(f"127.0.0.1:{route_port}", push)
        [state] = await self.take()
        return state


@pytest.fixture
async def make_peer():
    peers = []

    async def make(port=0):
        peers.append(peer := Peer())
        await peer.listen(peer.messages.append, "127.0.0.1", port, "127.0.0.1")
        return peer

    yield make
    for peer in peers:
        await peer.close()


@pytest.fixture
async def peer(make_peer):
    return await make_peer()


@pytest.fixture(params=["builtin", "librmr"])
def kind(request):
    if request.param == "librmr":
        request.getfixturevalue("librmr")
    return request.param


@pytest.fixture
async def make_transport(kind):
    transports = []

    async def make(on_message=None, **settings):
        settings = {"data_port": 0, "route_port": 0, "transport": kind} | settings
        transport = create_transport(RmrSettings(**settings))
        transport.messages = []
        await transport.start(on_message or transport.messages.append)
        transport.endpoint = f"127.0.0.1:{transport.data_port}"
        transports.append(transport)
        return transport

    yield make
    for transport in transports:
        await transport.close()


@pytest.fixture
async def transport(make_transport):
    return await make_transport()
