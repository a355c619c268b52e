"""Random tasks and policies that several test files share."""

import numpy as np

from hopt_core import FiniteMDP, tabular_options


def random_mdp(rng, states, actions, discount=0.9, terminals=0, horizon=1000):
    """Dense transitions and normal rewards. The last `terminals` states end an episode, and none starts there."""
    transitions = rng.dirichlet(np.ones(states), size=(states, actions))
    rewards = rng.standard_normal((states, actions))
    terminal = np.arange(states) >= states - terminals
    start = rng.dirichlet(np.ones(states)) * ~terminal
    return FiniteMDP(transitions, rewards, discount, start / start.sum(), terminal, horizon)


def random_logits(rng, options, states, actions):
    """Standard normal action, stop and choice logits, in the shapes that `tabular_options` takes."""
    shapes = [(options, states, actions), (options, states), (states, options)]
    return [rng.standard_normal(shape) for shape in shapes]


def random_initiation(rng, options, states):
    """Flags [option, state], about half of them set, with at least one option for each state."""
    allowed = rng.random((options, states)) < 0.5
    allowed[rng.integers(options, size=states), np.arange(states)] = True
    return allowed


def random_options(rng, options, states, actions, initiation=None, temperature=1.0):
    """Tabular options with standard normal logits."""
    return tabular_options(*random_logits(rng, options, states, actions), initiation, temperature)
