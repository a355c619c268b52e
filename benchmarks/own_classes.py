"""The pendulum and a sigmoid termination, written again as a user would."""

import math

from hopt_core import Task, Termination


class OwnPendulum(Task):
    discount, horizon = 0.98, 200
    low, high = (0.0, -12.0), (2 * math.pi, 12.0)
    action_low, action_high = (-7.0,), (7.0,)

    def reset(self, rng):
        return math.pi, 0.0

    def step(self, state, action, rng):
        angle, velocity = state
        reward = math.cos(angle) - 1 - 0.02 * velocity**2
        velocity += 0.05 * (-0.5 * velocity + 9.81 * math.sin(angle) + min(max(action[0], -7.0), 7.0))
        return ((angle + 0.05 * velocity) % (2 * math.pi), velocity), reward, False


class OwnSigmoid(Termination):
    """A table says which row a state uses, so that a step touches that row alone."""

    rows = 104

    def row(self, x):
        return x.state

    def stop_probability(self, weights, option, x):
        return 1 / (1 + math.exp(-weights[0]))

    def score(self, weights, owner, x, prediction, outcome, out):
        out[0] += outcome - prediction[1]
