"""Each slicing agent against simple rules, plain DQN, the search without it, and the MILP.

Plain and double DQN are trained here, alike, on several seeds. The problems are generated, are
larger than those trained on, and can all be met.
"""

import os
from dataclasses import replace
from functools import partial

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("PJRT_NPROC", "1")

import click
import numpy as np

from benchmarks import slicing_baselines as simple
from benchmarks.slicing_milp import outcome, solve
from xapp.learning.agents import gnb, mec
from xapp.learning.dqn import train
from xapp.learning.mlp import q_function
from xapp.models import load
from xapp.slicing import compute, generate, radio
from xapp.slicing.episode import greedy, play
from xapp.slicing.problems import ComputeProblem, RadioProblem
from xapp.slicing.radio_agent import RadioEpisode

SHORT_SEARCH_MS = 0.1


def radio_alone(problem, q):
    episode = RadioEpisode(problem)
    play(episode, q)
    return episode.owner


AGENTS = {
    "gNB agent, 18 devices on 64 RBs": (
        gnb.AGENT,
        lambda rng, load: RadioProblem.from_snapshot(generate.radio_snapshot(rng, 18, 64, load)),
        (simple.random_rbs, simple.equal_rbs, simple.greedy_rbs),
        radio_alone,
        radio.allocate,
    ),
    "MEC agent, 40 tasks on 5 servers": (
        mec.AGENT,
        lambda rng, load: ComputeProblem.from_snapshot(generate.compute_snapshot(rng, 40, 5, load)),
        (simple.random_cores, simple.equal_cores, simple.greedy_cores),
        # With no steps, the search only splits each server's cores among the tasks sent there.
        partial(compute.place, budget_ms=0),
        compute.place,
    ),
}


def trained(agent, steps, seeds, double):
    settings = replace(agent.settings, steps=steps, double=double, evaluations=1)
    return [q_function(train(replace(agent, settings=settings), s).layers) for s in range(seeds)]


def row(name, planners, problems, best):
    """One planner per seed. The delay is compared only where a plan meets every threshold."""
    results = np.array([[outcome(p, planner(p)) for p in problems] for planner in planners])
    late, ratio = results[..., 0], results[..., 1] / best
    late_share = 100 * late.mean(axis=1) / len(problems[0].max_delay_ms)
    spread = f" ({late_share.min():.1f} to {late_share.max():.1f})" if np.ptp(late_share) else ""
    cost = f"{np.exp(np.log(ratio[late == 0]).mean()):.3f}" if (late == 0).any() else ""
    print(f"| {name} | {late_share.mean():.1f}{spread} | {100 * (late == 0).mean():.0f} | {cost} |")


@click.command(help=__doc__)
@click.option("--seeds", default=3, show_default=True)
@click.option("--steps", default=50_000, show_default=True, help="Of each training run.")
@click.option("--problems", "count", default=12, show_default=True)
def main(seeds, steps, count):
    for title, (agent, make, (at_random, equally, greedily), alone, searched) in AGENTS.items():
        rng = np.random.default_rng(2024)
        problems = [make(rng, load) for load in np.linspace(0.55, 0.9, count)]
        solved = [(p, outcome(p, solve(p, gap=0.002, seconds=5))) for p in problems]
        problems, best = zip(*((p, ms) for p, (late, ms) in solved if not late), strict=True)
        show = partial(row, problems=problems, best=best)
        print(f"\n{title}: {len(problems)} problems, {seeds} seeds\n")
        print("| Method | Late, % (range of seeds) | Problems solved, % | Delay over the MILP's |")
        print("|---|---|---|---|")
        show("Random", [partial(at_random, rng=rng)] * seeds)
        show("Equal share", [equally])
        show("Greedy", [greedily])
        shipped = load(agent.signature)
        for name, networks in {
            f"Plain DQN, {steps:,} steps": trained(agent, steps, seeds, double=False),
            f"Double DQN, {steps:,} steps": trained(agent, steps, seeds, double=True),
            "Shipped double DQN": [shipped],
            "Fixed rule on the same features": [greedy],
        }.items():
            show(f"{name}, no search", [partial(alone, q=q) for q in networks])
        for search, budget_ms in (("short search", SHORT_SEARCH_MS), ("default search", None)):
            for name, q in (("Shipped double DQN", shipped), ("Fixed rule", greedy)):
                runs = [partial(searched, q=q, budget_ms=budget_ms, seed=s) for s in range(seeds)]
                show(f"{name}, {search}", runs)
        print("| MILP (HiGHS, 0.2 % gap or 5 s) | 0.0 | 100 | 1.000 |", flush=True)


if __name__ == "__main__":
    main()
