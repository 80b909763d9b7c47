import random
import types

import numpy as np
import pytest

from tests.e2.fuzzing import TYPES, parse, seeds
from xapp.e2 import kpm_report, kpm_scan
from xapp.errors import MessageError


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(data) + 1)
        match rng.randrange(4):
            case 0 if at < len(data):
                data[at] ^= 1 << rng.randrange(8)
            case 1:
                data[at : at + 1] = bytes([rng.choice([0x00, 0x7F, 0x80, 0xC1, 0xC4, 0xFF])])
            case 2:
                del data[at : at + rng.choice([1, 3, 1000])]
            case 3:
                data[at:at] = rng.randbytes(rng.randrange(1, 5))
    return bytes(data)


@pytest.mark.parametrize("message_type", TYPES)
def test_any_bytes_give_a_value_or_our_error(message_type):
    rng = random.Random(message_type)
    valid = seeds(message_type, rng)
    rounds = 2000 if message_type in ("e2ap", "kpm-indication") else 150
    results = {parse(message_type, mutated(rng, rng.choice(valid))) for _ in range(rounds)}
    assert results == {True, False}


def test_the_compiled_pass_stays_within_its_arrays(monkeypatch):
    """Run as plain Python, where NumPy checks every index, it must give what the compiled does."""

    class Checked(np.ndarray):
        def __getitem__(self, index):
            assert not isinstance(index, int | np.integer) or index >= 0
            item = super().__getitem__(index)
            return int(item) if isinstance(item, np.integer) else item

    def outcome(data):
        try:
            return repr(kpm_report.decode(data).records.tolist())
        except MessageError as error:
            return str(error)

    rng = random.Random(0)
    valid = [data for data in seeds("kpm-indication", rng) if len(data) < 400]
    inputs = [mutated(rng, rng.choice(valid)) for _ in range(300)]
    compiled = [outcome(data) for data in inputs]

    kernels = {name: each for name, each in vars(kpm_scan).items() if hasattr(each, "py_func")}
    for name, kernel in kernels.items():
        monkeypatch.setattr(kpm_scan, name, kernel.py_func)
    # Compiled, a power of two that overflows is infinite; in Python it raises.
    arithmetic = vars(kpm_scan.math) | {"ldexp": lambda m, power: np.ldexp(m, int(power))}
    monkeypatch.setattr(kpm_scan, "math", types.SimpleNamespace(**arithmetic))

    def scan(data, message_format, expected, grammar, records, lists):
        rows = [
            types.SimpleNamespace(**dict(zip(grammar.dtype.names, row, strict=True)))
            for row in grammar.tolist()
        ]
        tables = (np.array(rows).view(Checked), records.view(np.recarray), lists)
        return kernels["scan"].py_func(data.view(Checked), message_format, expected, *tables)

    monkeypatch.setattr(kpm_scan, "scan", scan)
    with np.errstate(over="ignore"):
        assert [outcome(data) for data in inputs] == compiled


@pytest.mark.parametrize(
    ("message_type", "data"),
    [
        ("rc-control-message", bytes.fromhex("000001") + bytes.fromhex("0000 440000") * 5000),
        ("ccc", b'{"a":' + b"[" * 100_000),
        ("ccc", b'{"a":1e999}'),
        ("kpm-indication", bytes.fromhex("4000 05 00ffff 0800")),
        ("kpm-indication", bytes.fromhex("00 ffff 00 c4")),
        ("kpm-function", bytes(2**20 + 1)),
        ("e2ap", bytes.fromhex("000540 03 00ffff")),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_deep_nesting_and_false_counts_are_refused(message_type, data):
    assert not parse(message_type, data)
