"""The HTTP port: health, metrics, the live page, and the platform's calls back."""

from collections.abc import Callable
from typing import Any

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic_core import to_json

from xapp.errors import MessageError
from xapp.ric.app_manager import CONFIG_PATH, config_answer
from xapp.ric.subscription_manager import NOTIFICATION_PATH
from xapp.service.metrics import Metrics
from xapp.service.status import Status

METRICS_PATH = "/ric/v1/metrics"


def create_app(
    status: Callable[[], Status],
    metrics: Metrics,
    descriptor: dict[str, Any],
    notify: Callable[[bytes], None],
) -> web.Application:
    async def healthy(_: web.Request) -> web.Response:
        # Readiness must not wait for routes: they reach only a pod that is ready.
        return web.Response(text="OK\n")

    async def scrape(_: web.Request) -> web.Response:
        headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=generate_latest(metrics.registry), headers=headers)

    async def show_status(_: web.Request) -> web.Response:
        body = to_json(status(), inf_nan_mode="null")
        return web.Response(body=body, content_type="application/json")

    async def show_config(_: web.Request) -> web.Response:
        return web.json_response(config_answer(descriptor))

    async def take_notification(request: web.Request) -> web.Response:
        try:
            notify(await request.read())
        except MessageError as error:
            metrics.malformed.inc()
            return web.Response(status=400, text=str(error))
        return web.Response()

    app = web.Application()
    app.add_routes(
        [
            web.get("/ric/v1/health/alive", healthy),
            web.get("/ric/v1/health/ready", healthy),
            web.get(METRICS_PATH, scrape),
            web.get("/metrics", scrape),
            web.get("/status", show_status),
            web.get(CONFIG_PATH, show_config),
            web.post(NOTIFICATION_PATH, take_notification),
        ]
    )
    return app
