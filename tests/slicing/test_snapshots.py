import pytest

from xapp.errors import InputError
from xapp.files import check
from xapp.slicing.snapshots import MAX_DEVICES, ComputeSnapshot, RadioSnapshot

DEVICE = {"id": "d", "task_bits": 1500, "tasks_per_s": 50, "max_delay_ms": 5, "cqi": [7, 9]}
RADIO = {"kind": "radio-slice", "rb_count": 2, "rb_khz": 180, "devices": [DEVICE]}
SERVER = {"id": "m", "cores": 4, "core_ghz": 3}
TASK = {"id": "t", "server": "m", "cycles": 1e7, "max_delay_ms": 5}
COMPUTE = {"kind": "compute-slice", "forward_rtt_ms": 1, "servers": [SERVER], "tasks": [TASK]}


def test_extra_fields_and_whole_floats_change_nothing():
    saved = RADIO | {"site": "lab", "devices": [DEVICE | {"cqi": [7.0, 9.0], "imsi": 1}]}
    assert check(RadioSnapshot, saved, "f") == check(RadioSnapshot, RADIO, "f")


@pytest.mark.parametrize(
    ("devices", "message"),
    [
        ([DEVICE | {"cqi": [7]}], r"devices\[0\].cqi: has 1 entries and rb_count is 2; give one"),
        ([DEVICE | {"cqi": [7, 16]}], r"devices\[0\].cqi\[1\]: .* 15, not 16"),
        ([DEVICE | {"cqi": [7, 7.5]}], r"devices\[0\].cqi\[1\]"),
        ([DEVICE | {"task_bits": 0}], r"devices\[0\].task_bits"),
        ([DEVICE | {"max_delay_ms": float("nan")}], r"devices\[0\].max_delay_ms"),
        ([DEVICE, DEVICE], r"devices\[1\].id: 'd' is used twice"),
        ([DEVICE] * (MAX_DEVICES + 1), f"at most {MAX_DEVICES}"),
    ],
)
def test_a_bad_radio_snapshot_is_explained(devices, message):
    with pytest.raises(InputError, match=message):
        check(RadioSnapshot, RADIO | {"devices": devices}, "f")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tasks": [TASK | {"server": "x"}]}, r"tasks\[0\].server: 'x' is not in servers; list it"),
        ({"tasks": [TASK, TASK]}, r"tasks\[1\].id: 't' is used twice"),
        ({"servers": [SERVER, SERVER]}, r"servers\[1\].id: 'm' is used twice"),
        ({"servers": [SERVER | {"core_ghz": 3e9}]}, r"servers\[0\].core_ghz"),
        ({"servers": []}, "servers: "),
        ({"forward_rtt_ms": -1}, "forward_rtt_ms"),
    ],
)
def test_a_bad_compute_snapshot_is_explained(change, message):
    with pytest.raises(InputError, match=message):
        check(ComputeSnapshot, COMPUTE | change, "f")
