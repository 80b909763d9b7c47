"""Both slicing problems as mixed-integer programs, solved by HiGHS through SciPy.

Each is solved twice: for the most thresholds met, then for the least summed delay at that count.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from xapp.slicing.problems import NOBODY, ComputeProblem, Outcome, Placements, RadioProblem

_TANGENT_RATIO = 1.06
"""Tangents this far apart lie within 0.1 % of the M/M/1 delay."""


def solve(problem: RadioProblem | ComputeProblem, gap: float = 0.0, seconds: float = 60.0):
    """The best plan found when the relative gap or the time limit of each stage is reached."""
    return (_radio if isinstance(problem, RadioProblem) else _compute)(problem, gap, seconds)


def outcome(problem: RadioProblem | ComputeProblem, plan) -> Outcome:
    return Outcome.of(problem.delay_ms(plan), problem.max_delay_ms)


def _radio(problem, gap, seconds):
    """Variables: who owns each RB, who is on time, and each device's service rate and delay."""
    served, arrival, max_delay_ms = problem
    devices, rbs = served.shape
    each = sparse.identity(devices)
    rows = [
        [sparse.hstack([sparse.identity(rbs)] * devices), None, None, None],
        [-sparse.block_diag(list(served[:, None] / 1e3)), None, each, None],
        [None, sparse.diags(arrival / 1e3 + 1 / max_delay_ms), -each, None],
    ]
    spare = 1 / max_delay_ms
    while (spare < _TANGENT_RATIO * served.sum(axis=1) / 1e3).any() or len(rows) == 3:
        intercept = 2 / spare + arrival / 1e3 / spare**2
        rows.append([None, sparse.diags(intercept), sparse.diags(-1 / spare**2), -each])
        spare = spare * _TANGENT_RATIO
    matrix = sparse.bmat(rows)
    block = np.repeat(np.arange(4), [devices * rbs, devices, devices, devices])
    limits = LinearConstraint(matrix, ub=1.0 * (np.arange(matrix.shape[0]) < rbs))
    x = _two_stages(limits, block == 1, 1.0 * (block == 3), block < 2, devices, gap, seconds)
    if x is None:
        return np.full(rbs, NOBODY)
    owns = x[block == 0].reshape(devices, rbs) > 0.5
    return np.where(owns.any(axis=0), owns.argmax(axis=0), NOBODY)


def _compute(problem, gap, seconds):
    """One variable for each task, server and number of cores that meets the threshold."""
    tasks, servers = len(problem.origin), len(problem.cores)
    task, server, cores = np.indices((tasks, servers, problem.cores.max())).reshape(3, -1)
    cores += 1
    delay_ms = problem.megacycles[task] / (cores * problem.core_ghz[server])
    delay_ms += problem.forward_rtt_ms * (server != problem.origin[task])
    fits = (cores <= problem.cores[server]) & (delay_ms <= problem.max_delay_ms[task] + 1e-9)
    task, server, cores, delay_ms = task[fits], server[fits], cores[fits], delay_ms[fits]
    plan = Placements(np.full(tasks, NOBODY), np.zeros(tasks, np.int64))
    if not fits.any():
        return plan
    every, column = np.ones(len(task), bool), np.arange(len(task))
    matrix = sparse.coo_array(
        (np.r_[every, cores], (np.r_[task, tasks + server], np.r_[column, column])),
        (tasks + servers, len(task)),
    )
    limits = LinearConstraint(matrix, ub=np.r_[np.ones(tasks), problem.cores])
    x = _two_stages(limits, every, delay_ms, every, tasks, gap, seconds)
    if x is not None:
        chosen = x > 0.5
        plan.server[task[chosen]], plan.cores[task[chosen]] = server[chosen], cores[chosen]
    return plan


def _two_stages(limits, on_time, delay_ms, binary, count, gap, seconds):
    def run(cost, least_on_time, gap):
        return milp(
            cost,
            constraints=[limits, LinearConstraint(1.0 * on_time, lb=least_on_time)],
            integrality=binary,
            bounds=Bounds(0, np.where(binary, 1, np.inf)),
            # Presolve slows the placements down, and can overrun the time limit by minutes.
            options={"mip_rel_gap": gap, "time_limit": seconds, "presolve": False},
        )

    # Trying for all first spares the usual case the first stage.
    everyone = run(delay_ms, count, gap)
    if everyone.x is not None:
        return everyone.x
    most = run(-1.0 * on_time, 0, 0.0)
    if most.x is None:
        return None
    least_delay = run(delay_ms, round(-most.fun), gap)
    return most.x if least_delay.x is None else least_delay.x
