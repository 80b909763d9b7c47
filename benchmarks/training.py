"""The trainer beside Stable-Baselines3's DQN, on the paper's environment with its settings.

Stable-Baselines3 needs PyTorch, so install it apart (`pip install --target DIR stable-baselines3`)
and give that directory.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", PJRT_NPROC="1", OMP_NUM_THREADS="1")

import sys
import time
from dataclasses import replace

import click
import numpy as np

from xapp.interference import paper
from xapp.learning.agents.paper import AGENT
from xapp.learning.dqn import train

STEPS = 10_000
SETTINGS = replace(AGENT.settings, steps=STEPS, exploring_share=0.1)


def ours() -> None:
    train(replace(AGENT, settings=SETTINGS, evaluate=lambda q: {"cost": 0.0}))


def theirs() -> None:
    import gymnasium
    from stable_baselines3 import DQN

    class Environment(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(0, 10, (paper.SIGNATURE.features,))
        action_space = gymnasium.spaces.Discrete(paper.SIGNATURE.outputs)
        play = staticmethod(AGENT.environment(np.random.default_rng(0), []))
        choices = np.eye(paper.SIGNATURE.outputs)

        def reset(self, seed=None, options=None):
            return np.ones(paper.SIGNATURE.features, np.float32), {}

        def step(self, action):
            step = self.play(lambda _: self.choices[action], 0.0)
            return step.next_features[0, 0], float(step.reward[0]), False, False, {}

    DQN(
        "MlpPolicy",
        Environment(),
        learning_rate=SETTINGS.learning_rate,
        buffer_size=SETTINGS.replay_size,
        learning_starts=SETTINGS.warm_up_steps,
        batch_size=SETTINGS.batch_size,
        gamma=SETTINGS.discount,
        train_freq=1,
        target_update_interval=SETTINGS.target_period_updates,
        exploration_fraction=SETTINGS.exploring_share,
        exploration_final_eps=SETTINGS.last_epsilon,
        policy_kwargs={"net_arch": list(SETTINGS.hidden)},
        seed=0,
    ).learn(STEPS)


@click.command(help=__doc__)
@click.option("--stable-baselines3", "peer", type=click.Path(exists=True, file_okay=False))
def main(peer: str | None) -> None:
    trainers = {"This trainer, with its compilation": ours}
    if peer:
        sys.path.append(peer)
        import stable_baselines3
        import torch._dynamo  # noqa: F401  (Adam would load it inside the timing.)

        trainers[f"Stable-Baselines3 {stable_baselines3.__version__}"] = theirs
    print(f"| {STEPS:,} steps, an update after each | CPU s | Steps per second |\n|---|---|---|")
    for name, run in trainers.items():
        began_s = time.process_time()
        run()
        spent_s = time.process_time() - began_s
        print(f"| {name} | {spent_s:.1f} | {STEPS / spent_s:,.0f} |")
    if not peer:
        print("\nSkipped Stable-Baselines3: give --stable-baselines3 DIR.")


if __name__ == "__main__":
    main()
