"""The alarm manager, which answers 200 whether or not it took an alarm."""

from collections.abc import Iterable
from typing import Any

from aiohttp import web
from pydantic import ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from e2sim.platform.service import Body, RestService, healthy

_PATH = "/ric/v1/alarms"


class _Alarm(Body):
    model_config = ConfigDict(alias_generator=to_camel)

    managed_object_id: str = Field(min_length=1)
    application_id: str = Field(min_length=1)
    specific_problem: int = 0
    perceived_severity: str = ""
    identifying_info: str = ""
    additional_info: str = ""
    action: str = Field(alias="AlarmAction")
    time_ns: int = Field(default=0, alias="AlarmTime")


class _Definition(Body):
    model_config = ConfigDict(alias_generator=to_camel)

    alarm_id: int = 0
    alarm_text: str = ""
    event_type: str = ""
    operation_instructions: str = ""


class _Definitions(Body):
    alarmdefinitions: list[_Definition] = Field(default_factory=list)


class AlarmManager(RestService):
    """A restart keeps the active alarms and loses the definitions that xApps added."""

    def __init__(self, bind_address: str, port: int) -> None:
        super().__init__(bind_address, port)
        self._active: dict[tuple[str, str, int, str], _Alarm] = {}
        self._definitions: dict[int, _Definition] = {}

    def active(self) -> list[dict[str, Any]]:
        """Return the raised alarms in their wire form."""
        return [alarm.model_dump(by_alias=True) for alarm in self._active.values()]

    def routes(self) -> Iterable[web.RouteDef]:
        return [
            web.get("/ric/v1/health/alive", healthy),
            web.get("/ric/v1/health/ready", healthy),
            web.post(_PATH, self._act),
            web.delete(_PATH, self._act),
            web.get(f"{_PATH}/active", self._list_active),
            web.post(f"{_PATH}/define", self._define),
            web.get(f"{_PATH}/define", self._list_definitions),
        ]

    async def start(self) -> None:
        self._definitions.clear()
        await super().start()

    async def _act(self, request: web.Request) -> web.Response:
        """The body's action decides between raising and clearing, not the HTTP method."""
        try:
            alarm = _Alarm.model_validate_json(await request.read())
        except ValidationError:
            return web.Response()
        problem = alarm.specific_problem
        key = alarm.managed_object_id, alarm.application_id, problem, alarm.identifying_info
        if problem in self._definitions:
            raised = self._active.get(key)
            if alarm.action == "CLEAR":
                self._active.pop(key, None)
            elif alarm.action == "RAISE" and not (
                raised and raised.perceived_severity == alarm.perceived_severity
            ):
                self._active[key] = alarm
        return web.Response()

    async def _define(self, request: web.Request) -> web.Response:
        try:
            given = _Definitions.model_validate_json(await request.read())
        except ValidationError:
            return web.json_response({"error": "Invalid data in request body."}, status=400)
        for definition in given.alarmdefinitions:
            self._definitions.setdefault(definition.alarm_id, definition)
        return web.Response()

    async def _list_active(self, _: web.Request) -> web.Response:
        return web.json_response(self.active())

    async def _list_definitions(self, _: web.Request) -> web.Response:
        known = _Definitions(alarmdefinitions=list(self._definitions.values()))
        return web.json_response(known.model_dump(by_alias=True))
