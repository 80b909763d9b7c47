"""Bytes from other projects' encoders, kept beside the checkout."""

import json

import pytest

from xapp.e2 import ccc, e2ap, kpm, rc
from xapp.e2.identities import Cell, Member, Plmn, Ratios
from xapp.e2.readable import READERS

BY_SCHEMA = {
    "E2SM-KPM-RANfunction-Description": "kpm-function",
    "E2SM-KPM-EventTriggerDefinition": "kpm-trigger",
    "E2SM-KPM-ActionDefinition": "kpm-action",
    "E2SM-RC-RANFunctionDefinition": "rc-function",
    "E2SM-RC-ControlHeader": "rc-control-header",
    "E2SM-RC-ControlMessage": "rc-control-message",
    "E2SM-RC-ControlOutcome": "rc-control-outcome",
    "E2SM-RC-EventTrigger": "rc-trigger",
    "E2SM-RC-ActionDefinition": "rc-action",
    "E2SM-RC-IndicationHeader": "rc-indication-header",
    "E2SM-RC-IndicationMessage": "rc-indication",
    **dict.fromkeys(["ccc-def", "ccc-hdr", "ccc-msg", "ccc-ind", "ccc-outf"], "ccc"),
}
PAYLOAD_IES = {
    20: "call_process_id",
    22: "header",
    23: "message",
    25: "header",
    26: "message",
    32: "outcome",
}
NAMES = ["DRB.UEThpDl", "DRB.UEThpUl", "DRB.RlcSduDelayDl"]


@pytest.fixture(scope="module")
def vectors(shared):
    paths = sorted((shared / "reference" / "e2-vectors").glob("*.json"))
    loaded = {path.stem: json.loads(path.read_text()) for path in paths}
    return {name: each | {"data": bytes.fromhex(each["hex"])} for name, each in loaded.items()}


def only(choice):
    (value,) = choice.values()
    return value


def check_pdu(data, decoded):
    body, found = only(decoded), READERS["e2ap"](data)
    ies = {ie["id"]: only(ie["value"]) for ie in only(body["value"])["protocolIEs"]}
    assert (found["pdu"], found["procedure_code"]) == (*decoded, body["procedureCode"])
    assert found["requestor_id"] == ies.get(29, {}).get("ricRequestorID")
    assert found["instance_id"] == ies.get(29, {}).get("ricInstanceID")
    assert found["ran_function_id"] == ies.get(5)
    assert (found.get("action_id"), found.get("sequence_number")) == (ies.get(15), ies.get(27))
    assert found.get("event_trigger") == ies.get(30, {}).get("ricEventTriggerDefinition")
    assert found.get("cause") == next(map("/".join, ies.get(1, {}).items()), None)
    for ie in ies.keys() & PAYLOAD_IES:
        assert found[PAYLOAD_IES[ie]] == ies[ie]
    if body["procedureCode"] == e2ap.RIC_CONTROL:
        assert e2ap.encode(e2ap.decode(data)) == data


def check_indication(data, decoded):
    def number(item):
        return next(iter(only(item["ueID"]).values())) if "ueID" in item else None

    body, expected = only(only(decoded)), []
    for item in body.get("ueMeasReportList", [{"measReport": body}]):
        report = item["measReport"]
        columns = [
            (number(ue if "ueID" in ue else item), each["measType"].get("measName"))
            for each in report.get("measInfoList", report.get("measCondUEidList", ()))
            for ue in each.get("labelInfoList") or each["matchingUEidList"]
        ]
        for row in (each["measRecord"] for each in report["measData"]):
            pairs = zip(columns or [(number(item), None)] * len(row), row, strict=True)
            expected += [(*column, only(record)) for column, record in pairs]
    records = READERS["kpm-indication"](data)["records"]
    assert [(each["ue"], each["name"], each["value"]) for each in records] == expected


def check(type_name, data, decoded):
    if type_name == "E2AP-PDU":
        check_pdu(data, decoded)
    elif type_name == "E2SM-KPM-IndicationMessage":
        check_indication(data, decoded)
    elif type_name == "E2SM-KPM-IndicationHeader":
        fields, header = only(only(decoded)), kpm.decode_header(data)
        assert header.time.hex() == fields["colletStartTime"]
        assert header.sender_name == fields.get("senderName")
    else:
        assert READERS[BY_SCHEMA[type_name]](data) == decoded


def test_every_vector_decodes_to_its_values(vectors):
    assert len(vectors) > 60
    for vector in vectors.values():
        check(vector["type"], vector["data"], vector["decoded"])


def test_what_we_send_is_byte_equal(vectors):
    def period_ms(name):
        return only(only(vectors[name]["decoded"]))["reportingPeriod"]

    quota = [(Member(Plmn(), 1, 1), Ratios(10, 30, 100))]
    change = [(Member(Plmn(), 2, 1), Ratios(0, 100, 1), Ratios(20, 60, 10))]
    ours = {
        "kpm_trigger": kpm.trigger(period_ms("kpm_trigger")),
        "real_usap_kpm_trigger": kpm.trigger(1000),
        "kpm_action_style4": kpm.slice_action(NAMES, 1000, 1),
        "kpm_action_style5": kpm.ues_action(NAMES, 1000, [0, 1]),
        "rc_header_du": rc.quota_header(0),
        "rc_quota_message": rc.quota_message([(Member(Plmn(), 1), Ratios(0, 100, 0))]),
        "peer_xdevsm_rc_quota": rc.quota_message(quota),
        "real_ocudu_ccc_ric_ctrl_hdr": ccc.control_header(),
        "ccc_rrm_policy": ccc.ratio_message(Cell(Plmn(), 0x66C000), change),
    }
    assert ours == {name: vectors[name]["data"] for name in ours}


def test_offers_are_read_from_real_definitions(vectors):
    styles = kpm.report_styles(vectors["real_srsran_du_kpm_function"]["data"])
    assert sorted(styles) == [1, 2, 3, 4, 5]
    assert set(NAMES) < set(styles[4])
    assert rc.control_actions(vectors["rc_function_definition"]["data"]) == {rc.QUOTA}
    assert ccc.ratio_cells(vectors["real_ocudu_ccc_ran_func_def"]["data"]) == ()
    assert ccc.refusals(vectors["ccc_control_outcome"]["data"]) == ()
