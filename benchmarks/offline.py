"""`xapp plan` as a whole process, on small and large inputs, and the paper's method's results."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import click
import numpy as np

from xapp.interference.generate import generate
from xapp.offline.planner import Planner
from xapp.slicing.generate import compute_snapshot, radio_snapshot

RUNS = 3
# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def measure(*arguments: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MiB of the quickest run, so not of one that compiles."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "xapp", *arguments]
    runs = []
    for _ in range(RUNS):
        began_s = time.perf_counter()
        cpu_s, peak_mib = map(float, subprocess.check_output(command).split())
        runs.append((time.perf_counter() - began_s, cpu_s, peak_mib))
    return min(runs)


def drive_test(points: int) -> str:
    """A route along 60 cells, hearing five at each point."""
    rng = np.random.default_rng(0)
    rows = (
        f"{point},{(point * 60 // points + n) % 60},{rsrp_dbm:.1f}\n"
        for point in range(points)
        for n, rsrp_dbm in enumerate(rng.normal(-90, 8, 5))
    )
    return "point,cell,rsrp_dbm\n" + "".join(rows)


def processes(folder: Path) -> None:
    rng = np.random.default_rng(0)
    report = ["--report", str(folder / "report.html")]
    snapshots = [
        ("7 cells, 28 UEs", generate("regular", 7, 28, 8, seed=0), []),
        ("8 devices, 25 RBs", radio_snapshot(rng, 8, 25, 0.7), []),
        ("12 tasks, 4 servers", compute_snapshot(rng, 12, 4, 0.7), []),
        ("57 cells, 570 UEs, with a report", generate("regular", 57, 570, 8, seed=0), report),
        ("570 cells, 5,700 UEs, with a report", generate("regular", 570, 5700, 8, seed=0), report),
    ]
    cases = [(name, "in.jsonl", each.model_dump_json(), more) for name, each, more in snapshots]
    cases += [
        (f"CSV of {5 * points:,} rows", "in.csv", drive_test(points), ["--r-min-mbps", "1"])
        for points in (10_000, 100_000)
    ]
    print("| `xapp plan` | Wall, s | CPU, s | Peak, MiB |\n|---|---|---|---|")
    print("| `--help` | {:.2f} | {:.2f} | {:.0f} |".format(*measure("plan", "--help")))
    for name, file, text, options in cases:
        (folder / file).write_text(text)
        figures = measure("plan", str(folder / file), *options)
        print("| {} | {:.2f} | {:.2f} | {:.0f} |".format(name, *figures))


def papers_method(yardstick: Path) -> None:
    snapshots, references = (
        map(json.loads, (yardstick / name).read_text().splitlines())
        for name in ("interference.jsonl", "interference.best.jsonl")
    )
    planner, cases = Planner("paper"), defaultdict(list)
    for snapshot, reference in zip(snapshots, references, strict=True):
        if snapshot["name"].startswith("paper-case"):
            cases[snapshot["name"].split("/")[0]].append(
                (planner.plan(snapshot), reference["best"])
            )
    print("| `--method paper` | All served | Power over the optimum | Median `solve_ms` |")
    print("|---|---|---|---|")
    for name, results in cases.items():
        ratios = [plan.radiated_w / best_w for plan, best_w in results if not plan.short_ues]
        solve_ms = statistics.median(plan.solve_ms for plan, _ in results)
        served, ratio = f"{len(ratios)} of {len(results)}", statistics.geometric_mean(ratios)
        print(f"| {name} | {served} | {ratio:.2f} | {solve_ms:.1f} |")


@click.command(help=__doc__)
@click.option("--yardstick", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(yardstick: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        processes(Path(folder))
    print()
    if yardstick:
        papers_method(yardstick)
    else:
        print("Skipped the paper's method: give --yardstick DIR.")


if __name__ == "__main__":
    main()
