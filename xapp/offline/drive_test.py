"""A drive-test or scanner CSV, as points that each hear some cells."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from xapp.errors import InputError
from xapp.offline.columns import Columns, Layout, Reading, recognise
from xapp.offline.table import Omissions, Table, UnusableError, label, number

# Wider than what LTE and NR can report, yet short of placeholders such as 0 and -999.
_RSRP_RANGE_DBM = -170, -10
_TRUE = frozenset(["1", "true", "yes", "y", "x", "serving"])


@dataclass(frozen=True)
class Point:
    """One place on the route."""

    name: str
    serving: str
    """The cell that the file says serves it, or else the strongest."""
    rsrp_dbm: dict[str, float]
    """By cell, the serving one included."""


@dataclass(frozen=True)
class DriveTest:
    """A file's usable content."""

    points: list[Point]
    """In the file's order, which is usually the route's."""
    cells: list[str]
    """Every cell heard, in order of appearance."""
    notes: list[str]
    """What was read and what was left out, to be shown to the user."""


def read_drive_test(path: Path, columns: Columns | None = None) -> DriveTest:
    """Read a long file (a row per point and cell) or a wide one (a row per point)."""
    table = Table(path, partial(recognise, chosen=columns or Columns()))
    collector = _Collector(table)
    used = 0
    for line, row in table.rows():
        try:
            collector.add(line, row)
            used += 1
        except UnusableError as reason:
            table.left_out.add(str(reason), line)
    if not used:
        raise table.nothing_usable()
    points = [
        Point(name, collector.serving_cell(name), heard) for name, heard in collector.heard.items()
    ]
    cells = list(dict.fromkeys(cell for point in points for cell in point.rsrp_dbm))
    notes = [
        f"used {used:,} of {used + table.left_out.count:,} rows: "
        f"{len(points):,} points, {len(cells):,} cells",
        _describe(table),
        *table.left_out.describe("row"),
        *collector.dropped.describe("reading"),
    ]
    if all(len(point.rsrp_dbm) == 1 for point in points):
        notes.append("no point hears a second cell, so no interference is counted")
    return DriveTest(points, cells, notes)


@dataclass
class _Collector:
    """Gathers rows into points."""

    table: Table[Layout]
    heard: dict[str, dict[str, float]] = field(default_factory=dict)
    dropped: Omissions = field(default_factory=Omissions)
    """Readings left out of rows that were used."""
    _marks: dict[str, dict[str, str]] = field(default_factory=dict)
    """By point and then by cell, what its row says of serving."""
    _carriers: dict[int, str] = field(default_factory=dict)
    _spellings: dict[str, str] = field(default_factory=dict)

    def add(self, line: int, row: list[str]) -> None:
        layout = self.table.layout
        for column, wanted in layout.where:
            if (label(row[column]) or "").casefold() != (label(wanted) or "").casefold():
                raise UnusableError(f"whose {self.table.header[column]!r} is not {wanted!r}")
        readings = self._readings(line, row)
        name = self._name(row, layout.point) if layout.point else f"line {line}"
        if name is None:
            raise UnusableError("with no point")
        self._check_carrier(line, row)
        first = readings[0][0]
        mark = None if layout.serving is None else label(row[layout.serving])
        if mark or layout.first_serves:
            self._marks.setdefault(name, {}).setdefault(first, (mark or "serving").casefold())
        heard = self.heard.setdefault(name, {})
        for cell, rsrp_dbm in readings:
            if cell not in heard:
                heard[cell] = rsrp_dbm
                continue
            self.dropped.add("repeating a cell at a point", line)
            # A neighbour with the serving cell's PCI is some other cell.
            if not (layout.first_serves and cell == first):
                heard[cell] = max(heard[cell], rsrp_dbm)

    def serving_cell(self, point: str) -> str:
        """A mark is a flag or a cell's name. "0" and "1" can be either, but flags differ by row."""
        heard, marks = self.heard[point], self._marks.get(point, {})
        flagged = [cell for cell, mark in marks.items() if mark in _TRUE]
        named = [cell for cell, mark in marks.items() if mark == cell.casefold()]
        stated = named + flagged if len(set(marks.values())) == 1 else flagged + named
        return stated[0] if stated else max(heard, key=heard.__getitem__)

    def _readings(self, line: int, row: list[str]) -> list[tuple[str, float]]:
        layout = self.table.layout
        found, faults = [], []
        for reading in layout.readings:
            essential = layout.first_serves and reading is layout.readings[0]
            try:
                if value := self._reading(row, reading):
                    found.append(value)
                elif essential:
                    raise UnusableError("with no serving RSRP")
            except UnusableError as fault:
                if essential:
                    raise
                faults.append(fault)
        if not found:
            raise faults[0] if faults else UnusableError("with no RSRP")
        for each in faults:
            self.dropped.add(str(each), line)
        return found

    def _reading(self, row: list[str], reading: Reading) -> tuple[str, float] | None:
        text = row[reading.rsrp]
        rsrp_dbm = number(text, "RSRP", "dBm", *_RSRP_RANGE_DBM) if text else None
        if rsrp_dbm is None:
            return None
        cell = self._name(row, reading.cell)
        if cell is None:
            raise UnusableError("with no cell")
        return cell, rsrp_dbm

    def _name(self, row: list[str], columns: tuple[int, ...]) -> str | None:
        """The joined values, spelt as on their first appearance in any letter case."""
        name = "-".join(filter(None, [label(row[column]) for column in columns]))
        if not name or label(row[columns[-1]]) is None:
            return None
        return self._spellings.setdefault(name.casefold(), name)

    def _check_carrier(self, line: int, row: list[str]) -> None:
        for column in self.table.layout.carriers:
            value = self._name(row, (column,))
            if value and (first := self._carriers.setdefault(column, value)) != value:
                name = self.table.header[column]
                raise InputError(
                    f"{self.table.path}, line {line}: {name!r} is {value!r} here and {first!r} "
                    "above, and only cells on one carrier interfere; "
                    f"choose one, as in --where {f'{name}={first}'!r}"
                )


def _describe(table: Table[Layout]) -> str:
    def names(columns: tuple[int, ...]) -> str:
        return " + ".join(repr(table.header[column]) for column in columns)

    layout = table.layout
    first, *others = layout.readings
    parts = [f"point {names(layout.point)}" if layout.point else "a point per row"]
    parts.append(f"{'serving ' * layout.first_serves}cell {names(first.cell)}")
    parts.append(f"RSRP {names((first.rsrp,))}")
    if others:
        parts.append(f"{len(others)} more pairs of cell and RSRP")
    if layout.serving is not None:
        parts.append(f"serving cell by {names((layout.serving,))}")
    return "columns: " + ", ".join(parts)
