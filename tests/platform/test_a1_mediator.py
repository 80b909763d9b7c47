import json

import pytest

from tests.waiting import until
from xapp.ric.rmr import Message, MessageType

SCHEMA = {"type": "object", "properties": {"x": {"type": "integer"}}}
TYPE = {"name": "t", "description": "", "policy_type_id": 7, "create_schema": SCHEMA}


async def mediator(ric, release="I"):
    await ric.start(a1_release=release)
    prefix = "/A1-P/v2" if release == "I" else "/a1-p"

    def call(method, path="", body=None, type_id=7):
        return ric.call("a1_mediator", f"{method} {prefix}/policytypes/{type_id}{path}", body)

    assert (await call("PUT", body=TYPE))[0] == 201
    return call


def tell(xapp, message_type, **body):
    assert xapp.rmr.send(Message(message_type, json.dumps(body).encode()))


@pytest.mark.parametrize(
    ("release", "type_id", "payload", "subscription_id", "reply_id", "status"),
    [
        ("F", 7, {"x": 1}, 7, "12", {"instance_status": "IN EFFECT"}),
        ("G", "7", '{"x":1}', -1, 12, {"instance_status": "IN EFFECT"}),
        ("H", "7", '{"x":1}', 7, "12", {"enforceStatus": "ENFORCED"}),
        ("I", "7", '{"x":1}', 7, "12", {"enforceStatus": "ENFORCED"}),
    ],
)
async def test_each_release_has_its_wire_form(
    unstarted_ric, release, type_id, payload, subscription_id, reply_id, status
):
    call = await mediator(unstarted_ric, release)
    xapp = await unstarted_ric.xapp()
    assert (await call("PUT", "/policies/12", {"x": 1}))[0] == 202
    created = await xapp.next_message()
    body = {"policy_instance_id": "12", "policy_type_id": type_id}
    assert json.loads(created.payload) == body | {"operation": "CREATE", "payload": payload}
    assert created.subscription_id == subscription_id
    assert await call("GET", "/policies/12/status") != (200, status)

    reply = {"policy_instance_id": reply_id, "handler_id": "x", "status": "OK"}
    tell(xapp, MessageType.A1_POLICY_RESP, policy_type_id=7, **reply)
    tell(xapp, MessageType.A1_POLICY_QUERY, policy_type_id=7)
    assert (await xapp.next_message()).payload == created.payload
    assert await call("GET", "/policies/12/status") == (200, status)

    await call("PUT", "/policies/12", {"x": 2})
    assert json.loads((await xapp.next_message()).payload)["operation"] == "UPDATE"
    assert (await call("DELETE", "/policies/12"))[0] == 202
    deleted = json.loads((await xapp.next_message()).payload)
    assert deleted == body | {"operation": "DELETE", "payload": ""}


async def test_echoing_the_type_id_as_text_is_a_fault(unstarted_ric, caplog):
    call = await mediator(unstarted_ric)
    xapp = await unstarted_ric.xapp()
    await call("PUT", "/policies/p", {})
    reply = {"policy_instance_id": "p", "handler_id": "x", "status": "OK"}
    tell(xapp, MessageType.A1_POLICY_RESP, policy_type_id="7", **reply)
    await until(lambda: "would panic" in caplog.text)
    assert (await call("GET", "/policies/p/status"))[1]["enforceStatus"] == "NOT_ENFORCED"


@pytest.mark.parametrize(("release", "missing", "listing"), [("F", 404, 404), ("I", 503, 200)])
async def test_refusals(unstarted_ric, release, missing, listing):
    call = await mediator(unstarted_ric, release)
    assert (await call("PUT", body=TYPE))[0] == 400
    assert (await call("PUT", body=TYPE, type_id=8))[0] == 400
    assert (await call("PUT", "/policies/p", {"x": "one"}))[0] == 400
    assert (await call("PUT", "/policies/p", {}, type_id=8))[0] == missing
    assert (await call("DELETE", "/policies/p"))[0] == missing
    assert (await call("GET", "/policies", type_id=8))[0] == listing
    await call("PUT", "/policies/p", {})
    await unstarted_ric.platform.restart("a1_mediator")
    assert await call("GET", "/policies") == (200, ["p"])
    assert (await call("DELETE"))[0] == 400
