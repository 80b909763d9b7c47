"""An OCUDU or srsRAN Project DU: KPM, PRB quotas per UE by RC, and slice ratios by CCC."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from e2sim.nodes.standard import kpm, ratios
from e2sim.platform.node import RanFunction
from e2sim.world.arrays import Floats, Ints
from e2sim.world.usage import Usage
from e2sim.world.world import World
from xapp.e2 import asn1, e2ap
from xapp.e2.lengths import FRAGMENT_BYTES, prefixed

_PRBS_PER_MHZ = 2.55
_NTP_TO_UNIX_S = 2_208_988_800
_QUOTA = (2, 6)
_REFUSED = "misc/unspecified"
_PLACEHOLDER_SNR_DB = 40
_OF_THE_CELL = ("RRU.PrbAvailDl", "RRU.PrbAvailUl", "CQI", "RSRP", "RSRQ")


class OcuduNode(kpm.KpmNode):
    """Only maximum ratios act, in whole PRBs. What it does not support gets no answer."""

    styles = (1, 2, 3, 4, 5)
    names = (
        "DRB.AirIfDelayUl",
        "DRB.RlcDelayUl",
        "DRB.RlcPacketDropRateDl",
        "DRB.RlcSduDelayDl",
        "DRB.RlcSduTransmittedVolumeDL",
        "DRB.RlcSduTransmittedVolumeUL",
        "DRB.UEThpDl",
        "DRB.UEThpUl",
        "RRU.PrbAvailDl",
        "RRU.PrbAvailUl",
        "RRU.PrbTotDl",
        "RRU.PrbTotUl",
        "RRU.PrbUsedDl",
        "RRU.PrbUsedUl",
    )
    unadvertised_names = ("CQI", "RSRP", "RSRQ")

    def __init__(self, world: World, site: int) -> None:
        super().__init__(world, site)
        self.name = f"gnbd_001_001_{site + 1:06x}_0"
        self.rc_id: int | None = 3
        self.ccc_id: int | None = 4
        """None switches a service model off."""
        self._prbs = max(1, int(_PRBS_PER_MHZ * world.scenario.carrier.bandwidth_mhz))

    @property
    def ran_functions(self) -> Sequence[RanFunction]:
        functions = [self.kpm_function()]
        if self.rc_id is not None:
            functions.append(kpm.rc_function(self.rc_id, *_QUOTA, "Slice-level PRB quota"))
        if self.ccc_id is not None:
            functions.append(ratios.ccc_function(self.ccc_id))
        return functions

    def control(
        self, request: e2ap.ControlRequest, /
    ) -> e2ap.ControlAck | e2ap.ControlFailure | None:
        if request.ran_function_id == self.rc_id:
            return self._cap_ue(request)
        if request.ran_function_id == self.ccc_id:
            return self._cap_slices(request)
        return None

    def restore_defaults(self) -> None:
        for cell in self.cells:
            for slice_id in self.world.slices:
                self.world.cap_slice(cell, slice_id, 1)
        for slot in self.world.slots_in(self.cells).tolist():
            self.world.cap_ue(slot, 1)

    def header(self) -> bytes:
        ntp = ((self.world.now_us + _NTP_TO_UNIX_S * 10**6) << 32) // 10**6 % 2**64
        formats = ("indicationHeader-Format1", {"colletStartTime": ntp.to_bytes(8)})
        return asn1.encode("kpm", "KpmHeader", {"indicationHeader-formats": formats})

    def measure(self, usage: Usage) -> kpm.Columns:
        none = np.zeros(len(usage.slots), np.int64)
        prbs = (usage.time_share * self._prbs + 1e-9).astype(np.int64)
        dropped = usage.dropped_bps / np.maximum(usage.offered_bps, 1)
        first_cqi = int(np.nan_to_num(usage.cqi[:1]).mean()) if len(none) else 0
        return {
            "DRB.AirIfDelayUl": none * np.nan,
            "DRB.RlcDelayUl": none * np.nan,
            "DRB.RlcPacketDropRateDl": (100 * dropped).astype(np.int64),
            "DRB.RlcSduDelayDl": _single(np.round(10 * kpm.rlc_delay_ms(usage), 1)),
            "DRB.RlcSduTransmittedVolumeDL": (usage.throughput_bps * usage.seconds / 1e3).astype(
                int
            ),
            "DRB.RlcSduTransmittedVolumeUL": none,
            "DRB.UEThpDl": _single(np.floor(usage.throughput_bps / 1e3)),
            "DRB.UEThpUl": none * 0.0,
            "RRU.PrbAvailDl": none + max(0, self._prbs - int(usage.time_share.sum() * self._prbs)),
            "RRU.PrbAvailUl": none + self._prbs,
            "RRU.PrbTotDl": prbs * 100 // self._prbs,
            "RRU.PrbTotUl": none,
            "RRU.PrbUsedDl": prbs,
            "RRU.PrbUsedUl": none,
            "CQI": none + first_cqi,
            "RSRP": none + _PLACEHOLDER_SNR_DB,
            "RSRQ": none + _PLACEHOLDER_SNR_DB,
        }

    def message(self, style: int, action: dict[str, Any], usage: Usage) -> bytes | None:
        # Conditions are ignored: every UE matches.
        ue_ids = dict(enumerate(map(_ue_id, self.world.ues.id[usage.slots].tolist())))
        if style in (2, 5):
            listed = [item["ueID"] for item in action.get("matchingUEidList", [action])]
            ue_ids = {row: ue_id for row, ue_id in ue_ids.items() if ue_id in listed}
        if style in (4, 5):
            return self.per_ue_message(action, usage, ue_ids)
        if style != 1 and not ue_ids:
            return None
        columns = self.measure(usage)
        if style == 1:
            totals = {name: _total(name, values) for name, values in columns.items()}
            formats = ("indicationMessage-Format1", self.format_1(action, totals, 0))
        elif style == 2:
            formats = ("indicationMessage-Format1", self.format_1(action, columns, min(ue_ids)))
        else:
            matched = {"matchingUEidList": [{"ueID": ue_id} for ue_id in ue_ids.values()]}
            records = [kpm.record(each) for name in kpm.requested(action) for each in columns[name]]
            by_condition = {
                "measData": [{"measRecord": records}],
                "measCondUEidList": [item | matched for item in action["measCondList"]],
            }
            formats = ("indicationMessage-Format2", by_condition)
        return asn1.encode("kpm", "KpmIndication", {"indicationMessage-formats": formats})

    def wrap(self, content: bytes) -> bytes:
        """From 16384 bytes on, the length is not X.691's and the content is not fragmented."""
        units, rest = divmod(len(content), FRAGMENT_BYTES)
        return (
            bytes([0xC0 | units & 0x3F]) + rest.to_bytes(2) + content
            if units
            else prefixed(content)
        )

    def _cap_ue(self, request: e2ap.ControlRequest) -> e2ap.ControlAck | e2ap.ControlFailure | None:
        header = kpm.rc_header(request.header)
        if header is None or header[:2] != _QUOTA:
            return None
        slots = self.world.slots_in(self.cells).tolist()
        slot = next((each for each in slots if _ue_id(self.world.ues.id[each]) == header[2]), None)
        maximum = ratios.read_quota(request.message)
        if slot is None or maximum is None:
            return self.failure(request, _REFUSED)
        self.world.cap_ue(slot, self._in_whole_prbs(maximum))
        return self.acknowledgement(request)

    def _cap_slices(
        self, request: e2ap.ControlRequest
    ) -> e2ap.ControlAck | e2ap.ControlFailure | None:
        control = ratios.read_ccc(request.header, request.message)
        if control is None:
            return None
        cells = [self.world.cells.index.get(ratio.nci, -1) for ratio in control.ratios]
        if not control.complete or any(cell not in self.cells for cell in cells):
            return self.failure(request, _REFUSED, control.outcome(accepted=False))
        # A slice that the cell does not have is acknowledged all the same.
        for cell, ratio in zip(cells, control.ratios, strict=True):
            self.world.cap_slice(cell, ratio.slice_id, self._in_whole_prbs(ratio.maximum))
        ack = self.acknowledgement(request)
        return ack and replace(ack, outcome=control.outcome(accepted=True))

    def _in_whole_prbs(self, percent: int) -> float:
        return min(max(percent, 0), 100) * self._prbs // 100 / self._prbs


def _ue_id(number: int) -> tuple[str, dict[str, int]]:
    return "gNB-DU-UEID", {"gNB-CU-UE-F1AP-ID": number}


def _single(values: Floats) -> Floats:
    return values.astype(np.float32).astype(np.float64)


def _total(name: str, values: Floats | Ints) -> Floats | Ints:
    """(1,) The node's value of a measurement."""
    if "Delay" in name:
        known = values[~np.isnan(values)]
        return _single(np.array([known.mean() if len(known) else np.nan]))
    of_one = name in _OF_THE_CELL or "DropRate" in name
    return np.array([values.max(initial=0) if of_one else values.sum()])
