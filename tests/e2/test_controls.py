"""RC and CCC controls, and KPM's subscriptions and header."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.e2_codecs import quota_header_value, quota_message_value
from xapp.e2 import asn1, ccc, kpm, rc
from xapp.e2.identities import Cell, Member, Plmn, Ratios
from xapp.errors import MessageError

percents = st.integers(0, 100)
plmns = st.builds(Plmn, st.from_regex(r"\A[0-9]{3}\Z"), st.from_regex(r"\A[0-9]{2,3}\Z"))
members = st.builds(Member, plmns, st.integers(0, 255), st.none() | st.integers(0, 2**24 - 1))
groups = st.tuples(members, st.builds(Ratios, percents, percents, percents))


@given(st.integers(0, 32).flatmap(lambda bits: st.integers(0, 2**bits - 1)))
def test_the_quota_header_equals_that_of_asn1tools(ue):
    assert rc.quota_header(ue) == asn1.encode("rc", "RcControlHeader", quota_header_value(ue))


@given(st.lists(groups, min_size=1, max_size=4))
def test_the_quota_message_equals_that_of_asn1tools(each):
    assert rc.quota_message(each) == asn1.encode(
        "rc", "RcControlMessage", quota_message_value(each)
    )


def test_a_quota_out_of_range_is_not_encoded():
    member = Member(Plmn(), 1)
    for bad in ([], [(member, Ratios(0, 101, 0))], [(Member(Plmn(), 256), Ratios(0, 1, 0))]):
        with pytest.raises(MessageError):
            rc.quota_message(bad)
    with pytest.raises(MessageError):
        rc.quota_header(2**32)


def test_plmn_digits_are_packed_as_in_f1ap():
    assert Plmn("001", "01").octets().hex() == "00f110"
    assert Plmn("310", "410").octets().hex() == "130014"


def test_reads_the_empty_integer_that_ocudu_writes_for_zero():
    outcome = asn1.plain(asn1.decode("rc", "RcControlOutcome", bytes.fromhex("0001000b1000")))
    (parameter,) = outcome["ric-controlOutcome-formats"]["controlOutcome-Format1"]["ranP-List"]
    assert parameter == {"ranParameter-ID": 12, "ranParameter-value": {"valueInt": 0}}


@pytest.mark.parametrize(
    ("type_name", "data"), [("RcTrigger", "08"), ("RcControlHeader", "400001 00")]
)
def test_a_format_that_is_not_modelled_is_refused(type_name, data):
    with pytest.raises(MessageError, match="not supported"):
        asn1.plain(asn1.decode("rc", type_name, bytes.fromhex(data)))


def test_a_ccc_control_names_its_cell_and_slice():
    change = (Member(Plmn(), 2, 0xA), Ratios(0, 100, 1), Ratios(0, 60, 1))
    message = json.loads(ccc.ratio_message(Cell(Plmn(), 0x66C000), [change]))
    (cell,) = message["controlMessageFormat"]["listOfCellsControlled"]
    new = cell["listOfConfigurationStructures"][0]["newValuesOfAttributes"][
        "ranConfigurationStructure"
    ]
    assert cell["cellGlobalId"]["nRCellIdentity"] == "00066C000"
    assert new["rRMPolicyMemberList"][0]["snssai"] == {"sst": 2, "sd": "00000A"}
    assert new["rRMPolicyMaxRatio"] == 60


def test_a_ccc_outcome_is_read_with_or_without_its_outer_key():
    failed = {"ranConfigurationStructuresFailedList": [{"cause": "NotAvailable"}]}
    outcome = {"listOfCellsForControlOutcome": [failed]}
    for value in (outcome, {"controlOutcomeFormat": outcome}):
        assert ccc.refusals(json.dumps(value).encode()) == ("NotAvailable",)


def test_a_slice_condition_has_one_octet_or_four(pycrate_encode):
    for sd, octets in ((None, b"\x02"), (0xA, b"\x02\0\0\x0a")):
        data = kpm.slice_action(["DRB.UEThpDl"], 500, 2, sd)
        action = asn1.decode("kpm", "KpmAction", data)
        (condition,) = action["actionDefinition-formats"][1]["matchingUeCondList"]
        assert condition["testCondInfo"]["testValue"] == ("valueOctS", octets)
        assert pycrate_encode("KpmAction", action) == data


@pytest.mark.parametrize("time", [bytes.fromhex("ebf96000"), bytes.fromhex("ebf9600000000000")])
@pytest.mark.parametrize("sender", [{}, {"senderName": "gnb-du-1", "vendorName": "OAI"}])
def test_a_header_of_either_version_is_read(pycrate_encode, time, sender):
    formats = ("indicationHeader-Format1", {"colletStartTime": time} | sender)
    type_name = "KpmHeader" if len(time) == 8 else "KpmHeaderV2"
    header = kpm.decode_header(pycrate_encode(type_name, {"indicationHeader-formats": formats}))
    assert (header.time, header.unix_s) == (time, 1_750_000_000)
    assert header.vendor_name == sender.get("vendorName")
