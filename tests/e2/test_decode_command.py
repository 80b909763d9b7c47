import json

import pytest
from click.testing import CliRunner

from tests.e2.samples import du_report
from xapp.cli import decode, main
from xapp.e2 import asn1
from xapp.e2.readable import READERS

FAILURE = bytes.fromhex("40040017000003001d00050003e900070005000200030001400156")


def run(message_type, typed):
    return CliRunner().invoke(main, ["decode", message_type], input=typed)


def test_every_reader_is_offered():
    assert list(decode.TYPES) == list(READERS)


@pytest.mark.parametrize(
    "typed",
    [
        FAILURE.hex(),
        "\ufeff" + FAILURE.hex().upper() + "\r\n",
        FAILURE.hex(" "),
        FAILURE.hex(":"),
        "0x" + FAILURE.hex(),
        ", ".join(f"0x{byte:02x}" for byte in FAILURE),
        FAILURE.hex()[:21] + "\n" + FAILURE.hex()[21:],
    ],
)
def test_hex_is_read_as_people_paste_it(typed):
    found = json.loads(run("e2ap", typed).stdout)
    ids = [
        found[key] for key in ("procedure_code", "requestor_id", "instance_id", "ran_function_id")
    ]
    assert (ids, found["cause"]) == ([4, 1001, 7, 3], "misc/unspecified")


def test_records_come_in_wire_order_with_null_for_no_value():
    reports = [
        du_report(9, [("real", 1.5), ("noValue", None)], ["b", "a"]),
        du_report(0, [("integer", 2), ("real", float("inf"))], ["b", "a"]),
    ]
    formats = ("indicationMessage-Format3", {"ueMeasReportList": reports})
    data = asn1.encode("kpm", "KpmIndication", {"indicationMessage-formats": formats})
    records = json.loads(run("kpm-indication", data.hex()).stdout)["records"]
    assert [(r["ue"], r["name"], r["value"], r["status"]) for r in records] == [
        (9, "b", 1.5, "real"),
        (9, "a", None, "noValue"),
        (0, "b", 2, "integer"),
        (0, "a", None, "inf"),
    ]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("", "is empty"),
        ("00\n05 zz", "line 2: 'z' is not hex"),
        ("0x5 0x4", "a hex digit is missing"),
        (FAILURE.hex().encode("utf-16"), "UTF-8"),
        (FAILURE[:-1].hex(), "cut short"),
    ],
)
def test_bad_input_gets_one_message(typed, message):
    result = run("e2ap", typed)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
