"""The URLLC loop against the simulator, in virtual time, with parts of it taken out."""

import click
import numpy as np

from benchmarks.urllc_loop import UrllcLoop, with_long_jobs, with_rare_results
from xapp.slicing.episode import greedy

SETTLING_S = 3


def cases():
    return {
        "`urllc`": ("urllc", {}),
        "`urllc`, MEC network taken out": ("urllc", {"q": greedy}),
        "`urllc`, uplink grants only": ("urllc", {"placing": False}),
        "`urllc` with long jobs": (with_long_jobs(), {}),
        "`joint`": ("joint", {}),
        "`joint`, no coupling": ("joint", {"coupled": False}),
        "`joint` with rare results": (with_rare_results(), {}),
        "`joint` with rare results, no coupling": (with_rare_results(), {"coupled": False}),
    }


def figures(scenario, options, seed, seconds):
    loop = UrllcLoop(scenario, seed, **options)
    loop.run(SETTLING_S)
    results, plan = loop.measure(seconds), loop.controller.uplink_plan
    arms = results["baseline"], results["controlled"]
    return [
        *(100 * arm["late_tasks"] for arm in arms),
        *(arm["delay_ms"]["p99"] for arm in arms),
        *(100 * (arm["below_r_min"] or 0) for arm in arms),
        100 * arms[1]["radiated_w"] / arms[0]["radiated_w"],
        100 * sum(device.rbs for device in plan.outlook) / plan.rb_count,
    ]


@click.command(help=__doc__)
@click.option("--seeds", default=3, show_default=True)
@click.option("--seconds", default=10.0, show_default=True)
def main(seeds, seconds):
    print(f"Baseline / controlled; means of {seeds} seeds of {seconds:g} s\n")
    print("| Case | Late tasks, % | p99, ms | UE-time short, % | Power, % | RBs granted, % |")
    print("|---|---|---|---|---|---|")
    row = "| {} | {:.1f} / {:.2f} | {:.1f} / {:.1f} | {:.1f} / {:.1f} | {:.1f} | {:.0f} |"
    for name, (scenario, options) in cases().items():
        runs = [figures(scenario, options, seed, seconds) for seed in range(seeds)]
        print(row.format(name, *np.mean(runs, axis=0)), flush=True)


if __name__ == "__main__":
    main()
