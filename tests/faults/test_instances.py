"""xApps that die, stop, stand by and share a network."""

import signal

import pytest

from tests.faults.site import Redis, fixed_ports, node_states, policy_names
from tests.waiting import eventually
from xapp.demo.run import push_targets


def in_control(site, settings=None, variables=None):
    xapp = site.start_ready_xapp(settings, variables)
    push_targets(site)
    site.await_control()
    return xapp


def kill(xapp):
    xapp.child.kill()
    xapp.child.wait()


def all_in(xapp, state):
    return set(node_states(xapp).values()) == {state}


@pytest.mark.parametrize("same_address", [True, False])
def test_killed_and_restarted(site, same_address):
    ports = fixed_ports()
    first = in_control(site, ports)
    for name in ("deleted", "changed"):
        site.policy(name, {"r_min_mbps": 0.1})
    eventually(lambda: b"changed" in site.redis.client.get("{rrm-xapp},policies"))
    kill(first)
    site.policy("deleted", None)
    site.policy("changed", {"r_min_mbps": 0.2})
    site.policy("added", {"r_min_mbps": 0.3})

    second = site.start_ready_xapp(ports if same_address else None)
    site.await_control()
    eventually(lambda: policy_names(second) == {"rate", "changed", "added"})
    assert {"r_min_mbps": 0.2} in [policy["body"] for policy in second.status()["policies"]]
    expected = [1] * len(site.nodes())
    eventually(lambda: [len(each["ClientEndpoint"]) for each in site.subscriptions()] == expected)
    site.assert_no_harm()


def test_restarted_while_the_mediator_is_down_it_has_its_policies_from_redis(site):
    kill(in_control(site))
    site.simulation("/services/a1_mediator/stop", {})
    second = site.start_ready_xapp()
    site.await_control()
    assert policy_names(second) == {"rate"}


def test_gone_for_good_all_its_controls_expire_together(site):
    kill(in_control(site))
    seen = [site.controlled_nodes()]
    while seen[-1]:
        seen.append(site.controlled_nodes())
    # Its last controls were still on their way at the first look.
    assert seen[-2] == seen[len(seen) // 2]
    site.assert_no_harm()


def test_sigterm_leaves_nothing_behind(site):
    xapp = in_control(site)
    xapp.child.send_signal(signal.SIGTERM)
    assert xapp.child.wait(30) == 0
    site.simulation("/measure", {})
    eventually(lambda: not site.controlled_nodes())
    # A mask that was left to expire would outlast this.
    assert site.simulation("/results")["seconds"] < 0.5
    assert site.subscriptions() == site.platform("app_manager", "/ric/v1/xapps") == []
    assert not [key for key in site.redis.names() if key.startswith("lease:")]


def test_a_second_instance_takes_over_only_with_redis(site):
    holder = in_control(site)
    standby = site.start_xapp({"name": "standby"})
    eventually(lambda: all_in(standby, "leased"))
    site.redis.client.flushall()
    site.measure(3)
    assert all_in(holder, "reporting")
    assert all_in(standby, "leased")

    site.redis.kill()
    kill(holder)
    site.measure(4)
    assert all_in(standby, "leased")
    assert not site.controlled_nodes()

    site.redis.start()
    site.await_control()
    assert all_in(standby, "reporting")


def test_a_holder_that_was_frozen_gives_way(site):
    holder = in_control(site)
    standby = site.start_xapp({"name": "standby"})
    eventually(lambda: all_in(standby, "leased"))
    holder.child.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: all_in(standby, "reporting"))
    finally:
        holder.child.send_signal(signal.SIGCONT)
    eventually(lambda: all_in(holder, "leased"))
    site.await_control()
    site.assert_no_harm()


def test_shards_share_policies_and_outlive_each_other(site):
    nodes = site.nodes()
    north = site.start_ready_xapp({"name": "north", "nodes": nodes[:4]})
    south = site.start_ready_xapp({"name": "south", "nodes": nodes[4:]})
    push_targets(site)
    eventually(lambda: site.controlled_nodes() & set(nodes[:4]))
    eventually(lambda: site.controlled_nodes() & set(nodes[4:]))
    site.assert_no_harm()

    # The platform goes on routing policies to the one that registered last.
    kill(south)
    site.policy("later", {"r_min_mbps": 0.1})
    eventually(lambda: policy_names(north) == {"rate", "later"} and site.is_enforced("later"))
    eventually(lambda: site.controlled_nodes() <= set(nodes[:4]))
    site.assert_no_harm()


def test_a_shadow_sends_nothing_and_does_not_disturb_the_instance_in_control(site):
    holder = in_control(site)
    shadow = site.start_ready_xapp({"name": "shadow", "shadow": True})
    eventually(lambda: any(cell["state"] == "shadow" for cell in shadow.status()["cells"]))
    site.policy("later", {"r_min_mbps": 0.1})
    eventually(lambda: site.is_enforced("rate") and site.is_enforced("later"))
    site.await_control()

    holder.stop()
    results = site.measure(2)
    assert results["controls_acked"] == 0
    assert all_in(shadow, "reporting")


def test_sentinel_fails_over(site, program, tmp_path):
    server, master = program("redis-server"), site.redis
    replica = Redis(server, "--dir", tmp_path, "--replicaof", "127.0.0.1", str(master.port))
    master.client.config_set("repl-diskless-sync-delay", 0)
    (config := tmp_path / "sentinel.conf").write_text(
        f"sentinel monitor ric 127.0.0.1 {master.port} 1\n"
        "sentinel down-after-milliseconds ric 500\n"
    )
    site.callback(replica.kill)
    eventually(lambda: replica.client.info()["master_link_status"] == "up")
    sentinel = Redis(server, config, "--sentinel")
    site.callback(sentinel.kill)
    variables = {"DBAAS_SERVICE_SENTINEL_PORT": str(sentinel.port), "DBAAS_MASTER_NAME": "ric"}
    xapp = in_control(site, variables=variables)
    subscriptions = site.subscriptions()

    master.kill()
    site.policy("later", {"r_min_mbps": 0.1})
    eventually(lambda: b"later" in replica.client.get("{rrm-xapp},policies"))
    eventually(lambda: not xapp.status()["services"]["redis"])
    site.await_control()
    site.assert_no_harm()
    assert site.subscriptions() == subscriptions
