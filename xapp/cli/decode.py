"""`xapp decode`: hex on standard input to JSON."""

import json
import re
import sys

import click

from xapp.errors import InputError

TYPES = (
    "e2ap",
    "kpm-indication",
    "kpm-header",
    "kpm-function",
    "kpm-trigger",
    "kpm-action",
    "rc-function",
    "rc-control-header",
    "rc-control-message",
    "rc-control-outcome",
    "rc-trigger",
    "rc-action",
    "rc-indication-header",
    "rc-indication",
    "ccc",
)
_MAX_INPUT_BYTES = 32 * 2**20


@click.command("decode", epilog="\n  ".join(["\b\nTYPE is one of:", *TYPES]))
@click.argument("message_type", metavar="TYPE", type=click.Choice(TYPES))
def command(message_type: str) -> None:
    """Turn an E2 message, as hex on standard input, into JSON.

    Bytes may be set apart by blanks, colons or commas, and may start with 0x.
    """
    from xapp.e2.readable import READERS

    data = _from_hex(sys.stdin.buffer.read(_MAX_INPUT_BYTES + 1))
    click.echo(json.dumps(READERS[message_type](data), indent=2))


def _from_hex(typed: bytes) -> bytes:
    if len(typed) > _MAX_INPUT_BYTES:
        raise InputError(f"standard input: larger than the limit of {_MAX_INPUT_BYTES >> 20} MiB")
    text = re.sub(r"\b0[xX]|[:,]", " ", typed.decode("utf-8-sig", "replace"))
    if stray := re.search(r"[^0-9a-fA-F \t\r\n]", text):
        line = text.count("\n", 0, stray.start()) + 1
        raise InputError(
            f"standard input, line {line}: {stray[0]!a} is not hex; "
            "give only the message's bytes, as UTF-8 text such as 00054017"
        )
    # A wrapped line may end inside a byte, but "0x5 0x40" must not be read as 54 0.
    try:
        data = bytes.fromhex(re.sub(r"[\r\n]", "", text))
    except ValueError:
        raise InputError("standard input: a hex digit is missing; each byte has two") from None
    if not data:
        raise InputError("standard input is empty; pipe in the message as hex")
    return data
