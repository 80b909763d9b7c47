import numpy as np

from xapp.interference.generate import generate
from xapp.interference.planner import SIGNATURE
from xapp.learning.agents.masks import AGENT
from xapp.models import load


def test_the_shipped_network_predicts_the_rewards_of_fresh_play():
    q = load(SIGNATURE)
    play = AGENT.environment(np.random.default_rng(99), [])
    episodes = [play(q, 0.5) for _ in range(5)]
    features = np.concatenate([episode.features for episode in episodes])
    rewards = np.concatenate([episode.reward for episode in episodes])
    assert np.corrcoef(q(features), rewards)[0, 1] > 0.25


def test_play_on_recorded_snapshots_goes_on_only_after_accepted_moves():
    recorded = [generate("regular", 7, 28, 8, seed=0)]
    steps = AGENT.environment(np.random.default_rng(0), recorded)(load(SIGNATURE), 0.2)
    assert steps.next_features.shape[1:] == (AGENT.settings.candidates, SIGNATURE.features)
    assert np.isfinite(steps.next_features).all()
    assert steps.reward[steps.ended].max() < 0 < steps.reward[~steps.ended].mean()
