import pytest

from e2sim.platform import Action, SubscriptionRefusedError
from xapp.e2 import e2ap

PATH = "/ric/v1/subscriptions"


async def post(ric, body):
    return (await ric.call("subscription_manager", f"POST {PATH}", body))[0]


async def delete(ric, key):
    return (await ric.call("subscription_manager", f"DELETE {PATH}/{key}"))[0]


async def test_a_subscription_reaches_the_node_and_its_indications_the_xapp(ric):
    xapp = await ric.xapp()
    _, outcome = await xapp.subscribe()
    assert outcome == {
        "XappEventInstanceId": 5,
        "E2EventInstanceId": 1,
        "ErrorCause": " ",
        "ErrorSource": "E2Node",
    }
    at_node = ric.node.live[1]
    assert (at_node.requestor_id, at_node.event_trigger) == (123, b"\x08\x03")
    assert at_node.actions == (Action(0, "report", b"\x00"),)
    assert ric.platform.subscriptions() == [(ric.node.name, at_node)]

    assert ric.indicate(1)
    assert not ric.indicate(2)
    message = await xapp.next_message()
    assert (message.type, message.meid, message.subscription_id) == (12050, ric.node.name, 1)
    assert e2ap.decode(message.payload).message == b"report"


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"Meid": "gnb_unknown"}, 503),
        ({"RANFunctionID": 4096}, 422),
        ({"RANFunctionID": "2"}, 400),
        ({"SubscriptionId": "unknown"}, 404),
        ({"E2SubscriptionDirectives": {"RMRRoutingNeeded": True}}, 400),
        ({"ClientEndpoint": {"Host": "127.0.0.1", "HTTPPort": 1}}, 422),
        ({"SubscriptionDetails": [{"XappEventInstanceId": 1, "EventTriggers": "CAM="}]}, 400),
    ],
)
async def test_bad_requests_are_refused(ric, changes, status):
    xapp = await ric.xapp(register=False)
    assert await post(ric, xapp.subscription(**changes)) == status


async def test_an_unregistered_xapp_fails_at_the_route_manager(ric):
    xapp = await ric.xapp(register=False)
    _, outcome = await xapp.subscribe()
    assert (outcome["E2EventInstanceId"], outcome["ErrorSource"]) == (0, "RTMGR")
    assert not ric.node.live


async def test_directives_that_omit_routing_get_no_indications(ric):
    xapp = await ric.xapp()
    _, outcome = await xapp.subscribe(E2SubscriptionDirectives={"E2TimeoutTimerValue": 2})
    assert not ric.indicate(outcome["E2EventInstanceId"])
    assert ric.node.live


async def test_a_nodes_refusal_is_reported_with_its_cause(ric):
    xapp = await ric.xapp()
    ric.node.refusal = SubscriptionRefusedError("ricRequest/action-not-supported")
    _, outcome = await xapp.subscribe()
    assert (outcome["E2EventInstanceId"], outcome["ErrorSource"]) == (0, "E2Node")
    assert "action-not-supported" in outcome["ErrorCause"]
    assert await ric.call("subscription_manager", f"GET {PATH}") == (200, [])


async def test_a_silent_node_times_out_and_the_pending_request_cannot_be_deleted(ric):
    xapp = await ric.xapp()
    ric.node.refusal = TimeoutError()
    directives = {"E2TimeoutTimerValue": 1, "E2RetryCount": 0}
    body = xapp.subscription(E2SubscriptionDirectives=directives)
    _, answer = await ric.call("subscription_manager", f"POST {PATH}", body)
    assert await delete(ric, answer["SubscriptionId"]) == 400
    [outcome] = (await xapp.notifications.get())["SubscriptionInstances"]
    assert outcome["TimeoutType"] == "E2-Timeout"


async def test_equal_requests_share_one_subscription_until_the_last_leaves(ric):
    first, second = await ric.xapp(), await ric.xapp("second")
    first_key, _ = await first.subscribe()
    second_key, _ = await second.subscribe(RANFunctionID=0)
    assert list(ric.node.live) == [1]
    ric.indicate(1)
    assert (await first.next_message()).payload == (await second.next_message()).payload

    assert await delete(ric, first_key) == 204
    assert ric.node.live
    assert await delete(ric, second_key) == await delete(ric, second_key) == 204
    assert not ric.node.live


@pytest.mark.parametrize(("actions", "at_node"), [(1, 1), (2, 2)])
async def test_a_repeated_request_keeps_its_id_but_duplicates_several_actions(
    ric, actions, at_node
):
    xapp = await ric.xapp()
    key, _ = await xapp.subscribe(actions=actions)
    await ric.platform.restart("subscription_manager")
    assert (await xapp.subscribe(actions=actions))[0] == key
    assert len(ric.node.live) == at_node


async def test_a_lost_node_loses_its_subscriptions_and_nobody_is_told(ric):
    xapp = await ric.xapp()
    key, _ = await xapp.subscribe()
    await ric.platform.restart("e2_termination")
    assert not ric.node.live
    assert xapp.notifications.empty()
    assert await post(ric, xapp.subscription(SubscriptionId=key)) == 404

    new_key, outcome = await xapp.subscribe()
    assert new_key != key
    assert ric.indicate(outcome["E2EventInstanceId"])
    assert (await xapp.next_message()).subscription_id == 2
