"""PRB ratios as OCUDU reads them from RC and CCC controls."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from e2sim.nodes.standard.kpm import OID_ARC
from e2sim.platform.node import RanFunction
from xapp.e2 import asn1
from xapp.errors import MessageError

ADVERTISED_NCI = 0x66C000
"""OCUDU advertises this cell, whichever it has."""

_STRUCTURE = "O-RRMPolicyRatio"
_RATIOS = ("rRMPolicyMaxRatio", "rRMPolicyMinRatio", "rRMPolicyDedicatedRatio")
_CELL_STYLE = 2
_GROUP, _MEMBER, _MINIMUM, _MAXIMUM, _DEDICATED = 2, 6, 11, 12, 13


class SliceRatio(NamedTuple):
    nci: int
    slice_id: int
    maximum: int


@dataclass(frozen=True)
class CccControl:
    cells: list[dict[str, Any]]
    ratios: list[SliceRatio]
    complete: bool
    """Whether each structure has members and all three ratios. A dedicated 0 counts as missing."""

    def outcome(self, *, accepted: bool) -> bytes:
        """The outcome, without the outer key that the specification has."""
        listed = f"ranConfigurationStructures{'Accepted' if accepted else 'Failed'}List"
        values = f"{'current' if accepted else 'requested'}ValuesOfAttributes"
        cause = {} if accepted else {"cause": "Unspecified"}
        cells = [
            {
                "cellGlobalId": cell["cellGlobalId"],
                listed: [
                    {
                        "ranConfigurationStructureName": _STRUCTURE,
                        "oldValuesOfAttributes": each.get("oldValuesOfAttributes"),
                        values: each["newValuesOfAttributes"],
                        **cause,
                    }
                    for each in cell["listOfConfigurationStructures"]
                ],
            }
            for cell in self.cells
        ]
        return json.dumps({"listOfCellsForControlOutcome": cells}).encode()


def ccc_function(function_id: int) -> RanFunction:
    oid = f"{OID_ARC}.6.2.4"
    style = {
        "controlServiceStyleType": _CELL_STYLE,
        "controlServiceStyleName": "Cell Configuration and Control",
        "controlServiceHeaderFormatType": 1,
        "controlServiceMessageFormatType": 2,
        "controlServiceControlOutcomeFormatType": 2,
    }
    services = {"controlService": {"listOfSupportedControlStyles": [style]}}
    attributes = [
        {"attributeName": name, "supportedServices": services}
        for name in ("resourceType", "rRMPolicyMemberList", *_RATIOS)
    ]
    cell = {
        "cellGlobalID": {
            "plmnIdentity": {"mcc": "001", "mnc": "01"},
            "nRCellIdentity": f"{ADVERTISED_NCI:09X}",
        },
        "listOfSupportedCellLevelRANConfigurationStructures": [
            {"ranConfigurationStructureName": _STRUCTURE, "listOfSupportedAttributes": attributes}
        ],
    }
    name = {
        "ranFunctionShortName": "ORAN-E2SM-CCC",
        "ranFunctionServiceModelOID": oid,
        "ranFunctionDescription": "Cell Configuration and Control",
    }
    definition = {"ranFunctionName": name, "listOfCellsForRANFunctionDefinition": [cell]}
    return RanFunction(function_id, oid, json.dumps(definition).encode())


def read_ccc(header: bytes, message: bytes) -> CccControl | None:
    """None for a style, structure or resource that is not supported."""
    try:
        if json.loads(header)["controlHeaderFormat"]["ricStyleType"] != _CELL_STYLE:
            return None
        cells = json.loads(message)["controlMessageFormat"]["listOfCellsControlled"]
        ratios, complete = [], True
        for cell in cells:
            for each in cell["listOfConfigurationStructures"]:
                new = each["newValuesOfAttributes"]["ranConfigurationStructure"]
                if each["ranConfigurationStructureName"] != _STRUCTURE:
                    return None
                if new["resourceType"] not in ("PRB_DL", "PRB_UL"):
                    return None
                members = new["rRMPolicyMemberList"]
                complete &= bool(members and new.keys() >= {*_RATIOS} and new[_RATIOS[2]])
                nci = int(cell["cellGlobalId"]["nRCellIdentity"], 16)
                for snssai in (member["snssai"] for member in members):
                    slice_id = snssai["sst"] << 24 | int(snssai.get("sd", "FFFFFF"), 16)
                    ratios.append(SliceRatio(nci, slice_id, int(new.get(_RATIOS[0], 100))))
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
        raise MessageError(f"not a CCC control: {error!r}") from None
    return CccControl(cells, ratios, complete)


def read_quota(message: bytes) -> int | None:
    """The first group's maximum ratio; None unless it has a member and all three ratios."""
    content = asn1.decode("rc", "RcControlMessage", message)["ric-controlMessage-formats"][1]
    top = content["ranP-List"] if content else []
    group = next((inner for id_, _, inner in _walk(top) if id_ == _GROUP), [])
    values = {id_: value for id_, value, _ in _walk(group)}
    ratios = [values.get(each) for each in (_MINIMUM, _MAXIMUM, _DEDICATED)]
    complete = _MEMBER in values and all(isinstance(ratio, int) for ratio in ratios)
    return ratios[1] if complete else None


def _walk(parameters: list[dict[str, Any]]) -> Iterator[tuple[int, Any, list[dict[str, Any]]]]:
    """Yield each parameter at any depth: its id, its value, and the parameters inside it."""
    for parameter in parameters:
        content = parameter["ranParameter-valueType"][1] or {}
        structures = content.get("ranParameter-List", {}).get("list-of-ranParameter", [])
        structures = structures or [content.get("ranParameter-Structure", {})]
        inner = [each for one in structures for each in one.get("sequence-of-ranParameters", ())]
        yield parameter["ranParameter-ID"], content.get("ranParameter-value", ("", None))[1], inner
        yield from _walk(inner)
