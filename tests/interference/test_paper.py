import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from xapp.errors import InputError
from xapp.interference import paper
from xapp.interference.network import Allocation, rates_mbps
from xapp.interference.snapshot import Snapshot
from xapp.learning.agents import paper as agent
from xapp.learning.mlp import initial_layers, q_function
from xapp.models import load

EDGE = json.loads((Path(__file__).parents[1] / "offline/edge.json").read_text())


def networks(count, seed):
    rng = np.random.default_rng(seed)
    return [agent.two_cells(agent.place_ues(rng, 1 + n % 3)) for n in range(count)]


def test_actions_observations_and_rewards_against_figures_worked_by_hand():
    network = paper.fitting_network(Snapshot(**EDGE))
    # SINRs of 2 and 3 dB are CQI 5 and 6; a sub-band alone is CQI 15. Each is 2.5 MHz wide.
    cqi5, cqi6, cqi15 = 2.5 * 2 * 449 / 1024, 2.5 * 2 * 602 / 1024, 2.5 * 6 * 948 / 1024
    state = paper.start(network)
    assert agent.reward(state, paper.KEEP) == pytest.approx(8 * cqi5 - 17.82)
    state = paper.act(network, state, 8 + 3)
    expected = [(7 * cqi5 + cqi15) / 17.82, 7 * cqi6 / 17.82, *[1] * 11, 0, *[1] * 4]
    np.testing.assert_allclose(paper.observe(state), [expected], rtol=1e-6)
    assert (agent.reward(state, 11), agent.reward(state, paper.KEEP)) == (0, 2)
    assert paper.act(network, state, 11).allocation.subbands_on.all()


def test_episodes_restart_after_64_steps_and_never_count_as_ended():
    play = agent.AGENT.environment(np.random.default_rng(0), [Snapshot(**EDGE)])
    steps = [play(None, 1.0) for _ in range(65)]
    np.testing.assert_array_equal(steps[64].features, steps[0].features)
    np.testing.assert_array_equal(steps[63].features, steps[62].next_features[0])
    assert not any(step.ended[0] for step in steps)


def test_the_shipped_model_serves_fresh_networks_and_no_power_can_go_lower():
    served = 0
    for network in networks(30, seed=7):
        allocation, rates = paper.trace(network, load(paper.SIGNATURE))[-1]
        served += rates.min() >= 17.82
        for cell, step_db in enumerate(0.5 * np.eye(2)):
            lower = Allocation(allocation.subbands_on, allocation.power_dbm - step_db)
            assert lower.power_dbm[cell] < -20 or rates_mbps(network, lower)[cell] < 17.82
    assert served >= 29


def test_the_shipped_model_was_trained_with_todays_settings():
    recorded = json.loads(load(paper.SIGNATURE).metadata["settings"])
    assert (
        replace(agent.AGENT.settings, **recorded | {"hidden": tuple(recorded["hidden"])})
        == agent.AGENT.settings
    )


def test_plans_are_legal_whatever_the_weights():
    rng = np.random.default_rng(0)
    for network in networks(12, seed=1):
        q = q_function(initial_layers(rng, (18, 8, 17)))
        allocation = paper.trace(network, q)[-1].allocation
        assert allocation.subbands_on.any(axis=1).all()
        assert ((allocation.power_dbm >= -20) & (allocation.power_dbm <= 40)).all()


def test_an_agent_that_silences_a_cell_is_overruled():
    def turn_off_the_first_cell(rows):
        return np.r_[rows[0, 2:10], np.zeros(8), 0.5]

    plan = paper.plan(Snapshot(**EDGE), turn_off_the_first_cell)
    assert plan.cells[0].subbands_on == [7]


def test_the_order_of_the_ues_does_not_matter():
    q = load(paper.SIGNATURE)
    swapped = Snapshot(**EDGE | {"ues": EDGE["ues"][::-1]})
    assert paper.plan(swapped, q).cells == paper.plan(Snapshot(**EDGE), q).cells


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"cells": [*EDGE["cells"], EDGE["cells"][0] | {"id": "c"}]}, "cells: 3 are listed"),
        ({"ues": EDGE["ues"][:1]}, "ues: the cells have 1 and 0"),
        ({"subbands": 13}, "subbands: is 13"),
        ({"bandwidth_mhz": 10}, "bandwidth_mhz: is 10"),
        ({"r_min_mbps": 30}, "r_min_mbps: is 30"),
    ],
)
def test_other_networks_are_refused(change, reason):
    with pytest.raises(InputError, match=f"{reason}, but .*use the default method"):
        paper.plan(Snapshot(**EDGE | change), load(paper.SIGNATURE))


def test_the_reference_two_cell_snapshots_are_served(shared):
    lines = (shared / "yardstick/interference.jsonl").read_text().splitlines()
    snapshots = [Snapshot.model_validate_json(line) for line in lines if "paper-case" in line]
    assert len(snapshots) == 60
    assert sum(not paper.plan(each, load(paper.SIGNATURE)).short_ues for each in snapshots) >= 58
