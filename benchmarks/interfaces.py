"""Times each command's start and each live interface, on real processes, small and large."""

import queue
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

import click
import grpc
import numpy as np

from benchmarks.simulator import city
from e2sim.cli import main as e2sim
from xapp.cli import main as xapp_command
from xapp.demo.run import await_ready, push_targets
from xapp.demo.stack import Stack, Xapp, call
from xapp.e2 import e2ap
from xapp.proto import mec_pb2, mec_pb2_grpc
from xapp.service.settings import Settings

RUNS = 5
LOOP_S = 8
DECISIONS = 2000
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def times_ms(work: Callable[[], object], runs: int) -> list[float]:
    times = []
    for _ in range(runs):
        began_s = time.perf_counter()
        work()
        times.append(1e3 * (time.perf_counter() - began_s))
    return times


def process_ms(*arguments: str, given: bytes = b"") -> float:
    command = [sys.executable, "-m", *arguments]
    return min(
        times_ms(lambda: subprocess.run(command, input=given, check=True, capture_output=True), 3)
    )


def commands() -> None:
    print("| Whole process | ms |\n|---|---|")
    for package, group in (("xapp", xapp_command), ("e2sim", e2sim)):
        names = group.list_commands(click.Context(group))
        slowest_ms, slowest = max((process_ms(package, name, "--help"), name) for name in names)
        print(f"| `{package} --help` | {process_ms(package, '--help'):.0f} |")
        print(f"| The slowest command's `--help`: `{package} {slowest}` | {slowest_ms:.0f} |")
    ack = e2ap.encode(e2ap.ControlAck(1, 1, 2)).hex().encode()
    print(f"| `xapp decode e2ap` | {process_ms('xapp', 'decode', 'e2ap', given=ack):.0f} |")


def page(url: str) -> str:
    def fetch() -> bytes:
        with _direct.open(url) as response:
            return bytes(response.read())

    return f"{statistics.median(times_ms(fetch, 3 * RUNS)):.1f} ({len(fetch()) / 1024:.0f})"


def until_control_s(stack: Stack, cause: Callable[[], object]) -> float:
    stack.simulation("/measure", {})
    began_s = time.time()
    cause()
    for _ in range(240):
        time.sleep(0.25)
        if first_s := stack.simulation("/results")["first_control_at_s"]:
            return float(first_s - began_s)
    raise click.ClickException("no control came within a minute")


def policy_ms(stack: Stack, settings: Settings) -> list[float]:
    """From the PUT to the mediator until a node has the first control, from no policy at all."""
    ((name, body),) = stack.simulation("/state")["targets"].items()
    mediator = stack.environment["RRM_A1_MEDIATOR_URL"]
    url = f"{mediator}/A1-P/v2/policytypes/{settings.policy_types.target}/policies/{name}"
    times = []
    for run in range(RUNS):
        call(url, method="DELETE")
        # The releases must be over, and each PUT falls at another point of the period.
        time.sleep((3 + run / RUNS) * settings.period_ms / 1e3)
        times.append(1e3 * until_control_s(stack, lambda: call(url, body, "PUT")))
    return times


def resident_mib(xapp: Xapp) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(xapp.child.pid)])) / 1024


def live(scenario: str, period_ms: int) -> dict[str, str]:
    chosen = {"period_ms": period_ms}
    with Stack(scenario) as stack:
        xapp = stack.start_xapp(chosen)
        await_ready(xapp)
        push_targets(stack)
        a1_ms = policy_ms(stack, Settings.model_validate(chosen))
        stack.simulation("/measure", {})
        time.sleep(LOOP_S)
        results = stack.simulation("/results")
        figures = {
            "Period, ms": str(period_ms),
            "A1 PUT to first control, ms: median, most": (
                f"{statistics.median(a1_ms):.0f}, {max(a1_ms):.0f}"
            ),
            "The most, in periods": f"{max(a1_ms) / period_ms:.1f}",
            "`loop_ms`: p50, p99": "{p50:.1f}, {p99:.1f}".format(**results["loop_ms"]),
            "The simulator's own lag, ms: p99": f"{results['lag_ms']['p99']:.1f}",
            "Metrics scrape, ms (KiB)": page(f"{xapp.url}/metrics"),
            "`/status`, which the page polls, ms (KiB)": page(f"{xapp.url}/status"),
            "The page itself, ms (KiB)": page(f"{xapp.url}/"),
            "The simulator's `/state`, ms (KiB)": page(f"{stack.api}/state"),
            "Resident memory, MiB": f"{resident_mib(xapp):.0f}",
        }
        xapp.stop()
        time.sleep(0.2)
        start_s = until_control_s(stack, lambda: stack.start_xapp(chosen))
    return figures | {"Start to first control, s": f"{start_s:.1f}"}


def decisions_ms() -> list[float]:
    """One host that asks for one task at a time, and reports each as accepted with the next."""
    with Stack("urllc") as stack:
        xapp = stack.start_xapp()
        await_ready(xapp, offloads=True)
        push_targets(stack)
        stack.simulation("/mec", {"address": None}, "PUT")
        time.sleep(0.2)  # The placing thread gets a new policy at the service's next tick.
        port = xapp.wait_for(r"MEC hosts attach to port ([0-9]+)")
        with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
            updates: queue.SimpleQueue[mec_pb2.HostUpdate] = queue.SimpleQueue()
            answers = mec_pb2_grpc.PlacementStub(channel).Attach(iter(updates.get, None))
            hello = mec_pb2.Hello(host="a", group="b", cores=16, core_ghz=3, decision_timeout_ms=5)
            updates.put(mec_pb2.HostUpdate(hello=hello, free_cores=16))
            ids = iter(range(1, DECISIONS + 1))

            def ask() -> None:
                task = mec_pb2.Task(id=next(ids), slice=2 << 24 | 0xFFFFFF, cycles=1e6)
                updates.put(
                    mec_pb2.HostUpdate(free_cores=16, arrivals=[task], accepted=[task.id - 1])
                )
                if next(answers).allocations[0].host != hello.host:
                    raise click.ClickException("the xApp did not place the task")

            return times_ms(ask, DECISIONS)


@click.command(help=__doc__)
def main() -> None:
    commands()
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.json")
        large.write_text(city(10).model_dump_json())
        # With the xApp beside it, the simulator has no time for more reports of 570 cells.
        columns = {"hex7": live("hex7", 100), "city57": live("city57", 100)}
        columns["570 cells, 5,700 UEs"] = live(str(large), 500)
    print(f"\n| | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for row in columns["hex7"]:
        print(f"| {row} | {' | '.join(column[row] for column in columns.values())} |")
    p50, p99 = np.percentile(decisions_ms(), [50, 99])
    print(f"\nA MEC decision over gRPC, there and back: p50 {p50:.2f} ms, p99 {p99:.2f} ms.")


if __name__ == "__main__":
    main()
