from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xapp.errors import InputError
from xapp.ric.rmr import RmrSettings, routes
from xapp.ric.rmr.routes import RouteTable, split_endpoint


def table(*records):
    made = RouteTable(["me:1"])
    made.load("\n".join(["newrt|start", *records, "newrt|end"]))
    return made


def targets(made, message_type=5, meid="", subscription_id=-1):
    return made.next_endpoints(message_type, meid, subscription_id)


def test_members_take_turns_and_groups_get_copies():
    made = table("rte|5|a:1,me:1,b:1;c:1;me:1")
    assert [targets(made) for _ in range(3)] == [["a:1", "c:1"], ["b:1", "c:1"], ["a:1", "c:1"]]


def test_the_last_entry_that_is_meant_for_us_wins():
    made = table("rte|5|a:1", "mse | 5,you:1,me:1 | -1 | b:1  # ours", "mse|5,you:1|-1|c:1")
    assert targets(made) == ["b:1"]


def test_a_subscriptions_route_goes_before_the_general_one():
    made = table("rte|5|a:1", "rte|5|b:1|7")
    assert [targets(made, subscription_id=number) for number in (7, 8)] == [["b:1"], ["a:1"]]


def test_owners_of_nodes_outlast_a_new_table():
    made = table()
    made.load("meid_map|start\nmme_ar|e2:1|x y\nmme_del|y\nmeid_map|end|2")
    made.load("newrt|start\nmse|5|-1|%meid\nnewrt|end")
    assert [targets(made, meid=meid) for meid in "xy"] == [["e2:1"], []]
    assert [made.has_route(5, meid, -1) for meid in "xy"] == [True, False]


def test_a_wrong_count_keeps_the_old_table():
    made = table("rte|5|a:1")
    [outcome] = made.load("newrt|start|t2\nrte|5|b:1\nnewrt|end|2").outcomes
    assert outcome.payload() == b"ERR t2 missing table records: expected 2 got 1\n\0"
    assert targets(made) == ["a:1"]


def test_updates_wait_for_a_pushed_table():
    update = "updatert|start\ndel|5|-1\nrte|6|b:1\nupdatert|end|2"
    made = RouteTable([])
    made.load_seed("newrt|start\nrte|5|a:1\nnewrt|end")
    assert made.load(update) == ([], [])
    assert targets(made) == ["a:1"]
    made.load("newrt|start\nrte|5|a:1\n")
    made.load("rte|7|c:1\nnewrt|end\n\0")
    assert made.load(update).outcomes[0].error is None
    assert [targets(made, number) for number in (5, 6, 7)] == [[], ["b:1"], ["c:1"]]


def test_a_table_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(routes, "MAX_ENTRIES", 2)
    made = table("rte|5|a:1", "rte|6|a:1")
    [outcome] = made.load("updatert|start\nrte|7|a:1\nupdatert|end").outcomes
    assert outcome.error == "more than 2 entries"


WORDS = "newrt updatert meid_map start end rte mse del mme_ar mme_del %meid 5 -1 5,me:1 a:1;b:1 #"
fields = st.sampled_from(WORDS.split()) | st.text("a1:,;[]#| \0\u0665", max_size=6)


@given(st.lists(st.lists(fields, max_size=5).map("|".join), max_size=12))
def test_any_text_leaves_a_table_of_real_endpoints(records):
    made = table("rte|5|a:1")
    made.load("\n".join(["updatert|start", *records, "updatert|end"]))
    assert made.has_route(5, "5", -1) == bool(endpoints := targets(made, meid="5"))
    assert all(split_endpoint(endpoint) for endpoint in endpoints)


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"RMR_RTG_SVC": ""}, {}),
        ({"RMR_RTG_SVC": "tcp:5000"}, {"route_port": 5000}),
        ({"RMR_RTG_SVC": "rt:1", "RMR_CTL_PORT": "2"}, {"route_manager": "rt:1", "route_port": 2}),
        ({"RMR_CTL_PORT": "4561"}, {"route_manager": "routemgr:4561"}),
        ({"RMR_RTG_SVC": "-1", "RMR_SEED_RT": "r"}, {"route_port": None, "seed_table": Path("r")}),
        ({"RMR_SRC_ID": "svc.ricxapp:99"}, {"source_host": "svc.ricxapp"}),
        ({"RMR_BIND_IF": "[::1]"}, {"bind_address": "::1", "source_host": "::1"}),
    ],
)
def test_variables_mean_what_they_do_in_librmr(environment, expected):
    assert RmrSettings.from_environment(environment) == RmrSettings(**expected)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("RMR_RTG_SVC", "http://rtmgr:4561"),
        ("RMR_RTG_SVC", "4560"),
        ("RMR_RTG_SVC", "-1"),
        ("RMR_CTL_PORT", "70000"),
        ("RMR_RTREQ_FREQ", "0"),
        ("RMR_BIND_IF", "eth0"),
        ("RMR_SRC_ID", "a" * 58),
        ("RMR_SRC_ID", "a b"),
        ("RRM_RMR_TRANSPORT", "nng"),
    ],
)
def test_a_bad_variable_is_named(name, value):
    with pytest.raises(InputError, match=f"^{name}"):
        RmrSettings.from_environment({name: value})


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("rte|5|a:1\n", "line 1: record outside a table"),
        ("newrt|start\nrte|five|a:1\nnewrt|end", "line 2: 'five' is not a whole number"),
        ("newrt|start\nrte|5|a\nnewrt|end", "line 2: 'a' is not host:port"),
        ("newrt|start\nrte|5|a:1\n", "the end record is missing"),
        ("# nothing\n", "no table"),
    ],
)
def test_a_bad_seed_file_is_explained(tmp_path, text, fault):
    (seed := tmp_path / "routes.rt").write_text(text)
    with pytest.raises(InputError, match=f"routes.rt .*{fault}"):
        RmrSettings(seed_table=seed).seeded_routes(4560)


def test_a_seed_file_saved_on_windows_is_read(tmp_path):
    (seed := tmp_path / "routes.rt").write_text("\ufeffnewrt|begin\r\nrte|5|a:1\r\nnewrt|end")
    assert targets(RmrSettings(seed_table=seed).seeded_routes(4560)) == ["a:1"]
