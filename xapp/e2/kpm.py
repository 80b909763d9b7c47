"""E2SM-KPM but for its indication message: what a node offers, subscriptions, and the header."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xapp.e2 import asn1
from xapp.errors import MessageError

NODE_STYLE, CONDITION_STYLE, LISTED_UES_STYLE = 1, 4, 5
_NTP_TO_UNIX_S = 2_208_988_800


@dataclass(frozen=True, slots=True)
class Header:
    """An indication header. Version 2.03 has 4 octets of time and later versions 8."""

    time: bytes
    sender_name: str | None = None
    sender_type: str | None = None
    vendor_name: str | None = None
    file_format_version: str | None = None

    @property
    def unix_s(self) -> float:
        """The start of collection, read as NTP's seconds since 1900 and their fraction."""
        return int.from_bytes(self.time.ljust(8, b"\0")) / 2**32 - _NTP_TO_UNIX_S


def report_styles(definition: bytes) -> dict[int, tuple[str, ...]]:
    """Return the measurement names that a RAN function description offers, by report style."""
    return {
        style["ric-ReportStyle-Type"]: tuple(m["measName"] for m in style["measInfo-Action-List"])
        for style in asn1.decode("kpm", "KpmFunction", definition).get("ric-ReportStyle-List", ())
    }


def trigger(period_ms: int) -> bytes:
    """Return the event trigger of periodic reports."""
    formats = ("eventDefinition-Format1", {"reportingPeriod": period_ms})
    return asn1.encode("kpm", "KpmTrigger", {"eventDefinition-formats": formats})


def node_action(names: Sequence[str], period_ms: int) -> bytes:
    """Return an action of style 1: measurements of the whole node."""
    return _action(NODE_STYLE, _request(names, period_ms))


def slice_action(names: Sequence[str], period_ms: int, sst: int, sd: int | None = None) -> bytes:
    """Return an action of style 4: measurements of each UE in a slice.

    This is the one condition that OAI takes. OCUDU ignores conditions and reports every UE.
    """
    slice_id = sst.to_bytes() + (b"" if sd is None else sd.to_bytes(3))
    test = {
        "testType": ("sNSSAI", "true"),
        "testExpr": "equal",
        "testValue": ("valueOctS", slice_id),
    }
    conditions = [{"testCondInfo": test}]
    request = _request(names, period_ms)
    return _action(CONDITION_STYLE, {"matchingUeCondList": conditions, "subscriptionInfo": request})


def ues_action(names: Sequence[str], period_ms: int, f1ap_ids: Sequence[int]) -> bytes:
    """Return an action of style 5: measurements of two or more UEs of a DU."""
    ues = [{"ueID": ("gNB-DU-UEID", {"gNB-CU-UE-F1AP-ID": ue})} for ue in f1ap_ids]
    request = _request(names, period_ms)
    return _action(LISTED_UES_STYLE, {"matchingUEidList": ues, "subscriptionInfo": request})


def decode_header(data: bytes) -> Header:
    """Read a header of either version: the one that uses all of its bytes."""
    for type_name in ("KpmHeader", "KpmHeaderV2"):
        try:
            fields = asn1.decode("kpm", type_name, data)["indicationHeader-formats"][1]
        except MessageError:
            continue
        if fields is not None:
            texts = ("senderName", "senderType", "vendorName", "fileFormatversion")
            return Header(fields["colletStartTime"], *map(fields.get, texts))
    raise MessageError("not a KPM indication header, with 8 octets of time (v3) or with 4 (v2.03)")


def _request(names: Sequence[str], period_ms: int) -> dict[str, Any]:
    labels = [{"measLabel": {"noLabel": "true"}}]
    measurements = [{"measType": ("measName", name), "labelInfoList": labels} for name in names]
    return {"measInfoList": measurements, "granulPeriod": period_ms}


def _action(style: int, value: dict[str, Any]) -> bytes:
    formats = (f"actionDefinition-Format{style}", value)
    action = {"ric-Style-Type": style, "actionDefinition-formats": formats}
    return asn1.encode("kpm", "KpmAction", action)
