import math
import random

import numpy as np
import pytest

from tests.e2.samples import NO_LABEL, decoded_records, du_report, expected_records, indication
from xapp.e2 import asn1, kpm_report
from xapp.e2.kpm_report import Measurement
from xapp.e2.lengths import prefixed
from xapp.errors import MessageError

NAMES = ["DRB.UEThpDl", "RRU.PrbTotDl"]


def format_1(body):
    return {"indicationMessage-formats": ("indicationMessage-Format1", body)}


def format_3(reports):
    return {
        "indicationMessage-formats": ("indicationMessage-Format3", {"ueMeasReportList": reports})
    }


def encoded(message):
    return bytes(asn1.compiled("kpm").encode("KpmIndication", message))


def one_real(content):
    return bytes.fromhex("00 0000 00 01 20") + prefixed(bytes.fromhex(content))


def test_agrees_with_asn1tools_on_random_indications():
    rng, seen = random.Random(1), set()
    for _ in range(400):
        message = indication(rng)
        expected = expected_records(message)
        assert decoded_records(encoded(message)) == expected
        seen |= {each for record in expected for each in (record[0], record[4])}
    assert seen >= {*kpm_report.UE_TYPES, *kpm_report.STATUSES} - {"unknown"}


def test_agrees_with_pycrate_on_random_indications(pycrate_encode):
    rng = random.Random(2)
    for _ in range(120):
        # pycrate 0.8.1 takes no infinity, and can put a stray octet before additions.
        message = indication(rng, exotic=False)
        assert decoded_records(pycrate_encode("KpmIndication", message)) == expected_records(
            message
        )


def test_reads_fragments_that_pycrate_wrote(pycrate_encode):
    names = [name.ljust(150, "x") for name in NAMES]
    message = format_3([du_report(u, [("integer", u), ("real", u / 8)], names) for u in range(270)])
    data = pycrate_encode("KpmIndication", message)
    assert (data[2], data[3 + 65536]) == (0xC4, 0xC1)
    assert decoded_records(data) == expected_records(message)


def test_lists_of_records_and_labels_may_come_in_fragments():
    item = {"measType": ("measName", "CARR.WBCQIDist"), "labelInfoList": NO_LABEL * 16385}
    message = format_1(
        {"measData": [{"measRecord": [("integer", 1)] * 16385}], "measInfoList": [item]}
    )
    assert kpm_report.decode(encoded(message)).records["measurement"].tolist() == [*range(16385)]


def test_reads_the_long_length_that_ocudu_writes():
    reports = [du_report(ue, [("integer", ue), ("real", 0.5)], NAMES) for ue in range(400)]
    body = asn1.encode("kpm", "UeReports", {"ueMeasReportList": reports})
    assert len(body) // 16384 == 1
    data = b"\x40\x00\xc1" + (len(body) - 16384).to_bytes(2) + body
    assert decoded_records(data) == expected_records(format_3(reports))


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("", 0.0),
        ("80 ff 15", 10.5),
        ("80 ff 0015", 10.5),
        ("c0 00 65", -101.0),
        ("81 fbce 01", 5e-324),
        ("82 000002 03", 12.0),
        ("83 01 02 03", 12.0),
        ("90 02 01", 64.0),
        ("a4 ff 03", 0.375),
        ("81 7fff 01", math.inf),
        ("40", math.inf),
        ("41", -math.inf),
        ("42", math.nan),
        ("43", -0.0),
        ("03" + b"125.E-1".hex(), 12.5),
        ("02" + b" -1,5".hex(), -1.5),
    ],
)
def test_reads_every_form_of_real(content, value):
    (record,) = kpm_report.decode(one_real(content)).records
    np.testing.assert_equal(record["value"], value)
    assert kpm_report.STATUSES[record["status"]] == "real"


@pytest.mark.parametrize("content", ["44", "b0 00 01", "81 00", "83 09 00", "03 78"])
def test_refuses_a_malformed_real(content):
    with pytest.raises(MessageError):
        kpm_report.decode(one_real(content))


def test_labels_are_kept_with_their_measurement():
    labels = [{"measLabel": {"distBinX": 0}}, {"measLabel": {"sliceID": {"sST": b"\x02"}}}]
    items = [
        {"measType": ("measName", "CARR.WBCQIDist"), "labelInfoList": labels},
        {"measType": ("measID", 7), "labelInfoList": NO_LABEL},
    ]
    body = {"measData": [{"measRecord": [("integer", 1)] * 3}], "measInfoList": items}
    assert kpm_report.decode(encoded(format_1(body))).measurements == (
        Measurement("CARR.WBCQIDist", label={"distBinX": 0}),
        Measurement("CARR.WBCQIDist", label={"sliceID": {"sST": "02"}}),
        Measurement(None, 7),
    )


def test_a_report_without_names_takes_those_of_the_subscription():
    two = [("integer", 1), ("integer", 2)]
    data = encoded(
        format_3([du_report(1, two), du_report(2, two, NAMES[::-1]), du_report(3, two[:1])])
    )
    report = kpm_report.decode(data, tuple(map(Measurement, NAMES)))
    names = [report.measurements[i].name if i >= 0 else None for i in report.records["measurement"]]
    assert names == [*NAMES, *NAMES[::-1], None]


def test_each_ue_may_have_its_own_names():
    message = format_3([du_report(ue, [("integer", ue)], [f"m{ue}"]) for ue in range(100)])
    assert decoded_records(encoded(message)) == expected_records(message)


def test_steps_over_what_a_later_version_adds():
    later = asn1.parsed.__wrapped__("kpm")
    types = later["Kpm"]["types"]
    extra = {"name": "extra", "type": "OCTET STRING"}
    row = types["MeasurementData"]["element"]
    item = types["UeReports"]["members"][0]["element"]
    sequences = (types["KpmIndication"], types["UeReports"], item, types["Report"], row)
    for each in (*sequences, row["members"][0]["element"], later["Common"]["types"]["UEID"]):
        each["members"].append(dict(extra))
    reports = [du_report(ue, [("extra", b"new"), ("integer", ue)], NAMES) for ue in (1, 2)]
    reports[0]["ueID"] = ("extra", b"new")
    message = format_3(reports)
    first = reports[0]["measReport"]
    for each in (
        message,
        message["indicationMessage-formats"][1],
        reports[0],
        first,
        first["measData"][0],
    ):
        each["extra"] = b"more"
    data = asn1.asn1tools.compile_dict(later, "per").encode("KpmIndication", message)
    assert [record[:6] for record in decoded_records(bytes(data))] == [
        ("unknown", None, NAMES[0], 0, "unknown", None),
        ("unknown", None, NAMES[1], 0, "integer", 1),
        ("gNB-DU-UEID", 2, NAMES[0], 0, "unknown", None),
        ("gNB-DU-UEID", 2, NAMES[1], 0, "integer", 2),
    ]


def test_refuses_every_truncation_and_trailing_bytes():
    rng = random.Random(3)
    for _ in range(20):
        data = encoded(indication(rng))
        for bad in (*(data[:size] for size in range(len(data))), data + b"\0"):
            with pytest.raises(MessageError):
                kpm_report.decode(bad)


def test_refuses_what_is_past_the_limits():
    with pytest.raises(MessageError, match="bytes"):
        kpm_report.decode(bytes(kpm_report.MAX_BYTES + 1))
    eight_without_value = bytes.fromhex("492492")
    flood = bytes(4) + (b"\xc4" + eight_without_value * 8192) * 17 + b"\0"
    with pytest.raises(MessageError, match="records are past the limit"):
        kpm_report.decode(flood)
