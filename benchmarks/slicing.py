"""The slicing planners' quality and time: beside a MILP, as sizes grow, and on reference files."""

import runpy
import statistics
import time
from pathlib import Path

import click
import numpy as np

from benchmarks.slicing_milp import outcome, solve
from xapp.slicing import generate, planner
from xapp.slicing.problems import ComputeProblem, RadioProblem
from xapp.slicing.snapshots import ComputeSnapshot, RadioSnapshot

KINDS = {
    "radio-slice": (generate.radio_snapshot, RadioSnapshot, RadioProblem, "{} devices, {} RBs"),
    "compute-slice": (
        generate.compute_snapshot,
        ComputeSnapshot,
        ComputeProblem,
        "{} tasks, {} servers",
    ),
}
BESIDE_MILP = {
    "radio-slice": [(6, 20, 0.8), (24, 79, 0.8), (40, 217, 0.8), (12, 40, 1.5)],
    "compute-slice": [(16, 3, 0.8), (60, 6, 0.8), (100, 8, 0.8), (30, 4, 1.3)],
}
GROWING = {
    "radio-slice": [(50, 273), (158, 863), (500, 2730)],
    "compute-slice": [(150, 12), (1500, 120), (15_000, 1000)],
}
PROBLEMS = 3
MILP_SECONDS = 6


def timed(function, *arguments):
    """The result, and the time in ms."""
    start_s = time.perf_counter()
    return function(*arguments), 1e3 * (time.perf_counter() - start_s)


def beside_milp():
    # HiGHS writes stray lines to standard output, so the table is printed when it is whole.
    table = []
    rng = np.random.default_rng(7)
    for kind, (make, _, arrays, label) in KINDS.items():
        for *size, load in BESIDE_MILP[kind]:
            rows = []
            for _ in range(PROBLEMS):
                snapshot = make(rng, *size, load)
                ours, ours_ms = timed(planner.plan, snapshot)
                problem = arrays.from_snapshot(snapshot)
                plan, milp_ms = timed(solve, problem, 0.005, MILP_SECONDS)
                late, delay_ms = outcome(problem, plan)
                ratio = ours.summed_delay_ms / delay_ms if late == len(ours.late) else None
                rows.append((len(ours.late), late, ratio, ours_ms, milp_ms))
            ours_late, milp_late, ratios, ours_ms, milp_ms = zip(*rows, strict=True)
            ratios = [ratio for ratio in ratios if ratio]
            ratio = f"{statistics.geometric_mean(ratios):.3f}" if ratios else ""
            table.append(
                f"| {label.format(*size)} | {load} | {sum(ours_late)} | {sum(milp_late)} | {ratio} "
                f"| {statistics.median(ours_ms):.2f} | {statistics.median(milp_ms):,.0f} |"
            )
    print(f"\nBeside HiGHS (0.5 % gap, or {MILP_SECONDS} s a stage), {PROBLEMS} problems each\n")
    print("| Size | Load | Late, ours | Late, MILP | Delay over the MILP's | Ours, ms | MILP, ms |")
    print("|---|---|---|---|---|---|---|")
    print("\n".join(table))


def growing():
    print("\nEach size is about ten times the last, at a load of 0.8\n")
    print("| Size | Late | ms |\n|---|---|---|")
    for kind, (make, *_, label) in KINDS.items():
        for size in GROWING[kind]:
            snapshot = make(np.random.default_rng(7), *size, 0.8)
            plans, ms = zip(*(timed(planner.plan, snapshot) for _ in range(3)), strict=True)
            print(f"| {label.format(*size)} | {len(plans[0].late)} | {min(ms):.1f} |", flush=True)


def reference(folder):
    scorer, path = runpy.run_path(str(folder / "score.py")), folder / "slicing.jsonl"
    plans = []
    for line in scorer["read_lines"](path):
        plan, ms = timed(planner.plan, KINDS[line["kind"]][1].model_validate(line))
        plans.append(plan.model_dump() | {"solve_ms": ms})
    print("\nReference problems\n")
    print("| Family | Solved | Cost over best | Median ms |\n|---|---|---|---|")
    for family, each in scorer["score"](path, plans).items():
        print(
            f"| {family} | {each['solved']} of {each['snapshots']} "
            f"| {each['cost_over_best']:.3f} | {each['median_ms']:.2f} |"
        )


@click.command(help=__doc__)
@click.option(
    "--yardstick",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with slicing.jsonl, slicing.best.jsonl and score.py.",
)
def main(yardstick):
    for make, *_ in KINDS.values():
        planner.plan(make(np.random.default_rng(0), 3, 8, 0.5))
    if yardstick:
        reference(yardstick)
    else:
        print("Skipped the reference problems: no --yardstick was given.")
    beside_milp()
    growing()


if __name__ == "__main__":
    main()
