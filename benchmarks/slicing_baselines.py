"""The simple ways to slice, against which the agents are measured."""

import numpy as np

from xapp.slicing.problems import NOBODY, ComputeProblem, Placements, RadioProblem


def random_rbs(problem: RadioProblem, rng):
    devices, rbs = problem.served_per_s.shape
    return rng.integers(devices, size=rbs)


def equal_rbs(problem: RadioProblem):
    devices, rbs = problem.served_per_s.shape
    return np.arange(rbs) % devices


def greedy_rbs(problem: RadioProblem):
    """The latest device takes its best free RB or, if none is late, the one that gains most."""
    served = problem.served_per_s.copy()
    owner, service = np.full(served.shape[1], NOBODY), np.zeros(len(served))
    for _ in owner:
        best, met = served.max(axis=1), service / problem.needed_per_s
        if met.min() < 1:
            device = met.argmin()
        else:
            device = (problem.delay_at_ms(service) - problem.delay_at_ms(service + best)).argmax()
        rb = served[device].argmax()
        owner[rb] = device
        service[device] += best[device]
        served[:, rb] = -1
    return owner


def random_cores(problem: ComputeProblem, rng):
    """A random server for each task, and a random one of its tasks for each core."""
    server = rng.integers(len(problem.cores), size=len(problem.origin))
    return _deal(problem, server, rng.choice)


def equal_cores(problem: ComputeProblem):
    """Every task stays where it arrived, and a server's tasks share its cores equally."""
    return _deal(problem, problem.origin, np.resize)


def greedy_cores(problem: ComputeProblem):
    """The most demanding task first gets the fewest cores that do, at its own server if it can.

    Each core left over then goes to the task that gains most.
    """
    free = problem.cores.copy()
    plan = Placements(np.full(len(problem.origin), NOBODY), np.zeros_like(problem.origin))
    for task in np.argsort(-problem.megacycles / problem.max_delay_ms):
        trip_ms = problem.forward_rtt_ms * (np.arange(len(free)) != problem.origin[task])
        run_ms = np.maximum(problem.max_delay_ms[task] - trip_ms, 1e-9)
        least = np.ceil(problem.megacycles[task] / problem.core_ghz / run_ms)
        if len(fitting := np.flatnonzero(least <= free)):
            server = min(fitting, key=lambda s: (trip_ms[s], least[s], -free[s]))
            plan.server[task], plan.cores[task] = server, least[server]
            free[server] -= plan.cores[task]
    for server in set(plan.server) - {NOBODY}:
        own = np.flatnonzero(plan.server == server)
        for _ in range(free[server]):
            gain = problem.megacycles[own] / (plan.cores[own] * (plan.cores[own] + 1))
            plan.cores[own[gain.argmax()]] += 1
    return plan


def _deal(problem, server, takers):
    cores = np.zeros_like(server)
    for each in set(server):
        np.add.at(cores, takers(np.flatnonzero(server == each), problem.cores[each]), 1)
    return Placements(np.where(cores > 0, server, NOBODY), cores)
