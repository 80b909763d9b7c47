"""A monolithic OpenAirInterface gNB: KPM v2.03 per UE and slice, and no control with an effect."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from e2sim.nodes.standard import kpm
from e2sim.platform.node import RanFunction, SubscriptionRefusedError
from e2sim.world.usage import Usage
from xapp.e2 import asn1, e2ap

_RC_ID = 3
_QOS_FLOW_MAPPING = (1, 2)
_GUAMI = {
    "pLMNIdentity": b"\x00\xf1\x10",
    "aMFRegionID": (b"\x01", 8),
    "aMFSetID": (b"\x00\x40", 10),
    "aMFPointer": (b"\x04", 6),
}


class OaiNode(kpm.KpmNode):
    """A control that it does not expect fails an assertion, and it reports no more."""

    styles = (4,)
    names = (
        "DRB.PdcpSduVolumeDL",
        "DRB.PdcpSduVolumeUL",
        "DRB.RlcSduDelayDl",
        "DRB.UEThpDl",
        "DRB.UEThpUl",
        "RRU.PrbTotDl",
        "RRU.PrbTotUl",
    )
    aborted = False

    @property
    def ran_functions(self) -> Sequence[RanFunction]:
        demonstration = kpm.rc_function(
            _RC_ID, *_QOS_FLOW_MAPPING, "QoS flow mapping configuration"
        )
        return self.kpm_function(), demonstration

    def control(self, request: e2ap.ControlRequest, /) -> e2ap.ControlAck | None:
        header = kpm.rc_header(request.header) if request.ran_function_id == _RC_ID else None
        self.aborted |= header is None or header[:2] != _QOS_FLOW_MAPPING
        return None if self.aborted else self.acknowledgement(request)

    def restore_defaults(self) -> None:
        self.aborted = False

    def check(self, style: int, action: dict[str, Any]) -> None:
        super().check(style, action)
        _slice(action)

    def header(self) -> bytes:
        fields = {
            "colletStartTime": (self.world.now_us // 10**6 % 2**32).to_bytes(4),
            "senderName": "OAI-MONO",
            "senderType": "MONO",
            "vendorName": "OAI",
        }
        formats = ("indicationHeader-Format1", fields)
        return asn1.encode("kpm", "KpmHeaderV2", {"indicationHeader-formats": formats})

    def measure(self, usage: Usage) -> kpm.Columns:
        none = np.zeros(len(usage.slots), np.int64)
        return {
            "DRB.PdcpSduVolumeDL": (usage.throughput_bps * usage.seconds / 1e6).astype(np.int64),
            "DRB.PdcpSduVolumeUL": none,
            "DRB.RlcSduDelayDl": np.nan_to_num(kpm.rlc_delay_ms(usage)) * 1e3,
            "DRB.UEThpDl": usage.throughput_bps / 1e3,
            "DRB.UEThpUl": np.zeros(len(none)),
            "RRU.PrbTotDl": (usage.time_share * 100).astype(np.int64),
            "RRU.PrbTotUl": none,
        }

    def message(self, style: int, action: dict[str, Any], usage: Usage) -> bytes | None:
        ues = self.world.ues
        rows = np.flatnonzero(ues.slice[usage.slots] == _slice(action)).tolist()
        ids = {row: _ue_id(int(ues.id[usage.slots[row]])) for row in rows}
        return None if self.aborted else self.per_ue_message(action, usage, ids)


def _slice(action: dict[str, Any]) -> int:
    """The S-NSSAI that an action's condition names, which is the one kind that OAI takes."""
    match action["matchingUeCondList"][0]["testCondInfo"]:
        case {"testType": ("sNSSAI", _), "testValue": ("valueOctS", value)} if len(value) in (1, 4):
            return int.from_bytes(value.ljust(4, b"\xff"))
    raise SubscriptionRefusedError(kpm.NOT_SUPPORTED)


def _ue_id(number: int) -> tuple[str, dict[str, Any]]:
    return "gNB-UEID", {"amf-UE-NGAP-ID": number, "guami": _GUAMI, "ran-UEID": number.to_bytes(8)}
