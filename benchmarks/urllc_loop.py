"""The closed loop in virtual time, with the MEC hosts attached as well."""

from benchmarks.closed_loop import ClosedLoop
from e2sim.scenarios import Scenario, load
from xapp import models
from xapp.control.urllc.placement import Placer, allocations
from xapp.slicing import compute_agent


class UrllcLoop(ClosedLoop):
    """Steps by a millisecond, which is also how long an allocation takes to reach its host."""

    def __init__(self, scenario, seed=0, *, coupled=True, placing=True, q=None, **settings):
        """Without `coupled`, the interference loop is told of no floors."""
        super().__init__(scenario, seed, **settings)
        self.placer = Placer(self.settings.urllc, q or models.load(compute_agent.SIGNATURE))
        self._streams = {
            host: self.placer.attach(host.attach().hello, self.ric.now_s)
            for host in self.ric.hosts.values()
            if placing
        }
        self._answers = []
        self.decisions = []
        """Each placement, with its time."""
        if not coupled:
            plan = self.controller.downlink.plan
            self.controller.downlink.plan = lambda nodes, others, targets, _, now_s: plan(
                nodes, others, targets, {}, now_s
            )

    def run(self, seconds, step_s=0.001):
        super().run(seconds, step_s)

    def step(self, seconds):
        super().step(seconds)
        for host, answer in self._answers:
            host.allocate(answer)
        self._answers, now_s = [], self.ric.now_s
        for host, known in self._streams.items():
            if update := host.update():
                decisions = self.placer.decide(known, update, self.book.targets, now_s)
                self.decisions += [(now_s, decision) for decision in decisions]
                self._answers.append((host, allocations(update, decisions)))


def with_long_jobs():
    """`urllc` with a second slice: rare tasks, 100 times the size, that may take a second."""
    scenario = load("urllc").model_dump(exclude_defaults=True)
    tasks = {"per_s": 1, "bits": 2000, "cycles": 1e10, "result_bits": 6000}
    jobs = {"count": 1, "slice": {"sst": 3}, "tasks": tasks}
    scenario["ues"] = [*scenario["ues"], *(cameras | jobs for cameras in scenario["ues"][:4])]
    scenario["targets"]["jobs"] = {"scope": {"slice": {"sst": 3}}, "max_delay_ms": 1000}
    return Scenario.model_validate(scenario)


def with_rare_results():
    """`joint` with R_min at 0.1 Mbit/s, and devices that get 2 results of 12 kbit a second.

    Their traffic alone is too little to keep the power up.
    """
    scenario = load("joint").model_dump(exclude_defaults=True)
    scenario["targets"]["rate"]["r_min_mbps"] = 0.1
    for devices in scenario["ues"][:-1]:
        devices["tasks"] |= {"per_s": 2, "result_bits": 12_000, "surge": None}
    return Scenario.model_validate(scenario)
