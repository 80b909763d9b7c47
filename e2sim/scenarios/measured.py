"""Scenarios from users' own data: a list of sites, or a drive test."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from e2sim.scenarios.schema import MAX_UES, DriveTestFile, Route, SiteList
from xapp.offline.columns import Columns
from xapp.offline.drive_test import read_drive_test
from xapp.offline.sites import read_sites

_UES_PER_SITE = 5
_log = logging.getLogger(__name__)


def sites_of(source: SiteList, folder: Path) -> dict[str, Any]:
    """The scenario's fields that a list of sites stands for."""
    path = folder / source.path
    listed = read_sites(path)
    places = listed.position_m[:, 0] + 1j * listed.position_m[:, 1]
    free = np.ones(len(places), bool)
    sites = []
    for index, (name, place) in enumerate(zip(listed.names, places.tolist(), strict=True)):
        if free[index]:
            sites.append({"name": name[:64], "x_m": place.real, "y_m": place.imag})
            free &= abs(places - place) >= source.min_spacing_m
    thinned = f"kept {len(sites)} of {len(places)} sites, {source.min_spacing_m:g} m or more apart"
    _tell(path, [*listed.notes, thinned])
    return {"site_list": None, "sites": sites}


def route_of(source: DriveTestFile, folder: Path) -> dict[str, Any]:
    """The scenario's fields that a drive test stands for: a node for each cell, and the route."""
    path = folder / source.path
    test = read_drive_test(path, source.columns)
    _tell(path, test.notes)
    index = {name: cell for cell, name in enumerate(test.cells)}
    points = [{index[name]: dbm for name, dbm in point.rsrp_dbm.items()} for point in test.points]
    # A cell is put where along the route it is strongest, so that reuse-3 finds its neighbours.
    readings = sorted(
        (dbm, at, cell) for at, heard in enumerate(points) for cell, dbm in heard.items()
    )
    best_at = {cell: at for _, at, cell in readings}
    sites = [
        {"name": name[:64], "x_m": best_at[cell], "y_m": 0, "sectors": 1}
        for name, cell in index.items()
    ]
    return {"drive_test": None, "sites": sites, "route": Route(points, source.points_per_s)}


def from_csv(path: Path, columns: Columns, is_drive_test: bool) -> dict[str, Any]:
    """A whole scenario for a bare file: pedestrians with full buffers, who ask for 1 Mbit/s."""
    if is_drive_test:
        fields = route_of(DriveTestFile(path=path, columns=columns), Path())
        # A drive test hears many cells that never serve it.
        count = len(fields["sites"])
    else:
        fields = sites_of(SiteList(path=path), Path())
        count = min(_UES_PER_SITE * len(fields["sites"]), MAX_UES)
    users = {"ues": [{"count": count}], "targets": {"rate": {"r_min_mbps": 1}}}
    return {"description": path.name, **fields, **users}


def _tell(path: Path, notes: list[str]) -> None:
    for note in notes:
        _log.warning("%s: %s", path.name, note)
