"""The simulator, a real Redis and xApps as processes, with the questions that fault tests ask."""

import contextlib
import subprocess
import urllib.request

import redis
from prometheus_client.parser import text_string_to_metric_families

from tests.waiting import eventually, free_port
from xapp.demo.run import await_ready
from xapp.demo.stack import Stack, call

POLICIES = "/A1-P/v2/policytypes/20100/policies"


class Redis:
    def __init__(self, executable, *arguments):
        self.port = free_port()
        self.client = redis.Redis("127.0.0.1", self.port, protocol=2)
        self._command = [executable, *arguments, "--port", str(self.port), "--bind", "127.0.0.1"]
        self.start()

    def start(self):
        self.child = subprocess.Popen([*self._command, "--save", ""], stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def kill(self):
        self.child.kill()
        self.child.wait()

    def names(self):
        return {key.decode().removeprefix("{rrm-xapp},") for key in self.client.scan_iter()}

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


class Site(Stack):
    def start_ready_xapp(self, settings=None, variables=None):
        xapp = self.start_xapp(settings, variables)
        await_ready(xapp)
        return xapp

    def platform(self, service, path, body=None, method=None):
        return call(self.environment[f"RRM_{service.upper()}_URL"] + path, body, method)

    def policy(self, name, body):
        """Set a policy, or with None delete it. Its type must be registered."""
        self.platform("a1_mediator", f"{POLICIES}/{name}", body, "PUT" if body else "DELETE")

    def is_enforced(self, name):
        status = self.platform("a1_mediator", f"{POLICIES}/{name}/status")
        return status["enforceStatus"] == "ENFORCED"

    def subscriptions(self):
        return self.platform("subscription_manager", "/ric/v1/subscriptions")

    def alarms(self):
        active = self.platform("alarm_manager", "/ric/v1/alarms/active")
        return {alarm["identifyingInfo"] for alarm in active}

    def nodes(self):
        return list(self.simulation("/state")["nodes"])

    def strike(self, node, faults):
        self.simulation(f"/nodes/{node}/faults", faults, "PUT")

    def controlled_nodes(self):
        """Those with a cell that the simulator has at anything but its defaults."""
        return {
            cell["node"]
            for cell in self.simulation("/state")["cells"]
            if cell["power_dbm"] < cell["p_max_dbm"] or len(cell["subbands_on"]) < cell["subbands"]
        }

    def await_control(self):
        """Wait until nodes take fresh controls, and most of them are off their defaults."""
        self.simulation("/measure", {})
        eventually(lambda: self.simulation("/results")["controls_acked"] > 10)
        eventually(lambda: len(self.controlled_nodes()) > len(self.nodes()) / 2)

    def measure(self, seconds):
        self.simulation("/measure", {})
        eventually(lambda: self.simulation("/results")["seconds"] >= seconds)
        return self.simulation("/results")

    def assert_no_harm(self):
        """UEs are short no more often than with no xApp, after a second in which to settle."""
        self.measure(1)
        results = self.measure(4)
        short, baseline = (results[arm]["below_r_min"] for arm in ("controlled", "baseline"))
        assert short <= baseline, f"{short:.1%} of UE-time is short, against {baseline:.1%}"


@contextlib.contextmanager
def running_site(redis_server, scenario="hex7"):
    server = Redis(redis_server)
    try:
        with Site(scenario, redis_port=server.port) as site:
            site.redis = server
            yield site
            assert not [each.output for each in site.running if "Traceback" in each.output]
    finally:
        server.kill()


def metrics(xapp):
    """Each sample, under its name followed by its labels' values."""
    with urllib.request.urlopen(f"{xapp.url}/ric/v1/metrics") as response:
        families = text_string_to_metric_families(response.read().decode())
    samples = (sample for family in families for sample in family.samples)
    return {" ".join([each.name, *each.labels.values()]): each.value for each in samples}


def fixed_ports():
    return {name: free_port() for name in ("http_port", "rmr_port", "route_port")}


def node_states(xapp):
    return {node["name"]: node["state"] for node in xapp.status()["nodes"]}


def policy_names(xapp):
    return {policy["id"] for policy in xapp.status()["policies"]}
