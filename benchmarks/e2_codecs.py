"""Our KPM decoder and RC encoder beside asn1tools and xdevsm's C decoder, on the same bytes.

xdevsm pins an old protobuf, so install it apart (`pip install --target DIR xdevsm==0.1.1`) and
give that directory.
"""

import contextlib
import ctypes
import os
import statistics
import sys
import time
import timeit
import tracemalloc
from collections.abc import Callable, Iterator

import click
import numpy as np

from xapp.e2 import asn1, kpm_report, rc
from xapp.e2.identities import Member, Plmn, Ratios
from xapp.e2.lengths import prefixed, read_prefixed

REALS = ["DRB.UEThpDl", "DRB.UEThpUl", "DRB.RlcSduDelayDl", "DRB.AirIfDelayUl", "DRB.RlcDelayUl"]
INTEGERS = [
    "RRU.PrbTotDl",
    "RRU.PrbTotUl",
    "RRU.PrbUsedDl",
    "RRU.PrbUsedUl",
    "DRB.RlcSduTransmittedVolumeDL",
]
ROUNDS = 9
ROUND_S = 0.05


def indication(ues: int) -> tuple[bytes, np.ndarray]:
    """Format 3 as OCUDU lays it out, with the names repeated for every UE, and its values."""
    rng = np.random.default_rng(0)
    reals = rng.uniform(1, 1e5, (ues, len(REALS))).astype(np.float32)
    integers = rng.integers(0, [100, 100, 273, 273, 200_000], (ues, len(INTEGERS)))
    labels = [{"measLabel": {"noLabel": "true"}}]
    names = [{"measType": ("measName", name), "labelInfoList": labels} for name in REALS + INTEGERS]
    items = []
    for ue in range(ues):
        records = [("real", each) for each in reals[ue].tolist()]
        records += [("integer", each) for each in integers[ue].tolist()]
        report = {
            "measData": [{"measRecord": records}],
            "measInfoList": names,
            "granulPeriod": 1000,
        }
        items.append({"ueID": ("gNB-DU-UEID", {"gNB-CU-UE-F1AP-ID": ue}), "measReport": report})
    body = asn1.encode("kpm", "UeReports", {"ueMeasReportList": items})
    return b"\x40\x00" + prefixed(body), np.hstack([reals, integers]).ravel()


def by_us(data: bytes) -> np.ndarray:
    return kpm_report.decode(data).records["value"]


def by_asn1tools(data: bytes) -> np.ndarray:
    """It cannot read fragments, so they are joined for it."""
    items = asn1.compiled("kpm").decode("UeReports", read_prefixed(data, 2)[0])["ueMeasReportList"]
    rows = (item["measReport"]["measData"][0]["measRecord"] for item in items)
    return np.array([value for row in rows for _, value in row])


def xdevsm_decoders(folder: str) -> dict[str, Callable[[bytes], np.ndarray | None]]:
    sys.path.append(folder)
    from xdevsm.sm_framework.py_oran.kpm.enums import meas_value_e
    from xdevsm.sm_framework.py_oran.kpm.KpmIndicationMsg import KpmIndMsgWrapper

    def wrapped(data: bytes):
        return KpmIndMsgWrapper((ctypes.c_uint8 * len(data)).from_buffer_copy(data))

    def decode_only(data: bytes) -> None:
        wrapped(data).decode()

    def to_numpy(data: bytes) -> np.ndarray:
        owner, values, real = wrapped(data), [], meas_value_e.REAL_MEAS_VALUE
        message = owner.decode().data.frm_3
        for item in message.meas_report_per_ue[: message.ue_meas_report_lst_len]:
            row = item.ind_msg_format_1.meas_data_lst[0]
            for each in row.meas_record_lst[: row.meas_record_len]:
                values.append(
                    each.union.real_val if each.value.value == real else each.union.int_val
                )
        return np.array(values)

    return {"xdevsm, to NumPy": to_numpy, "xdevsm, C decode and free only": decode_only}


def quota_header_value(ue: int) -> dict:
    fields = {
        "ueID": ("gNB-DU-UEID", {"gNB-CU-UE-F1AP-ID": ue}),
        "ric-Style-Type": 2,
        "ric-ControlAction-ID": 6,
    }
    return {"ric-controlHeader-formats": ("controlHeader-Format1", fields)}


def quota_message_value(groups: list[tuple[Member, Ratios]]) -> dict:
    def parameter(number, kind, content):
        return {
            "ranParameter-ID": number,
            "ranParameter-valueType": (f"ranP-Choice-{kind}", content),
        }

    def leaf(number, value):
        kind = "valueInt" if isinstance(value, int) else "valueOctS"
        return parameter(number, "ElementFalse", {"ranParameter-value": (kind, value)})

    def structure(number, *members):
        content = {"sequence-of-ranParameters": list(members)}
        return parameter(number, "Structure", {"ranParameter-Structure": content})

    def listing(number, *entries):
        content = [{"sequence-of-ranParameters": [entry]} for entry in entries]
        return parameter(number, "List", {"ranParameter-List": {"list-of-ranParameter": content}})

    def group(member, ratios):
        sd = b"\xff\xff\xff" if member.sd is None else member.sd.to_bytes(3)
        s_nssai = structure(8, leaf(9, bytes([member.sst])), leaf(10, sd))
        policy = structure(3, listing(5, structure(6, leaf(7, member.plmn.octets()), s_nssai)))
        percents = leaf(11, ratios.minimum), leaf(12, ratios.maximum), leaf(13, ratios.dedicated)
        return structure(2, policy, *percents)

    content = {"ranP-List": [listing(1, *(group(*each) for each in groups))]}
    return {"ric-controlMessage-formats": ("controlMessage-Format1", content)}


def race(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Median CPU milliseconds a call. The rounds alternate, so that noise hits all alike."""
    timers = {name: timeit.Timer(call, timer=time.thread_time) for name, call in calls.items()}
    counts = {name: 1 + int(ROUND_S / max(each.timeit(1), 1e-6)) for name, each in timers.items()}
    rounds = [
        {n: t.timeit(counts[n]) / counts[n] for n, t in timers.items()} for _ in range(ROUNDS)
    ]
    return {name: 1e3 * statistics.median(each[name] for each in rounds) for name in calls}


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """xdevsm's C code prints a line for every UE."""
    sys.stdout.flush()
    saved, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)
        os.close(nowhere)


def peak_kib(data: bytes) -> float:
    tracemalloc.start()
    by_us(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1024


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def shown(times_ms: dict[str, float]) -> list[str]:
    ours_ms, *others_ms = times_ms.values()
    return [f"{ours_ms:.3g}", *(f"{each:.3g} ({each / ours_ms:.0f}x)" for each in others_ms)]


@click.command(help=__doc__)
@click.option(
    "--xdevsm", type=click.Path(exists=True, file_okay=False), help="Where it is installed."
)
def main(xdevsm: str | None) -> None:
    decoders = {
        "ours": by_us,
        "asn1tools": by_asn1tools,
        **(xdevsm_decoders(xdevsm) if xdevsm else {}),
    }
    print("KPM format 3, 10 measurements a UE: CPU ms, and times ours.\n")
    row("UEs", "bytes", *decoders, "our peak KiB")
    row(*["---"] * (len(decoders) + 3))
    for ues in (10, 100, 1000):
        data, values = indication(ues)
        with silenced():
            for name, decode in decoders.items():
                found = decode(data)
                assert found is None or np.array_equal(found, values), name
            times_ms = race({name: lambda f=f, d=data: f(d) for name, f in decoders.items()})
        row(ues, len(data), *shown(times_ms), f"{peak_kib(data):.0f}")
    if not xdevsm:
        print("\nSkipped xdevsm: give --xdevsm.")

    groups, codec = [(Member(Plmn(), 1, 1), Ratios(10, 30, 100))], asn1.compiled("rc")
    header, message = quota_header_value(1), quota_message_value(groups)
    encoders = {
        "ours": lambda: (rc.quota_header(1), rc.quota_message(groups)),
        "asn1tools": lambda: (
            codec.encode("RcControlHeader", header, check_types=False),
            codec.encode("RcControlMessage", message, check_types=False),
        ),
    }
    assert encoders["ours"]() == encoders["asn1tools"]()
    print("\nRC PRB quota, header and message: CPU ms. asn1tools gets its values ready-made.\n")
    row(*encoders)
    row("---", "---")
    row(*shown(race(encoders)))


if __name__ == "__main__":
    main()
