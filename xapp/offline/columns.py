"""Which columns of a drive test hold its points, cells and RSRPs.

A long file has one RSRP column. A wide one has several, each paired with the cell column whose
name is otherwise the same: "RSRP (detected) 1" goes with "PCI (detected) 1".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from xapp.offline.table import NotHeaderError, find_column, words

LATITUDE = "latitude", "lat", "latitude deg", "lat deg"
LONGITUDE = "longitude", "lon", "long", "lng", "longitude deg", "lon deg"
_POINT = "point", "point id", "sample", "sample id", "measurement id", "location"
_UE = "ue", "ue id"
_TIME = "timestamp", "time", "date time"
_SITE = "enb id", "enb", "enodeb", "enodeb id", "gnb id", "gnb", "site", "site id"
_SERVING = "serving", "is serving", "serving cell", "serving cell id", "serving pci"
_CARRIER = "earfcn", "arfcn", "nr arfcn", "carrier", "frequency", "band", "operator", "mnc", "plmn"
_CELL_WORDS = {
    "cell",
    "cellid",
    "ci",
    "cid",
    "id",
    "identity",
    "physical",
    "pci",
    "npci",
    "eci",
    "nci",
    "name",
}
_RSRP_WORDS = {"rsrp", "nrsrp", "ssrsrp", "ss", "dbm", "cell"}
_SERVING_WORDS = {"serving", "serv", "srv", "s", "pcell", "primary"}


@dataclass(frozen=True)
class Columns:
    """A user's choices, for a header that is not recognised. `A+B` joins two columns."""

    point: str | None = None
    cells: Sequence[str] = ()
    rsrps: Sequence[str] = ()
    """With several of each, the first pair is the serving cell's. `*` matches any text."""
    where: Sequence[tuple[str, str]] = ()
    """Keep only the rows that have these values in these columns."""


class Reading(NamedTuple):
    """The columns of one cell's identity and RSRP."""

    cell: tuple[int, ...]
    rsrp: int


@dataclass(frozen=True)
class Layout:
    """Columns by index."""

    point: tuple[int, ...]
    """Rows that agree in these form one point. Without any, each row is a point of its own."""
    readings: list[Reading]
    first_serves: bool
    """Whether `readings[0]` is the serving cell's."""
    serving: int | None
    """In a long file, a column that flags the serving cell's row or names that cell."""
    carriers: list[int]
    """Columns that must hold one value, since all cells are taken to interfere."""
    where: list[tuple[int, str]]


def recognise(header: list[str], chosen: Columns) -> Layout:
    """Find the layout, preferring the user's choices."""
    rsrps = [column for name in chosen.rsrps for column in _matching(header, name)]
    rsrps = rsrps or [i for i, name in enumerate(header) if "rsrp" in name.casefold()]
    if not rsrps:
        raise NotHeaderError("no RSRP column; name it with --rsrp-column")
    readings = _readings(header, rsrps, chosen.cells)
    wide = len(readings) > 1
    serving = [reading for reading in readings if wide and _is_serving(header[reading.rsrp])]
    if wide and chosen.rsrps:
        serving = readings[:1]
    flag = None if wide else find_column(header, *_SERVING)
    carriers = (find_column(header, name) for name in _CARRIER)
    return Layout(
        point=_joined(header, chosen.point) if chosen.point else _point(header, wide),
        readings=sorted(readings, key=lambda reading: reading not in serving[:1]),
        first_serves=bool(serving),
        serving=None if flag in readings[0].cell else flag,
        carriers=[column for column in carriers if column is not None],
        where=[(_named(header, name), value) for name, value in chosen.where],
    )


def _readings(header: list[str], rsrps: list[int], chosen: Sequence[str]) -> list[Reading]:
    cells: list[tuple[int, ...]] = []
    for name in chosen:
        cells += [(i,) for i in _matching(header, name)] if "*" in name else [_joined(header, name)]
    cells = cells or [_cell_beside(header, rsrp, alone=len(rsrps) == 1) for rsrp in rsrps]
    if len(set(cells)) != len(rsrps) or len(cells) != len(rsrps):
        raise NotHeaderError(
            f"{len(rsrps)} RSRP columns for {len(set(cells))} of cells; "
            "give --cell-column and --rsrp-column in pairs, the serving cell's first",
            found=2,
        )
    return list(map(Reading, cells, rsrps))


def _cell_beside(header: list[str], rsrp: int, alone: bool) -> tuple[int, ...]:
    role = _without(header[rsrp], _RSRP_WORDS)
    others = [i for i, name in enumerate(header) if i != rsrp and words(name) not in [(), ("id",)]]
    found = [i for i in others if _without(header[i], _CELL_WORDS) == role]
    if not found and (alone or _is_serving(header[rsrp])):
        found = [i for i in others if _SERVING_WORDS.issuperset(_without(header[i], _CELL_WORDS))]
    if not found:
        raise NotHeaderError(
            f"no cell column goes with {header[rsrp]!r}; name it with --cell-column", found=1
        )
    # Neighbours are known only by PCI, so a wide file must name the serving cell by PCI too.
    by_pci = [i for i in found if {"pci", "npci", "physical"} & set(words(header[i]))]
    by_name = [i for i in found if i not in by_pci and words(header[i]) != ("name",)]
    cell = (by_name + by_pci + found if alone else by_pci + found)[0]
    # PCIs and local cell numbers repeat from site to site.
    site = find_column(header, *_SITE) if alone else None
    return (cell,) if site is None else (site, cell)


def _point(header: list[str], wide: bool) -> tuple[int, ...]:
    named = find_column(header, *_POINT)
    if named is not None:
        return (named,)
    if wide:
        return ()
    parts = (
        find_column(header, *names) for names in (_UE, _TIME, LATITUDE, LONGITUDE, ["x"], ["y"])
    )
    if found := tuple(column for column in parts if column is not None):
        return found
    raise NotHeaderError("no column says which rows form a point; name it with --point-column", 2)


def _is_serving(name: str) -> bool:
    role = _without(name, _RSRP_WORDS)
    return not role or bool(_SERVING_WORDS.intersection(role))


def _without(name: str, dropped: set[str]) -> list[str]:
    return sorted(word for word in words(name) if word not in dropped)


def _joined(header: list[str], names: str) -> tuple[int, ...]:
    return tuple(
        _named(header, name) for name in ([names] if names in header else names.split("+"))
    )


def _matching(header: list[str], pattern: str) -> list[int]:
    literal = pattern.casefold().replace("[", "[[]")
    matched = [i for i, name in enumerate(header) if fnmatchcase(name.casefold(), literal)]
    return matched or [_named(header, pattern)]


def _named(header: list[str], name: str) -> int:
    column = find_column(header, name)
    if column is None:
        raise NotHeaderError(f"no column is named {name!r}")
    return column
