"""The E2 manager's inventory of nodes."""

import re
from collections.abc import Iterable
from typing import Any

from aiohttp import web

from e2sim.platform.node import E2Node
from e2sim.platform.service import RestService, healthy

_GNB_NAME = re.compile(r"gnb[cd]?_([0-9]{3})_([0-9]{3})_([0-9a-f]+)(?:_\w+)?")


class E2Manager(RestService):
    """Lost nodes stay listed. The inventory is in the database, so a restart keeps it."""

    def __init__(self, bind_address: str, port: int) -> None:
        super().__init__(bind_address, port)
        self._inventory: dict[str, dict[str, Any]] = {}

    def on_node(self, node: E2Node, connected: bool) -> None:
        """Record a node's state and functions."""
        functions = [
            _without_zeros(
                ranFunctionId=function.id,
                ranFunctionDefinition=function.definition.hex().upper(),
                ranFunctionRevision=function.revision,
                ranFunctionOid=function.oid,
            )
            for function in node.ran_functions
        ]
        self._inventory[node.name] = {
            "ranName": node.name,
            "connectionStatus": "CONNECTED" if connected else "DISCONNECTED",
            "globalNbId": _global_id(node.name),
            "nodeType": "GNB",
            "gnb": _without_zeros(ranFunctions=functions),
        }

    def routes(self) -> Iterable[web.RouteDef]:
        return [
            web.get("/v1/health", healthy),
            web.get("/v1/nodeb/states", self._states),
            web.get("/v1/nodeb/{name}", self._node),
        ]

    async def _states(self, _: web.Request) -> web.Response:
        return web.json_response(
            [
                {"inventoryName": name} | {k: node[k] for k in ("globalNbId", "connectionStatus")}
                for name, node in self._inventory.items()
            ]
        )

    async def _node(self, request: web.Request) -> web.Response:
        if node := self._inventory.get(request.match_info["name"]):
            return web.json_response(node)
        fault = {"errorCode": 404, "errorMessage": "Resource not found"}
        return web.json_response(fault, status=404)


def _without_zeros(**fields: Any) -> dict[str, Any]:
    """Protobuf's JSON leaves out every field that has its zero value."""
    return {key: value for key, value in fields.items() if value}


def _global_id(name: str) -> dict[str, str]:
    """Recover the PLMN (in TS 38.413's digit order) and the gNB id that a name was made from."""
    match = _GNB_NAME.fullmatch(name)
    if not match:
        return {}
    mcc, mnc, gnb = match.groups()
    third, first, second = ("F", *mnc[1:]) if mnc[0] == "0" else (mnc[2], *mnc[:2])
    return {
        "plmnId": mcc[1] + mcc[0] + third + mcc[2] + second + first,
        "nbId": f"{int(gnb, 16):0{4 * len(gnb)}b}",
    }
