import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycrate_asn1dir import E2AP

from xapp.e2 import e2ap, readable
from xapp.e2.causes import decode_cause, encode_cause
from xapp.e2.lengths import prefixed, read_prefixed
from xapp.errors import MessageError

PDU = E2AP.E2AP_PDU_Descriptions.E2AP_PDU
CAUSE = E2AP.E2AP_IEs.Cause

sizes = st.integers(0, 300) | st.sampled_from([16_330, 16_383, 16_384, 65_536, 81_920, 90_000])
octets = sizes.map(lambda size: (bytes(range(251)) * 400)[:size])
optional = st.none() | st.binary(max_size=200)
address = (st.integers(0, 65535), st.integers(0, 65535), st.integers(0, 4095))
numbers = st.none() | st.integers(0, 65535)
messages = st.one_of(
    st.builds(
        e2ap.Indication,
        *address,
        st.integers(0, 255),
        octets,
        octets,
        numbers,
        st.booleans(),
        optional,
    ),
    st.builds(e2ap.ControlRequest, *address, octets, octets, st.none() | st.booleans(), optional),
    st.builds(e2ap.ControlAck, *address, optional, optional),
    st.builds(
        e2ap.ControlFailure, *address, st.just("protocol/semantic-error"), optional, optional
    ),
)


def by_pycrate(outcome, code, name, ies, criticality="reject"):
    items = [
        {"id": id_, "criticality": "ignore" if id_ == 1 else "reject", "value": (kind, value)}
        for id_, kind, value in ies
        if value is not None
    ]
    body = {
        "procedureCode": code,
        "criticality": criticality,
        "value": (name, {"protocolIEs": items}),
    }
    PDU.set_val((outcome, body))
    return PDU.to_aper()


def addressed(requestor_id, instance_id, function_id):
    request = {"ricRequestorID": requestor_id, "ricInstanceID": instance_id}
    return [(29, "RICrequestID", request), (5, "RANfunctionID", function_id)]


def reference(m):
    ies = addressed(m.requestor_id, m.instance_id, m.ran_function_id)
    process = (20, "RICcallProcessID", m.call_process_id)
    match m:
        case e2ap.Indication():
            ies += [
                (15, "RICactionID", m.action_id),
                (27, "RICindicationSN", m.sequence_number),
                (28, "RICindicationType", "insert" if m.insert else "report"),
                (25, "RICindicationHeader", m.header),
                (26, "RICindicationMessage", m.message),
                process,
            ]
            return by_pycrate("initiatingMessage", 5, "RICindication", ies, "ignore")
        case e2ap.ControlRequest():
            ack = {None: None, True: "ack", False: "noAck"}[m.ack_requested]
            ies += [
                process,
                (22, "RICcontrolHeader", m.header),
                (23, "RICcontrolMessage", m.message),
            ]
            ies += [(21, "RICcontrolAckRequest", ack)]
            return by_pycrate("initiatingMessage", 4, "RICcontrolRequest", ies)
        case e2ap.ControlAck():
            ies += [process, (32, "RICcontrolOutcome", m.outcome)]
            return by_pycrate("successfulOutcome", 4, "RICcontrolAcknowledge", ies)
    ies += [process, (1, "Cause", tuple(m.cause.split("/"))), (32, "RICcontrolOutcome", m.outcome)]
    return by_pycrate("unsuccessfulOutcome", 4, "RICcontrolFailure", ies)


@given(messages)
def test_writes_and_reads_the_bytes_that_pycrate_writes(message):
    data = reference(message)
    assert e2ap.encode(message) == data
    assert e2ap.decode(data) == message


def test_every_cause_agrees_with_pycrate():
    for group, values in CAUSE._cont.items():
        for name, number in values._cont.items():
            CAUSE.set_val((group, name))
            data = CAUSE.to_aper()
            if group not in CAUSE._root:
                assert decode_cause(data).endswith("/unknown")
            elif name in values._root:
                assert (decode_cause(data), encode_cause(f"{group}/{name}")) == (
                    f"{group}/{name}",
                    data,
                )
            else:
                assert decode_cause(data) == f"{group}/{number}"


def test_describes_subscription_pdus_that_pycrate_wrote():
    def item(id_, kind, value):
        return {"id": id_, "criticality": "ignore", "value": (kind, value)}

    action = {"ricActionID": 1, "ricActionType": "insert", "ricActionDefinition": b"\x02"}
    action["ricSubsequentAction"] = {"ricSubsequentActionType": "wait", "ricTimeToWait": "w10ms"}
    details = {
        "ricEventTriggerDefinition": b"\x01",
        "ricAction-ToBeSetup-List": [item(19, "RICaction-ToBeSetup-Item", action)],
    }
    ies = [*addressed(123, 7, 2), (30, "RICsubscriptionDetails", details)]
    request = readable.e2ap_pdu(by_pycrate("initiatingMessage", 8, "RICsubscriptionRequest", ies))
    assert (request["instance_id"], request["event_trigger"]) == (7, "01")
    assert request["actions"] == [action | {"ricActionDefinition": "02"}]

    refusal = {"ricActionID": 2, "cause": ("ricRequest", "action-not-supported")}
    ies = [
        *addressed(123, 7, 2),
        (17, "RICaction-Admitted-List", [item(14, "RICaction-Admitted-Item", {"ricActionID": 1})]),
        (18, "RICaction-NotAdmitted-List", [item(16, "RICaction-NotAdmitted-Item", refusal)]),
    ]
    response = readable.e2ap_pdu(by_pycrate("successfulOutcome", 8, "RICsubscriptionResponse", ies))
    assert response["admitted"] == [1]
    assert response["refused"] == [{"action_id": 2, "cause": "ricRequest/action-not-supported"}]


@pytest.mark.parametrize("size", [16_384, 16_385, 16_511, 16_512, 40_000, 65_536])
def test_both_long_lengths_give_the_same_octets(size):
    body = bytes(size)
    as_ocudu = bytes([0xC0 + size // 16_384]) + (size % 16_384).to_bytes(2) + b"\x07" * size
    assert read_prefixed(prefixed(body), 0) == (body, len(prefixed(body)))
    assert read_prefixed(as_ocudu, 0) == (b"\x07" * size, len(as_ocudu))


def test_refuses_every_truncation():
    data = e2ap.encode(e2ap.Indication(1, 2, 3, 4, b"header", bytes(200)))
    for size in range(len(data)):
        with pytest.raises(MessageError):
            e2ap.decode(data[:size])


@pytest.mark.parametrize(
    "message",
    [
        e2ap.ControlAck(65536, 0, 0),
        e2ap.ControlAck(0, -1, 0),
        e2ap.ControlAck(0, 0, 4096),
        e2ap.Indication(0, 0, 0, 256, b"", b""),
        e2ap.ControlFailure(0, 0, 0, "misc/no-such-cause"),
    ],
)
def test_refuses_to_encode_what_is_out_of_range(message):
    with pytest.raises(MessageError):
        e2ap.encode(message)
