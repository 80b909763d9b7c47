import contextlib
import io
import runpy
from importlib import resources

import pytest


@pytest.fixture(scope="session")
def pycrate_encode(tmp_path_factory):
    """Encode a KPM type with pycrate, from a value in asn1tools' form. It fragments correctly."""
    from pycrate_asn1c.asnproc import GLOBAL, PycrateGenerator, compile_text, generate_modules

    folder = resources.files("xapp.e2") / "schemas"
    path = tmp_path_factory.mktemp("pycrate") / "kpm.py"
    with contextlib.redirect_stdout(io.StringIO()):
        GLOBAL.clear()
        compile_text([(folder / name).read_text() for name in ("common.asn", "kpm.asn")])
        generate_modules(PycrateGenerator, str(path))
    module = runpy.run_path(str(path))["Kpm"]

    def encode(type_name, value):
        codec = getattr(module, type_name)
        codec.set_val(_convert(value))
        return codec.to_aper()

    return encode


def _convert(value):
    match value:
        case dict():
            return {key: _convert(each) for key, each in value.items()}
        case list():
            return [_convert(each) for each in value]
        case (str(name), chosen):
            return name, _convert(chosen)
        case (bytes(octets), int(bits)):
            return int.from_bytes(octets) >> -bits % 8, bits
        case float():
            mantissa, denominator = value.as_integer_ratio()
            return mantissa, 2, 1 - denominator.bit_length()
    return 0 if value is None else value
