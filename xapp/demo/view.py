"""The demo in the terminal."""

from collections.abc import Callable
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

_SPARE_LINES = 9
_BUSY_LAG_MS = 10
_ARMS = {"baseline": "Uncontrolled", "reuse3": "Reuse-3", "controlled": "Controlled"}
_FIGURES: tuple[tuple[str, Callable[[Any], str]], ...] = (
    ("UE-time below R_min", lambda arm: f"{arm['below_r_min']:.1%}"),
    ("Radiated power", lambda arm: f"{arm['radiated_w']:.4g} W"),
    ("Consumed power", lambda arm: f"{arm['consumed_w']:,.0f} W"),
    ("Total throughput", lambda arm: f"{arm['throughput_mbps']['total']:,.1f} Mbit/s"),
    ("5th-percentile throughput", lambda arm: f"{arm['throughput_mbps']['p5']:.2f} Mbit/s"),
    ("Late tasks", lambda arm: f"{arm['late_tasks']:.2%}"),
    ("Task delay, mean", lambda arm: f"{arm['delay_ms']['mean']:.1f} ms"),
    ("Task delay, 99th percentile", lambda arm: f"{arm['delay_ms']['p99']:.1f} ms"),
)


def cells(state: Any, left_s: float, height: int) -> Group:
    """As many of the simulator's cells as fit."""
    table = Table("Cell", "Sub-bands on", box=None)
    for heading in ("Power", "UEs", "Short", "Short uncontrolled"):
        table.add_column(heading, justify="right")
    shown = state["cells"][: max(height - _SPARE_LINES, 3)]
    for cell in shown:
        bands = "".join("█" if n in cell["subbands_on"] else "·" for n in range(cell["subbands"]))
        table.add_row(
            Text(cell["name"]),
            Text(bands, "cyan"),
            f"{cell['power_dbm']:.1f} dBm",
            str(cell["ues"]),
            Text(str(cell["ues_short"]), "red" if cell["ues_short"] else "green"),
            str(cell["ues_short_baseline"]),
        )
    hidden = len(state["cells"]) - len(shown)
    more = f"{hidden} more cells are on the live page. " if hidden else ""
    return Group(table, Text(f"{more}{left_s:.0f} s to go", "dim"))


def summary(results: Any) -> Group:
    arms = [arm for arm in _ARMS if arm in results]
    table = Table(f"{results['seconds']:.0f} s, measured in the simulator", box=None)
    for arm in arms:
        table.add_column(_ARMS[arm], justify="right")
    for label, show in _FIGURES:
        try:
            table.add_row(label, *(show(results[arm]) for arm in arms))
        except (KeyError, TypeError):
            continue  # The scenario has no such figure.
    notes = [f"{results['controls_acked']:,} controls acknowledged."]
    if (loop_ms := results.get("loop_ms")) and loop_ms["p50"] is not None:
        notes.append(f"Loop: {loop_ms['p50']:.1f} ms median, {loop_ms['p99']:.1f} ms at p99.")
    if results["lag_ms"]["p99"] > _BUSY_LAG_MS:
        notes.append("\nThis machine was too busy to keep time, which delays controls and tasks.")
    notes.append(f"\nEnergy model: {results['energy_model']}.")
    return Group(Text(), table, Text(), Text(" ".join(notes), "dim"))
