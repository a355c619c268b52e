"""Tasks and a sigmoid termination, written as a user would."""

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


class CompiledPendulum(OwnPendulum):
    compiled = True


class Queue(Task):
    states, actions, horizon = 6, 2, 100

    def reset(self, rng):
        return 0

    def step(self, waiting, extra_server, rng):
        arrived = int(rng.random() < 0.5)
        served = int(rng.random() < 0.3 + 0.5 * extra_server)
        return min(max(waiting + arrived - served, 0), 5), -1.0 * waiting - extra_server, False


class CompiledQueue(Queue):
    compiled = True


class Stock(Task):
    """Orders take three days to arrive."""

    low, high, action_low, action_high, horizon = (0, 0), (10, 6), (0,), (2,), 50

    def reset(self, rng):
        self.on_the_way = [0.0, 0.0, 0.0]
        return 5.0, 0.0

    def step(self, state, order, rng):
        self.on_the_way.append(float(order[0]))
        stock = min(state[0] + self.on_the_way.pop(0), 10)
        sold = min(stock, rng.exponential())
        return (stock - sold, sum(self.on_the_way)), 2 * sold - order[0] - 0.1 * stock, False


class OwnSigmoid(Termination):
    """A table says which row a state uses, so that a step touches that row alone."""

    rows = 104

    def row(self, x):
        return x.state

    def stop_probability(self, weights, option, x):
        return 1 / (1 + math.exp(-weights[0]))

    def score(self, weights, owner, x, prediction, outcome, out):
        out[0] += outcome - prediction[1]
