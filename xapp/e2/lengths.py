"""Octets behind an unconstrained length of aligned PER (X.691, 11.9), fragments included."""

from xapp.errors import MessageError

FRAGMENT_BYTES = 16384
_MAX_FRAGMENT_UNITS = 4


def prefixed(body: bytes) -> bytes:
    """Return `body` behind its length, as an OCTET STRING or an open type."""
    size = len(body)
    if size < 0x80:
        return size.to_bytes() + body
    if size < FRAGMENT_BYTES:
        return (0x8000 | size).to_bytes(2) + body
    parts, at = [], 0
    while units := min((size - at) // FRAGMENT_BYTES, _MAX_FRAGMENT_UNITS):
        parts += [(0xC0 | units).to_bytes(), body[at : at + units * FRAGMENT_BYTES]]
        at += units * FRAGMENT_BYTES
    return b"".join([*parts, prefixed(body[at:])])


def read_prefixed(data: bytes, at: int) -> tuple[bytes, int]:
    """Return the octets whose length starts at `data[at]`, and the offset after them."""
    if at >= len(data):
        raise MessageError("the message ends where a length should be")
    first = data[at]
    if first < 0x80:
        start, size = at + 1, first
    elif first < 0xC0:
        start, size = at + 2, int.from_bytes(data[at : at + 2]) & 0x3FFF
    else:
        return _read_long(data, at)
    end = start + size
    if end > len(data):
        raise MessageError(f"the message is cut short: a field needs {end - len(data)} more bytes")
    return data[start:end], end


def _read_long(data: bytes, at: int) -> tuple[bytes, int]:
    # OCUDU writes the count of 16 KiB units, the remainder as two plain octets, and then the whole
    # body. That reading is taken only if it fills `data` exactly and the standard one does not.
    unfragmented = (data[at] & 0x3F) * FRAGMENT_BYTES + int.from_bytes(data[at + 1 : at + 3])
    fits_ocudu = unfragmented >= FRAGMENT_BYTES and at + 3 + unfragmented == len(data)
    try:
        body, end = _read_fragments(data, at)
        if end == len(data) or not fits_ocudu:
            return body, end
    except MessageError:
        if not fits_ocudu:
            raise
    return data[at + 3 :], len(data)


def _read_fragments(data: bytes, at: int) -> tuple[bytes, int]:
    parts: list[bytes | memoryview] = []
    view = memoryview(data)
    while at < len(data) and data[at] >= 0xC0:
        units = data[at] & 0x3F
        if not 1 <= units <= _MAX_FRAGMENT_UNITS:
            raise MessageError(f"0x{data[at]:02x} does not start a length")
        end = at + 1 + units * FRAGMENT_BYTES
        parts.append(view[at + 1 : end])
        at = end
    rest, end = read_prefixed(data, at)
    return b"".join([*parts, rest]), end
