"""One instance against two shards on the same network, and the time to recover from kill -9."""

import statistics
import time
from collections.abc import Sequence

import click
import numpy as np

from e2sim import scenarios
from e2sim.world.cells import Cells
from tests.faults.site import fixed_ports, running_site
from tests.waiting import eventually
from xapp.demo.run import push_targets

SETTLING_S = 15
RESTARTS = 3


def arrangements(scenario: str) -> dict[str, list[Sequence[int]]]:
    """Each instance's sites. A ring has a far longer border than a half."""
    site_m = Cells(scenarios.load(scenario)).site_m.round()
    from_west = np.lexsort((site_m[:, 1], site_m[:, 0]))
    from_centre = np.argsort(np.hypot(*(site_m - site_m.mean(axis=0)).T).round(-1), kind="stable")
    half = [len(site_m) // 2]
    return {
        "One instance": [from_west],
        "Two shards, west and east": np.split(from_west, half),
        "Two shards, centre and ring": np.split(from_centre, half),
    }


def compare(scenario: str, seconds: int) -> None:
    print("| Arrangement | UE-time short | Baseline | Radiated W | Baseline | Against one |")
    print("|---|--:|--:|--:|--:|--:|")
    powers_w = []
    for name, groups in arrangements(scenario).items():
        with running_site("redis-server", scenario) as site:
            nodes = site.nodes()
            for number, group in enumerate(groups):
                own = [nodes[index] for index in group]
                site.start_ready_xapp({"name": f"shard-{number}", "nodes": own})
            push_targets(site)
            site.measure(SETTLING_S)
            results = site.measure(seconds)
        arms = results["controlled"], results["baseline"]
        powers_w.append(arms[0]["radiated_w"])
        short = " | ".join(f"{arm['below_r_min']:.1%}" for arm in arms)
        power = " | ".join(f"{arm['radiated_w']:.0f}" for arm in arms)
        print(f"| {name} | {short} | {power} | {powers_w[-1] / powers_w[0] - 1:+.1%} |")


def recover(scenario: str) -> None:
    ports = fixed_ports()
    times_s = []
    with running_site("redis-server", scenario) as site:
        xapp = site.start_ready_xapp(ports)
        push_targets(site)
        for _ in range(RESTARTS):
            site.await_control()
            xapp.child.kill()
            killed_s = time.monotonic()
            xapp = site.start_xapp(ports)
            eventually(lambda xapp=xapp: xapp.status()["controls"].get("acked"))
            times_s.append(time.monotonic() - killed_s)
    print(f"\n| From kill -9 to a control acknowledged, {RESTARTS} times | Median | Worst |")
    print("|---|--:|--:|")
    print(f"| {scenario} | {statistics.median(times_s):.1f} s | {max(times_s):.1f} s |")


@click.command(help=f"{__doc__} Needs redis-server.")
@click.option("--scenario", default="city57", show_default=True)
@click.option("--seconds", default=15, show_default=True, help="Measured for each arrangement.")
def main(scenario: str, seconds: int) -> None:
    compare(scenario, seconds)
    recover(scenario)


if __name__ == "__main__":
    main()
