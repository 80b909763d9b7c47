"""Our frames and route protocol against stock librmr, with its own routing, in another process."""

import asyncio
import os
import sys

import pytest

from tests.waiting import free_port, until
from xapp.ric.rmr import Message

pytestmark = pytest.mark.usefixtures("librmr")

PRELUDE = """
import sys, time
from ricxappframe.rmr import rmr
context = rmr.rmr_init(sys.argv[1].encode(), 4096, int(sys.argv[2]))
"""
FORWARD_BY_ITS_ROUTES = """
while True:
    message = rmr.rmr_rcv_msg(context, None)
    message.contents.mtype = 12040
    rmr.rmr_send_msg(context, message)
"""
CALL = """
while (wormhole := rmr.rmr_wh_open(context, sys.argv[3].encode())) < 0:
    time.sleep(0.01)
request = rmr.rmr_alloc_msg(context, 4096, sys.argv[5].encode(), True, int(sys.argv[4]))
answer = rmr.rmr_wh_call(context, wormhole, request, 42, 15_000)
print(answer.contents.mtype, rmr.get_payload(answer))
"""


async def stock(script, *arguments, port=None, routes=False, **environment):
    loopback = {"RMR_BIND_IF": "127.0.0.1", "RMR_SRC_ID": "127.0.0.1", "RMR_LOG_VLEVEL": "0"}
    arguments = [port or free_port(), int(not routes), *arguments]
    return await asyncio.create_subprocess_exec(
        *[sys.executable, "-c", PRELUDE + script, *map(str, arguments)],
        env=os.environ | loopback | environment,
        stdout=asyncio.subprocess.PIPE,
    )


async def call(port, message_type, text):
    process = await stock(CALL, f"127.0.0.1:{port}", message_type, text)
    return (await process.communicate())[0].decode().strip()


async def test_librmr_pushes_a_table_and_gets_its_ack(transport):
    table = "newrt|start|t1\nmse|5|-1|%meid\nnewrt|end\n"
    table += "meid_map|start|t1\nmme_ar|a:1|n\nmeid_map|end|1\n"
    assert await call(transport.route_port, 20, table) == r"22 b'OK t1 \n\x00'"
    assert transport.has_route(5, "n")


async def test_librmr_calls_and_gets_our_reply(make_transport):
    transport = await make_transport(lambda call: transport.reply(call, 101, call.payload[::-1]))
    assert await call(transport.data_port, 100, "ping") == "101 b'gnip'"


async def test_librmr_asks_for_our_table_and_routes_our_messages_by_it(transport, peer):
    data_port, route_port = free_port(), free_port()
    asking = {"RMR_RTG_SVC": peer.source, "RMR_CTL_PORT": str(route_port), "RMR_RTREQ_FREQ": "300"}
    process = await stock(FORWARD_BY_ITS_ROUTES, port=data_port, routes=True, **asking)
    try:
        [request] = await peer.take()
        assert (request.type, request.source) == (21, f"127.0.0.1:{route_port}")
        table = [f"rte|12050|127.0.0.1:{data_port}", f"rte|12040|{transport.endpoint}"]
        theirs = await peer.push(route_port, *table)
        ours = await peer.push(transport.route_port, *table)
        assert theirs._replace(source="") == ours._replace(source="")

        message = Message(12050, os.urandom(70_000), "gnb_001", 7, b"id")
        transport.send(message)
        back = message._replace(type=12040, source=f"127.0.0.1:{data_port}")
        assert await until(lambda: transport.messages) == [back]
    finally:
        process.kill()
        await process.wait()
