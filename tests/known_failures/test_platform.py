"""Failures that users of other xApps met in the platform, played against a running xApp."""

import json
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.faults.site import Site, node_states, policy_names
from tests.waiting import eventually
from xapp.cli import main

LATE = "gnb_001_001_00000007"


def command(site, *arguments, **variables):
    return CliRunner().invoke(main, arguments, env=site.environment | variables)


def doctor(site, **variables):
    return command(site, "doctor", "--xapp", site.xapp.url, **variables)


@pytest.fixture(scope="module")
def started():
    with Site("hex7", ["--absent", LATE]) as site:
        assert command(site, "policy", "register").exit_code == 0
        site.policy("early", {"r_min_mbps": 2.6})
        site.xapp = site.start_ready_xapp()
        yield site


@pytest.fixture
def site(started):
    started.await_control()
    yield started
    started.strike("all", {})
    assert "Traceback" not in started.xapp.output


def problems(site, name):
    [node] = [node for node in site.xapp.status()["nodes"] if node["name"] == name]
    return " ".join(node["problems"])


def await_state(site, name, state):
    eventually(lambda: node_states(site.xapp).get(name) == state)


def test_a_node_that_joins_late_is_subscribed_to(site):
    assert LATE not in node_states(site.xapp)
    site.simulation(f"/nodes/{LATE}/connect", {})
    await_state(site, LATE, "reporting")
    assert doctor(site).output.endswith("No faults.\n")


def test_a_node_that_the_subscription_manager_has_not_seen_yet_is_tried_again(site):
    node = site.nodes()[3]
    site.simulation("/services/e2_manager/stop", {})
    site.simulation(f"/nodes/{node}/disconnect", {})
    eventually(lambda: "503" in problems(site, node))
    site.simulation(f"/nodes/{node}/connect", {})
    site.simulation("/services/e2_manager/resume", {})
    await_state(site, node, "reporting")


def test_a_wrong_node_name_is_answered_with_the_known_ones(site):
    result = doctor(site, RRM_NODES='["gnbd_001_001_00019b_0"]')
    assert result.exit_code == 1
    assert f"matches none of {site.nodes()[0]}, {site.nodes()[1]}" in result.output


@pytest.mark.parametrize("down_s", [0, 1], ids=["unnoticed", "noticed"])
def test_a_node_that_restarts_with_its_defaults_is_controlled_again(site, down_s):
    def subscriptions():
        return {each["SubscriptionId"] for each in site.subscriptions() if each["Meid"] == node}

    node = min(site.controlled_nodes())
    before = subscriptions()
    site.simulation(f"/nodes/{node}/restart", {"down_s": down_s})
    eventually(lambda: subscriptions() - before and node in site.controlled_nodes())
    assert len(subscriptions()) == 1


def test_a_subscription_that_is_accepted_and_silent_raises_an_alarm_and_falls_back(site):
    node = max(site.controlled_nodes())
    site.strike(node, {"silent": 1})
    eventually(lambda: node in site.alarms() and node not in site.controlled_nodes())
    assert f"FAULT {node}: sends no reports" in doctor(site).output
    site.strike(node, {})
    await_state(site, node, "reporting")


def test_foreign_messages_are_ignored_and_a_missing_route_for_acks_is_named(site):
    node = min(site.controlled_nodes())
    site.strike("all", {"foreign": 1, "lose-acks": 1})
    eventually(lambda: "routes for message types 12041 and 12042" in problems(site, node))
    site.await_control()
    assert node_states(site.xapp)[node] == "reporting"


def test_policies_from_before_the_start_repeated_infeasible_and_deleted(site):
    assert policy_names(site.xapp) == {"early"}
    eventually(lambda: site.is_enforced("early"))
    for _ in range(2):
        site.policy("too-much", {"r_min_mbps": 10_000})
    eventually(lambda: {ue["short"] for ue in site.xapp.status()["ues"]} == {True})
    assert policy_names(site.xapp) == {"early", "too-much"}
    site.policy("too-much", None)
    eventually(lambda: policy_names(site.xapp) == {"early"})


def test_the_chart_renders_for_another_registry_and_namespace(program):
    chart = Path(__file__).parents[2] / "helm/rrm-xapp"
    values = {"image": {"repository": "lab:5000/ran/rrm"}, "platform": {"namespace": "ric"}}
    helm = [program("helm"), "template", "rrm", chart, "--namespace=lab", "--values=-"]
    rendered = subprocess.check_output(helm, input=json.dumps(values), text=True)
    assert 'image: "lab:5000/ran/rrm:' in rendered
    assert "http://service-ricplt-submgr-http.ric:8088" in rendered
    assert "RMR_SRC_ID: service-ricxapp-rrm-rmr.lab" in rendered
