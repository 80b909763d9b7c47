"""Scenarios: the built-in ones by name, and users' files."""

from pathlib import Path

from e2sim.scenarios import measured
from e2sim.scenarios.schema import Scenario, Target
from xapp.errors import InputError
from xapp.files import check, read_document, read_text
from xapp.offline.columns import Columns
from xapp.offline.table import MAX_TABLE_BYTES

__all__ = ["Scenario", "Target", "built_in", "load", "locate"]

_TABLES = (".csv", ".tsv", ".txt")


def built_in() -> dict[str, Path]:
    """The shipped scenarios' files, by name."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}


def locate(source: str | Path) -> Path:
    """The file of a built-in name, or the path itself."""
    path = built_in().get(str(source), Path(source))
    if not path.suffix and not path.exists():
        raise InputError(f"{source}: no such scenario; name a file, or {', '.join(built_in())}")
    return path


def load(source: str | Path, columns: Columns | None = None) -> Scenario:
    """Read a built-in scenario, a YAML or JSON file, or a CSV of sites or of a drive test.

    A CSV is a drive test if it speaks of RSRP or if `columns` says where that is.
    """
    path = locate(source)
    if path.suffix.lower() in _TABLES:
        columns = columns or Columns()
        is_drive_test = columns != Columns() or "rsrp" in read_text(path, MAX_TABLE_BYTES).lower()
        return check(Scenario, measured.from_csv(path, columns, is_drive_test), str(path))
    document = read_document(path)
    scenario = check(Scenario, document, str(path))
    if scenario.site_list:
        document |= measured.sites_of(scenario.site_list, path.parent)
    elif scenario.drive_test:
        document |= measured.route_of(scenario.drive_test, path.parent)
    else:
        return scenario
    return check(Scenario, document, str(path))
