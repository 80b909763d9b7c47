"""The quota loop on the ocudu-slices scenario over many seeds, and its cost as a cell fills.

It runs in virtual time on the real message bytes. The figures are the simulator's, from the
moment that the xApp starts, so they include its settling.
"""

import time

import click
import numpy as np

from tests.quota.rig import Rig, built_in, cell

FIGURES = {"below_r_min": "UE-time below R_min", "above_max_delay": "UE-time above the delay"}


def outcomes(seeds: int, seconds: float) -> None:
    runs = [
        Rig(built_in("ocudu-slices"), seed, period_ms=1000).start().measure(seconds)
        for seed in range(seeds)
    ]
    print(f"| Mean of {seeds} seeds | baseline | controlled | halved in | worse in |")
    print("|---|---|---|---|---|")
    for figure, title in FIGURES.items():
        before, after = (
            np.array([run[arm][figure] for run in runs]) for arm in ("baseline", "controlled")
        )
        counts = f"{(after <= before / 2).sum()} | {(after > before).sum()}"
        print(f"| {title} | {before.mean():.1%} | {after.mean():.1%} | {counts} |")
    totals = [
        np.mean([run[arm]["throughput_mbps"]["total"] for run in runs])
        for arm in ("baseline", "controlled")
    ]
    print(f"| Total Mbit/s | {totals[0]:.1f} | {totals[1]:.1f} | | |")


def period_cost_ms(ues: int) -> float:
    """From a report's bytes to its controls' bytes."""
    targets = {"rate": {"scope": {"ue": 1}, "r_min_mbps": 150 / ues}}
    rig, costs_s = Rig(cell({"count": ues}, targets=targets)).start(), []
    handle = rig.loop.on_indication

    def timed(*arguments) -> None:
        start_s = time.thread_time()
        handle(*arguments)
        costs_s.append(time.thread_time() - start_s)

    rig.loop.on_indication = timed
    rig.run(2)
    # Every second indication is the whole node's, which costs next to nothing.
    return 1e3 * float(np.quantile(costs_s, 0.75))


@click.command(help=__doc__)
@click.option("--seeds", default=40, show_default=True)
@click.option("--seconds", default=20.0, show_default=True)
def main(seeds: int, seconds: float) -> None:
    outcomes(seeds, seconds)
    print("\n| UEs in the cell | CPU ms a period |\n|---|---|")
    for ues in (10, 100, 1000):
        print(f"| {ues} | {period_cost_ms(ues):.2f} |")


if __name__ == "__main__":
    main()
