"""One xApp lives through each fault of its surroundings in turn."""

import contextlib
import json
import random
import signal
import socket

import pytest

from e2sim.platform import SERVICES
from tests.faults.site import metrics, node_states, policy_names
from tests.waiting import eventually
from xapp.demo.stack import call
from xapp.ric.rmr import Message, MessageType, frames


def test_one_node_is_cut_off(controlled):
    site, node = controlled, min(controlled.controlled_nodes())
    site.strike(node, {"cut-off": 1})
    eventually(lambda: node in site.alarms())
    eventually(lambda: node not in site.controlled_nodes())
    site.assert_no_harm()
    assert site.controlled_nodes()

    site.strike(node, {})
    eventually(lambda: node_states(site.xapp)[node] == "reporting")
    eventually(lambda: node not in site.alarms())


def test_a_fifth_of_the_controls_are_lost(controlled):
    controlled.strike("all", {"lose-controls": 0.2})
    controlled.assert_no_harm()
    results = controlled.simulation("/results")
    assert results["controls_lost"] > 0
    assert results["controlled"]["radiated_w"] < results["baseline"]["radiated_w"]


def test_redis_is_down_and_comes_back_empty(controlled):
    site, stored = controlled, controlled.redis.names()
    assert {"policies", f"node:{site.nodes()[0]}", f"lease:{site.nodes()[0]}"} <= stored
    site.redis.kill()
    try:
        eventually(lambda: site.xapp.status()["services"]["redis"])
        site.policy("meanwhile", {"r_min_mbps": 0.1})
        site.assert_no_harm()
        site.await_control()
    finally:
        site.redis.start()
    eventually(lambda: site.redis.names() == stored)
    assert b"meanwhile" in site.redis.client.get("{rrm-xapp},policies")
    site.policy("meanwhile", None)


def test_redis_hangs(controlled):
    controlled.redis.child.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: controlled.xapp.status()["services"]["redis"])
        controlled.await_control()
        controlled.assert_no_harm()
    finally:
        controlled.redis.child.send_signal(signal.SIGCONT)
    eventually(lambda: not controlled.xapp.status()["services"]["redis"])


@pytest.mark.parametrize("damage", ["emptied", "overwritten"])
def test_redis_loses_its_content(controlled, damage):
    site, stored = controlled, controlled.redis.names()
    subscriptions = site.subscriptions()
    site.redis.client.flushall()
    if damage == "overwritten":
        names = [name for name in stored if not name.startswith("lease")]
        site.redis.client.mset({f"{{rrm-xapp}},{name}": b"\xff{" for name in names})
    eventually(lambda: site.redis.names() == stored)
    eventually(lambda: b"\xff{" not in site.redis.client.mget(site.redis.client.keys()))
    site.await_control()
    site.assert_no_harm()
    assert "rate" in policy_names(site.xapp)
    assert site.subscriptions() == subscriptions


@pytest.mark.parametrize("service", SERVICES)
def test_a_platform_service_restarts(controlled, service):
    site = controlled
    site.simulation(f"/services/{service}/restart", {"down_s": 2.5})
    site.await_control()
    site.policy("after", {"r_min_mbps": 0.1})
    eventually(lambda: policy_names(site.xapp) == {"rate", "after"})
    site.policy("after", None)
    eventually(lambda: set(node_states(site.xapp).values()) == {"reporting"})
    site.assert_no_harm()
    assert sorted(each["Meid"] for each in site.subscriptions()) == sorted(site.nodes())


def test_the_platform_forgets_the_registration(controlled):
    names = {"appName": "rrm-xapp", "appInstanceName": "rrm-xapp"}
    controlled.platform("app_manager", "/ric/v1/deregister", names)
    eventually(lambda: controlled.platform("app_manager", "/ric/v1/xapps"))


def test_garbage_arrives_on_every_port(controlled):
    site, rng = controlled, random.Random(0)
    [served] = site.platform("app_manager", "/ric/v1/xapps")
    descriptor = json.loads(call(f"{site.xapp.url}/ric/v1/config")[0]["config"])
    ports = [port["port"] for port in descriptor["messaging"]["ports"]]
    assert served["instances"][0]["port"] in ports
    framed = b"".join(
        frames.encode(Message(kind, rng.randbytes(size), site.nodes()[0], 1), b"")
        for kind in MessageType
        for size in (0, 3, 300)
    )
    notification = b"POST /ric/v1/subscriptions/response HTTP/1.0\r\nContent-Length: 2\r\n\r\n[]"
    for port in ports:
        for garbage in (rng.randbytes(100_000), bytes(1000), framed, framed[:500], notification):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as out:
                out.sendall(garbage)

    site.assert_no_harm()
    assert policy_names(site.xapp) == {"rate"}
    counted = metrics(site.xapp)
    assert counted["rrm_dropped_messages_total malformed"] > 0
    assert counted["rrm_rmr_messages_total malformed"] > 0
