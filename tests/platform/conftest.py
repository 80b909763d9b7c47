"""A node and an xApp that are just enough to talk to the stand-ins."""

import asyncio
import json

import aiohttp
import pytest
from aiohttp import web

from e2sim.platform import Platform, PlatformSettings, RanFunction
from tests.waiting import until
from xapp.e2 import e2ap
from xapp.ric.rmr import BuiltinTransport, MessageType, RmrSettings


class Node:
    name = "gnbd_001_001_00019b_0"
    ran_functions = (RanFunction(2, "1.3.6.1", b"\xab\x01"), RanFunction(0, "1.3.6.2", b"", 0))

    def __init__(self):
        self.live = {}
        self.controls = []
        self.refusal = None

    def subscribe(self, subscription):
        if self.refusal:
            raise self.refusal
        self.live[subscription.instance_id] = subscription

    def unsubscribe(self, instance_id):
        del self.live[instance_id]

    def control(self, request):
        self.controls.append(request)
        return e2ap.ControlAck(request.requestor_id, request.instance_id, request.ran_function_id)


class Xapp:
    def __init__(self, ric, name):
        self.ric = ric
        self.name = name
        self.messages = []
        self.notifications = asyncio.Queue()
        self.serves_config = True

    async def start(self, settings):
        self.rmr = BuiltinTransport(settings)
        await self.rmr.start(self.messages.append)
        app = web.Application()
        app.router.add_post("/ric/v1/subscriptions/response", self._notified)
        app.router.add_get("/ric/v1/config", self._config)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.http_port = self._runner.addresses[0][1]

    async def close(self):
        await self.rmr.close()
        await self._runner.cleanup()

    def descriptor(self):
        data = {"txMessages": ["RIC_CONTROL_REQ"], "rxMessages": [], "policies": [7]}
        ports = [{"name": "rmrdata", **data}, {"name": "rmrroute", "port": self.rmr.route_port}]
        return json.dumps({"messaging": {"ports": ports}})

    def registration(self):
        return {
            "appName": self.name,
            "appInstanceName": self.name,
            "httpEndpoint": f"127.0.0.1:{self.http_port}",
            "rmrEndpoint": f"127.0.0.1:{self.rmr.data_port}",
            "configPath": "/ric/v1/config",
            "config": self.descriptor(),
        }

    async def register(self):
        status, _ = await self.ric.call("app_manager", "POST /ric/v1/register", self.registration())
        assert status == 201
        await until(lambda: self.rmr.has_route(MessageType.RIC_CONTROL_REQ, Node.name))

    def subscription(self, actions=1, **changes):
        listed = [
            {"ActionID": n, "ActionType": "report", "ActionDefinition": [n]} for n in range(actions)
        ]
        ports = {"HTTPPort": self.http_port, "RMRPort": self.rmr.data_port}
        detail = {"XappEventInstanceId": 5, "EventTriggers": [8, 3], "ActionToBeSetupList": listed}
        body = {"ClientEndpoint": {"Host": "127.0.0.1", **ports}, "Meid": Node.name}
        return body | {"RANFunctionID": 2, "SubscriptionDetails": [detail]} | changes

    async def subscribe(self, **changes):
        """Return the subscription's id and its outcome."""
        status, answer = await self.ric.call(
            "subscription_manager", "POST /ric/v1/subscriptions", self.subscription(**changes)
        )
        assert (status, answer["SubscriptionInstances"]) == (201, None)
        notification = await self.notifications.get()
        assert notification["SubscriptionId"] == answer["SubscriptionId"]
        return answer["SubscriptionId"], notification["SubscriptionInstances"][0]

    async def next_message(self):
        await until(lambda: self.messages)
        return self.messages.pop(0)

    async def _notified(self, request):
        self.notifications.put_nowait(await request.json())
        return web.Response()

    async def _config(self, _):
        return web.json_response([{"config": self.descriptor()}] if self.serves_config else [])


class Ric:
    def __init__(self, session):
        self.node = Node()
        self.session = session
        self.xapps = []

    async def start(self, **settings):
        self.platform = Platform(PlatformSettings(**settings))
        await self.platform.start()
        self.platform.connect(self.node)

    async def xapp(self, name="first", register=True, settings=None):
        xapp = Xapp(self, name)
        await xapp.start(settings or RmrSettings(0, 0))
        self.xapps.append(xapp)
        if register:
            await xapp.register()
        return xapp

    async def call(self, service, request, body=None):
        method, path = request.split()
        url = self.platform.addresses()[f"RRM_{service.upper()}_URL"] + path
        async with self.session.request(method, url, json=body) as response:
            is_json = response.content_type == "application/json"
            return response.status, await response.json() if is_json else None

    def indicate(self, instance_id, message=b"report"):
        indication = e2ap.Indication(123, instance_id, 2, 0, b"", message)
        return self.platform.send(Node.name, indication)


@pytest.fixture
async def unstarted_ric():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as session:
        ric = Ric(session)
        yield ric
        await ric.platform.close()
        for xapp in ric.xapps:
            await xapp.close()


@pytest.fixture
async def ric(unstarted_ric):
    await unstarted_ric.start()
    return unstarted_ric
