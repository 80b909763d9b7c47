"""A long run at ten times the usual report rate, with a policy made and deleted every second."""

import itertools
import statistics
import time

import click

from tests.faults.site import metrics, policy_names, running_site
from tests.waiting import eventually
from xapp.demo.run import push_targets


@click.command(help=f"{__doc__} Needs redis-server.")
@click.option("--scenario", default="city57", show_default=True)
@click.option("--minutes", default=20.0, show_default=True)
@click.option("--period-ms", default=10, show_default=True)
def main(scenario: str, minutes: float, period_ms: int) -> None:
    memory_mib, delays_s = [], []
    with running_site("redis-server", scenario) as site:
        xapp = site.start_ready_xapp({"period_ms": period_ms})
        site.simulation("/measure", {})
        targets = push_targets(site)
        start_s, before = time.monotonic(), metrics(xapp)["rrm_indications_total"]
        for number in itertools.count():
            name, sent_s = f"soak-{number}", time.monotonic()
            if sent_s - start_s > 60 * minutes:
                break
            site.policy(name, {"r_min_mbps": 0.1})
            eventually(lambda name=name: site.is_enforced(name))
            delays_s.append(time.monotonic() - sent_s)
            site.policy(name, None)
            memory_mib.append(metrics(xapp)["process_resident_memory_bytes"] / 2**20)
            time.sleep(max(0, sent_s + 1 - time.monotonic()))
        rate = (metrics(xapp)["rrm_indications_total"] - before) / (time.monotonic() - start_s)
        results = site.simulation("/results")

        # With no policy the controls end, and both sides' counts come to rest.
        for name in targets:
            site.policy(name, None)
        eventually(lambda: not policy_names(xapp) and not site.controlled_nodes())
        time.sleep(2)
        acks_sent, counted = site.simulation("/results")["controls_acked"], metrics(xapp)

    def received(kind: str) -> int:
        return int(counted[f"rrm_received_messages_total {kind}"])

    policies_sent = 2 * (len(delays_s) + len(targets))
    tenth = max(len(memory_mib) // 10, 1)
    tenths = [statistics.median(memory_mib[n * tenth :][:tenth]) for n in range(10)]
    arms = results["controlled"], results["baseline"]
    rows = {
        "Indications taken a second": round(rate),
        "Resident MiB, in each tenth of the run": ", ".join(f"{value:.1f}" for value in tenths),
        "Policy messages sent, and received": f"{policies_sent}, {received('A1_POLICY_REQ')}",
        "From a PUT to ENFORCED, median and worst ms": ", ".join(
            f"{pick(delays_s) * 1e3:.0f}" for pick in (statistics.median, max)
        ),
        "Acks sent, and received": f"{acks_sent}, {received('RIC_CONTROL_ACK')}",
        "Controls that timed out first": int(counted["rrm_controls_total timed_out"]),
        "Old indications shed": int(counted["rrm_rmr_messages_total dropped"]),
        "UE-time short, and the baseline's": ", ".join(f"{arm['below_r_min']:.1%}" for arm in arms),
        "Radiated W, and the baseline's": ", ".join(f"{arm['radiated_w']:.0f}" for arm in arms),
        "The simulator's lateness, p99 ms": results["lag_ms"]["p99"],
    }
    print(f"| {scenario} at {period_ms} ms for {minutes:g} minutes | |\n|---|---|")
    for label, value in rows.items():
        print(f"| {label} | {value} |")


if __name__ == "__main__":
    main()
