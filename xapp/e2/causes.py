"""E2AP's Cause as text: "group/value", with a number for what a later version added."""

from xapp.errors import MessageError

_CAUSES = {
    "ricRequest": (
        "ran-function-id-invalid",
        "action-not-supported",
        "excessive-actions",
        "duplicate-action",
        "duplicate-event-trigger",
        "function-resource-limit",
        "request-id-unknown",
        "inconsistent-action-subsequent-action-sequence",
        "control-message-invalid",
        "ric-call-process-id-invalid",
        "control-timer-expired",
        "control-failed-to-execute",
        "system-not-ready",
        "unspecified",
    ),
    "ricService": ("ran-function-not-supported", "excessive-functions", "ric-resource-limit"),
    "e2Node": ("e2node-component-unknown",),
    "transport": ("unspecified", "transport-resource-unavailable"),
    "protocol": (
        "transfer-syntax-error",
        "abstract-syntax-error-reject",
        "abstract-syntax-error-ignore-and-notify",
        "message-not-compatible-with-receiver-state",
        "semantic-error",
        "abstract-syntax-error-falsely-constructed-message",
        "unspecified",
    ),
    "misc": ("control-processing-overload", "hardware-failure", "om-intervention", "unspecified"),
}
_GROUPS = tuple(_CAUSES)

# A Cause fits two octets: an extension bit, 3 bits of group, an extension bit, and the value.
_GROUP_SHIFT, _LATER_VALUE_BIT, _VALUE_BITS = 12, 0x0800, 11


def decode_cause(data: bytes) -> str:
    """Read the value of the Cause IE."""
    if not data:
        raise MessageError("the E2AP cause is empty")
    if data[0] & 0x80:
        return f"{len(_GROUPS) + (data[0] & 0x3F)}/unknown"
    word = int.from_bytes(data[:2].ljust(2, b"\0"))
    try:
        group = _GROUPS[word >> _GROUP_SHIFT]
        values = _CAUSES[group]
        if word & _LATER_VALUE_BIT:
            return f"{group}/{len(values) + (word >> 4 & 0x3F)}"
        return f"{group}/{values[(word & 0x7FF) >> _VALUE_BITS - _width(values)]}"
    except IndexError:
        raise MessageError(f"{data[:2].hex()} is not an E2AP cause") from None


def encode_cause(cause: str) -> bytes:
    """Write a named cause."""
    group, _, value = cause.partition("/")
    values = _CAUSES.get(group, ())
    if value not in values:
        raise MessageError(f"{cause!r} is not an E2AP cause such as 'misc/unspecified'")
    unused_bits = _VALUE_BITS - _width(values)
    word = _GROUPS.index(group) << _GROUP_SHIFT | values.index(value) << unused_bits
    return word.to_bytes(2)[: 1 if unused_bits >= 8 else 2]


def _width(values: tuple[str, ...]) -> int:
    return (len(values) - 1).bit_length()
