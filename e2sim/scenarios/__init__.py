"""Scenarios: the built-in ones by name, and users' files."""

from pathlib import Path

from e2sim.scenarios.schema import Scenario, Target
from xapp.errors import InputError
from xapp.files import check, read_document

__all__ = ["Scenario", "Target", "built_in", "load", "locate"]


def built_in() -> dict[str, Path]:
    """The shipped scenarios' files, by name."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}


def locate(source: str | Path) -> Path:
    """The file of a built-in name, or the path itself."""
    path = built_in().get(str(source), Path(source))
    if not path.suffix and not path.exists():
        raise InputError(f"{source}: no such scenario; name a file, or {', '.join(built_in())}")
    return path


def load(source: str | Path) -> Scenario:
    """Read a built-in scenario, or a YAML or JSON file."""
    path = locate(source)
    return check(Scenario, read_document(path), str(path))
