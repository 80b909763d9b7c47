"""The body of a request to the subscription manager, with the limits of its OpenAPI file."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_pascal

from e2sim.platform.node import Action
from e2sim.platform.service import Body

_Octets = list[Annotated[int, Field(ge=0, le=255)]]
_TIME_TO_WAIT = r"^(zero|w(1|2|5|10|20|30|40|50|100|200|500)ms|w(1|2|5|10|20|60)s)$"


class _PascalCase(Body):
    model_config = ConfigDict(alias_generator=to_pascal)


class _SubsequentAction(_PascalCase):
    subsequent_action_type: Literal["continue", "wait"]
    time_to_wait: str = Field(pattern=_TIME_TO_WAIT)


class _Action(_PascalCase):
    action_id: int = Field(alias="ActionID", ge=0, le=255)
    action_type: Literal["report", "insert", "policy"]
    action_definition: _Octets = Field(default_factory=list)
    subsequent_action: _SubsequentAction | None = None


class Detail(_PascalCase):
    """One E2 subscription."""

    xapp_event_instance_id: int = Field(ge=0, le=65535)
    event_triggers: _Octets
    action_to_be_setup_list: list[_Action]

    def actions(self) -> tuple[Action, ...]:
        """Return the actions as the node gets them."""
        return tuple(
            Action(action.action_id, action.action_type, bytes(action.action_definition))
            for action in self.action_to_be_setup_list
        )


class _Client(_PascalCase):
    # The OpenAPI file makes the ports optional, but the handler crashes without either.
    host: str = ""
    http_port: int = Field(alias="HTTPPort", ge=0, le=65535)
    rmr_port: int = Field(alias="RMRPort", ge=0, le=65535)


class Directives(_PascalCase):
    """Once this object is given, the timer is required and no route is the default."""

    e2_timeout_timer_value: int = Field(default=0, ge=1, le=10)
    e2_retry_count: int = Field(default=1, ge=0, le=10)
    rmr_routing_needed: bool = Field(default=False, alias="RMRRoutingNeeded")


class SubscriptionRequest(_PascalCase):
    """What an xApp posts."""

    subscription_id: str = ""
    client_endpoint: _Client
    meid: str
    ran_function_id: int = Field(alias="RANFunctionID", ge=0, le=4095)
    e2_subscription_directives: Directives = Directives.model_validate(
        {"E2TimeoutTimerValue": 2, "RMRRoutingNeeded": True}
    )
    subscription_details: list[Detail]
