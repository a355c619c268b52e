"""The matrix-free update finds the solution of the damped system."""

import numpy as np
import pytest

from hopt_core import NaturalActorCritic, Pendulum, Scaled, blank_options
from hopt_core.learners.matrix_free_actor import MatrixFreeActor


@pytest.mark.parametrize("damping", [0.0, 0.05, 1.0])
def test_w_settles_where_the_damped_system_is_solved(damping):
    task = Pendulum()
    policy = blank_options(task, 1, Scaled([-1, -1], [1, 1]), noise=1.0)
    actor = MatrixFreeActor(policy, NaturalActorCritic(step_size=0), 0.01, damping)
    scores, signals = np.array([[1.0, 0.0], [0.0, 1.0], [-1.0, -1.0]]), np.array([1.0, 2.0, -2.0])
    for k in [0, 1, 2] * 700:
        x = policy.observe(0, scores[k], 0)  # with mean 0 and action 1, the score is the state
        actor.forget()
        actor.add(policy.action, policy.consider(policy.action, 0, x), x, np.ones(1))
        actor.reinforce(0, signals[k])
    solution = np.linalg.solve(scores.T @ scores / 3 + damping * np.eye(2), scores.T @ signals / 3)
    assert actor.w[:2] == pytest.approx(solution, abs=0.01)
    assert not actor.w[2:].any()
