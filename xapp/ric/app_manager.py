"""Registration, without which the route manager makes no routes for an xApp."""

import json
from typing import Any

from xapp.ric.rest import Rest

CONFIG_PATH = "/ric/v1/config"


class AppManager:
    def __init__(self, rest: Rest, descriptor: dict[str, Any]) -> None:
        self._rest = rest
        self._descriptor = descriptor
        self._names = {"appName": descriptor["name"], "appInstanceName": descriptor["name"]}

    async def register(self, http_endpoint: str, rmr_endpoint: str) -> None:
        request = self._names | {
            "appVersion": self._descriptor["version"],
            "httpEndpoint": http_endpoint,
            "rmrEndpoint": rmr_endpoint,
            "configPath": CONFIG_PATH,
            "config": json.dumps(self._descriptor),
        }
        await self._rest.call("POST", "/ric/v1/register", request)

    async def deregister(self) -> None:
        await self._rest.call("POST", "/ric/v1/deregister", self._names)


def config_answer(descriptor: dict[str, Any]) -> list[dict[str, Any]]:
    """What the app manager fetches from `CONFIG_PATH` after it has restarted."""
    metadata = {"xappName": descriptor["name"], "configType": "json"}
    return [{"metadata": metadata, "config": json.dumps(descriptor)}]
