"""The subscription manager: REST subscriptions of xApps, merged into E2 subscriptions."""

import asyncio
import itertools
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from e2sim.platform.node import E2Node, Subscription, SubscriptionRefusedError
from e2sim.platform.route_manager import RouteManager
from e2sim.platform.service import RestService, call_xapp, read_body
from e2sim.platform.subscription_request import Detail, SubscriptionRequest
from e2sim.platform.termination import E2Termination
from xapp.errors import MessageError
from xapp.ric.rmr.routes import join_endpoint

_PATH = "/ric/v1/subscriptions"
_REQUESTOR_ID = 123
_INSTANCE_IDS = range(1, 65535)
_NOTIFY_TRIES = 10
_NOTIFY_RETRY_S = 5.0


@dataclass
class E2Subscription:
    """A subscription at a node, which lives until its last user leaves."""

    node: E2Node
    request: Subscription
    endpoints: list[str]
    accepted: bool = False


@dataclass
class _RestSubscription:
    meid: str
    endpoint: str
    requests: list[SubscriptionRequest] = field(default_factory=list)
    instance_ids: set[int] = field(default_factory=set)
    pending: bool = False


class _FailedError(Exception):
    def __init__(self, cause: str, source: str, **more: str) -> None:
        super().__init__(cause)
        self.fields = {"E2EventInstanceId": 0, "ErrorCause": cause, "ErrorSource": source, **more}


class SubscriptionManager(RestService):
    """Subscriptions outlive their xApp and a restart of this service, but not their node.

    Without a route manager, as in the srsRAN compose RIC, every route is taken to exist.
    """

    def __init__(
        self, bind_address: str, port: int, termination: E2Termination, router: RouteManager | None
    ) -> None:
        super().__init__(bind_address, port)
        self.at_nodes: dict[int, E2Subscription] = {}
        self._termination = termination
        self._router = router
        self._by_id: dict[str, _RestSubscription] = {}
        self._instance_ids = itertools.cycle(_INSTANCE_IDS)

    def routes(self) -> Iterable[web.RouteDef]:
        return [
            web.get(_PATH, self._list),
            web.post(_PATH, self._create),
            web.delete(_PATH + "/{id}", self._delete),
        ]

    async def start(self) -> None:
        """Forget the requests that were under way: their outcome is never posted."""
        for key in [key for key, rest in self._by_id.items() if rest.pending]:
            self._remove(key)
        await super().start()

    def on_node(self, node: E2Node, connected: bool) -> None:
        """Drop a lost node's subscriptions. No xApp is told, and nothing is restored."""
        if not connected:
            for key in [key for key, rest in self._by_id.items() if rest.meid == node.name]:
                self._remove(key)

    async def _list(self, _: web.Request) -> web.Response:
        return web.json_response(
            [
                {"SubscriptionId": key, "Meid": e2.node.name, "ClientEndpoint": e2.endpoints}
                for key, e2 in self.at_nodes.items()
            ]
        )

    async def _create(self, http: web.Request) -> web.Response:
        request = await read_body(http, SubscriptionRequest)
        client = request.client_endpoint
        if request.meid not in self._termination.nodes:
            return web.Response(status=503)
        timer_s = request.e2_subscription_directives.e2_timeout_timer_value
        if not (timer_s and client.host and (client.http_port or client.rmr_port)):
            return web.Response(status=400)
        key = request.subscription_id
        if key and (key not in self._by_id or self._by_id[key].pending):
            return web.Response(status=404)
        same = (key for key, rest in self._by_id.items() if request in rest.requests)
        key = key or next(same, uuid.uuid4().hex)
        endpoint = join_endpoint(client.host.replace("http", "rmr"), client.rmr_port)
        rest = self._by_id.setdefault(key, _RestSubscription(request.meid, endpoint))
        # A request that is repeated while pending is confirmed and then forgotten.
        if not rest.pending:
            rest.pending = True
            if request not in rest.requests:
                rest.requests.append(request)
            self.spawn(self._process(key, rest, request))
        return web.json_response({"SubscriptionId": key, "SubscriptionInstances": None}, status=201)

    async def _delete(self, http: web.Request) -> web.Response:
        key = http.match_info["id"]
        if key in self._by_id:
            if self._by_id[key].pending:
                return web.Response(status=400)
            self._remove(key)
        return web.Response(status=204)

    async def _process(
        self, key: str, rest: _RestSubscription, request: SubscriptionRequest
    ) -> None:
        client = request.client_endpoint
        url = f"http://{join_endpoint(client.host, client.http_port)}{_PATH}/response"
        for detail in request.subscription_details:
            outcome: dict[str, Any] = {"XappEventInstanceId": detail.xapp_event_instance_id}
            try:
                outcome["E2EventInstanceId"] = await self._subscribe(rest, request, detail)
                outcome |= {"ErrorCause": " ", "ErrorSource": "E2Node"}
            except _FailedError as failure:
                outcome |= failure.fields
            self.spawn(_notify(url, {"SubscriptionId": key, "SubscriptionInstances": [outcome]}))
        rest.pending = False

    async def _subscribe(
        self, rest: _RestSubscription, request: SubscriptionRequest, detail: Detail
    ) -> int:
        e2 = self._merge_or_add(rest, request, detail)
        instance_id = e2.request.instance_id
        rest.instance_ids.add(instance_id)
        if rest.endpoint not in e2.endpoints:
            e2.endpoints.append(rest.endpoint)
        directives = request.e2_subscription_directives
        try:
            if self._router and directives.rmr_routing_needed:
                try:
                    await self._router.add_subscription(instance_id, e2.endpoints)
                except LookupError as error:
                    raise _FailedError(str(error), "RTMGR") from None
            patience_s = directives.e2_timeout_timer_value * (directives.e2_retry_count + 1)
            await self._ask_node(e2, patience_s)
        except BaseException:
            self._leave(rest, instance_id)
            raise
        return instance_id

    def _merge_or_add(
        self, rest: _RestSubscription, request: SubscriptionRequest, detail: Detail
    ) -> E2Subscription:
        node = self._termination.nodes.get(rest.meid)
        if node is None or not any(rest is other for other in self._by_id.values()):
            raise _FailedError("E2 interface down", "E2Node")
        trigger, actions = bytes(detail.event_triggers), detail.actions()
        # The real one merges only a single report action, and forgets to compare RAN functions.
        if len(set(actions)) == 1 and actions[0].type == "report":
            for e2 in self.at_nodes.values():
                same = (e2.request.event_trigger, e2.request.actions) == (trigger, actions)
                if same and e2.node is node:
                    return e2
        if len(self.at_nodes) == len(_INSTANCE_IDS):
            raise _FailedError("Registry: Failed to reserve subscription no free ids", "SUBMGR")
        instance_id = next(n for n in self._instance_ids if n not in self.at_nodes)
        wanted = Subscription(_REQUESTOR_ID, instance_id, request.ran_function_id, trigger, actions)
        self.at_nodes[instance_id] = E2Subscription(node, wanted, [])
        return self.at_nodes[instance_id]

    async def _ask_node(self, e2: E2Subscription, patience_s: int) -> None:
        if e2.request.instance_id not in self.at_nodes:
            raise _FailedError("E2 interface down", "E2Node")
        if e2.accepted:
            return
        try:
            if all(function.id != e2.request.ran_function_id for function in e2.node.ran_functions):
                raise SubscriptionRefusedError("ricRequest/ran-function-id-invalid")
            e2.node.subscribe(e2.request)
        except (SubscriptionRefusedError, MessageError) as error:
            raise _FailedError(
                f"RICSubscriptionFailure. E2NodeCause: ({error})", "E2Node"
            ) from None
        except TimeoutError:
            await asyncio.sleep(patience_s)
            cause = "E2 RICSubscriptionResponse timeout"
            raise _FailedError(cause, "SUBMGR", TimeoutType="E2-Timeout") from None
        e2.accepted = True

    def _remove(self, key: str) -> None:
        rest = self._by_id.pop(key)
        for instance_id in list(rest.instance_ids):
            self._leave(rest, instance_id)

    def _leave(self, rest: _RestSubscription, instance_id: int) -> None:
        """Users are counted by endpoint, so one xApp's two merged subscriptions end together."""
        rest.instance_ids.discard(instance_id)
        e2 = self.at_nodes.get(instance_id)
        if e2 is None or rest.endpoint not in e2.endpoints:
            return
        e2.endpoints.remove(rest.endpoint)
        if self._router:
            self._router.remove_subscriber(instance_id, rest.endpoint)
        if not e2.endpoints:
            del self.at_nodes[instance_id]
            if e2.accepted:
                e2.node.unsubscribe(instance_id)


async def _notify(url: str, body: dict[str, Any]) -> None:
    for _ in range(_NOTIFY_TRIES):
        if await call_xapp("POST", url, body) is not None:
            return
        await asyncio.sleep(_NOTIFY_RETRY_S)
