"""Files of snapshots: one JSON object per line, or laid out in any other way, or in a list."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from xapp.errors import InputError
from xapp.files import check, read_text, unique_keys
from xapp.interference.snapshot import Plan, Snapshot
from xapp.slicing.snapshots import ComputePlan, ComputeSnapshot, RadioPlan, RadioSnapshot

MAX_SNAPSHOT_FILE_BYTES = 256 * 2**20

AnySnapshot = Snapshot | RadioSnapshot | ComputeSnapshot
AnyPlan = Plan | RadioPlan | ComputePlan

_KINDS: dict[str, type[AnySnapshot]] = {
    "interference": Snapshot,
    "radio-slice": RadioSnapshot,
    "compute-slice": ComputeSnapshot,
}
# Joining files that were saved on Windows leaves byte order marks between the objects.
_NEXT_VALUE = re.compile(r"[^\s\ufeff]")


def parse_snapshot(value: Any, where: str = "snapshot") -> AnySnapshot:
    """Check a parsed JSON object of any kind; `where` names its source in errors."""
    if not isinstance(value, Mapping):
        raise InputError(f"{where}: should be an object with named fields, not {value!r:.60}")
    kind = value.get("kind")
    if not isinstance(kind, str) or kind not in _KINDS:
        fault = "missing" if kind is None else f"{kind!r:.60} is unknown"
        raise InputError(f"{where}: kind: {fault}; give one of {', '.join(_KINDS)}")
    model: Any = _KINDS[kind]
    snapshot: AnySnapshot = check(model, value, where)
    return snapshot


def read_snapshots(path: Path) -> dict[str, AnySnapshot]:
    """Every snapshot of the file in order, under its place, such as "day.jsonl, line 3"."""
    snapshots = {where: parse_snapshot(value, where) for where, value in _values(path)}
    if not snapshots:
        raise InputError(f"{path}: holds no snapshot; put one JSON object on each line")
    return snapshots


def _values(path: Path) -> Iterator[tuple[str, Any]]:
    text = read_text(path, MAX_SNAPSHOT_FILE_BYTES)
    decoder = json.JSONDecoder(object_pairs_hook=unique_keys)
    start = end = 0
    line = 1
    while found := _NEXT_VALUE.search(text, end):
        lines = text.count("\n", start, found.start())
        line, start = line + lines, found.start()
        where = f"{path}, line {line}" + (f", character {start + 1}" if end and not lines else "")
        if text[start] not in "{[":
            raise InputError(
                f"{where}: a snapshot starts with '{{', not {text[start : start + 20]!r}"
                + ("" if end else "; if this is a drive test, end its name in .csv")
            )
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise InputError(f"{where}: not JSON: {error.msg} ({place})") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{where}: {error}") from None
        if isinstance(value, list):
            yield from ((f"{where}, item {n}", item) for n, item in enumerate(value, 1))
        else:
            yield where, value
