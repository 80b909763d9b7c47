import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xapp.errors import MessageError
from xapp.ric.a1_messages import MAX_POLICY_BYTES, decode_request, encode_reply
from xapp.ric.subscription_manager import decode_notification

KEYS = "operation policy_type_id policy_instance_id payload SubscriptionId SubscriptionInstances"
leaves = st.none() | st.integers() | st.floats() | st.sampled_from(["CREATE", "{", "1", "", [{}]])
documents = st.dictionaries(st.sampled_from(KEYS.split()), leaves).map(json.dumps).map(str.encode)


@pytest.mark.parametrize(("type_id", "payload"), [(20100, {"x": 1}), ("20100", '{"x":1}')])
def test_both_generations_of_request_read_the_same(type_id, payload):
    wire = {"policy_type_id": type_id, "policy_instance_id": "p", "payload": payload}
    request = decode_request(json.dumps(wire | {"operation": "CREATE"}).encode())
    assert (request.type_id, request.instance_id, request.body()) == (20100, "p", {"x": 1})


def test_an_oversized_request_names_the_limit():
    with pytest.raises(MessageError, match=str(MAX_POLICY_BYTES)):
        decode_request(b" " * (MAX_POLICY_BYTES + 1))


def test_release_g_gets_a_number_or_no_reply():
    assert json.loads(encode_reply(1, "12", "x", "OK", release_g=True))["policy_instance_id"] == 12
    assert encode_reply(1, "rate", "x", "OK", release_g=True) is None


def test_a_timeout_at_the_route_manager_is_named_in_the_cause():
    failure = {"ErrorCause": "status 400", "ErrorSource": "SUBMGR", "TimeoutType": "RTMGR-Timeout"}
    body = json.dumps({"SubscriptionId": "a", "SubscriptionInstances": [failure]}).encode()
    assert decode_notification(body) == ("a", 0, "RTMGR-Timeout: status 400")


@given(documents | st.binary())
def test_any_bytes_give_a_value_or_our_error(data):
    with contextlib.suppress(MessageError):
        request = decode_request(data)
        json.dumps(request.body(), allow_nan=False)
    with contextlib.suppress(MessageError):
        assert 0 <= decode_notification(data)[1] <= 65535
