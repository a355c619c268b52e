"""Ten problems of other kinds, written without running them and first run once the defaults were fixed."""

import numpy as np

from hopt_core import FiniteMDP, Task

EXACT, NORMAL, EXPONENTIAL, LOGNORMAL, PARETO, LOTTERY = range(6)


class Noisy(Task):
    """Tables whose rewards come with noise that leaves their means alone, so the tables still give the optimum."""

    compiled = True

    def __init__(self, tables, noise):
        self.tables = tables
        self.noise = noise
        self.states = tables.states
        self.actions = tables.actions
        self.discount = tables.discount
        self.horizon = tables.horizon

    def reset(self, rng):
        return self.tables.reset(rng)

    def step(self, state, action, rng):
        entered, mean, terminal = self.tables.step(state, action, rng)
        return entered, self.paid(mean, rng), terminal

    def paid(self, mean, rng):
        if self.noise == NORMAL:
            return mean + rng.standard_normal()
        if self.noise == EXPONENTIAL:
            return mean * rng.exponential()
        if self.noise == LOGNORMAL:
            return mean * np.exp(1.2 * rng.standard_normal() - 1.2**2 / 2)
        if self.noise == PARETO:  # with a tail index of 2.2
            return mean * (1.2 / 2.2) * (1 - rng.random()) ** (-1 / 2.2)
        if self.noise == LOTTERY:
            return 25 * mean if rng.random() < 0.04 else 0.0
        return mean

    def mdp(self):
        return self.tables


def from_rule(states, actions, outcomes, noise, discount=0.99, start=(0,), horizon=100):
    """`outcomes(s, a)` lists (probability, s′, reward). The state numbered `states` is the end."""
    transitions = np.zeros((states + 1, actions, states + 1))
    earned = np.zeros(transitions.shape)
    for state, action in np.ndindex(states, actions):
        for chance, entered, reward in outcomes(state, action):
            transitions[state, action, entered] += chance
            earned[state, action, entered] += chance * reward
    rewards = np.divide(earned, transitions, out=earned, where=transitions > 0)
    starts = np.isin(np.arange(states + 1), start) / len(start)
    terminal = np.arange(states + 1) == states
    return Noisy(FiniteMDP(transitions, rewards, discount, starts, terminal, horizon), noise)


def arms():
    """Eight arms with lognormal pay."""
    means = [0.6, 1.0, 0.3, 1.5, 0.8, 1.1, 0.5, 0.9]
    return from_rule(1, 8, lambda _, arm: [(1, 1, means[arm])], LOGNORMAL)


def mirage():
    """Stop for nothing, or go on to ten noisy losses, the best of which will look like a gain."""

    def outcomes(state, action):
        if state == 1:
            return [(1, 2, -0.5)]
        return [(1, 1 if action % 2 else 2, 0)]

    return from_rule(2, 10, outcomes, NORMAL)


def gusts():
    """Cross a 7 × 10 field against an unsteady wind, at a noisy cost for each step."""
    wind = [0, 0, 0, 1, 1, 1, 2, 2, 1, 0]

    def outcomes(cell, action):
        row, column = divmod(cell, 10)
        down, right = [(-1, 0), (1, 0), (0, -1), (0, 1)][action]
        for gust in (-1, 0, 1):
            lift = wind[column] + gust if wind[column] else 0
            entered = 10 * np.clip(row + down - lift, 0, 6) + np.clip(column + right, 0, 9)
            yield 1 / 3, 70 if entered == 37 else entered, -1

    return from_rule(70, 4, outcomes, EXPONENTIAL, start=[30], horizon=300)


def stakes():
    """Reach 16 coins by bets of up to 8 that win two times in five."""

    def outcomes(coins, action):
        bet = min(action + 1, coins, 16 - coins)
        return [(0.4, coins + bet, coins + bet == 16), (0.6, coins - bet or 16, 0)]

    return from_rule(16, 8, outcomes, EXACT, start=range(1, 16))


def house():
    """Sell at today's offer, or pay to wait for another."""
    chances = 0.75 ** np.arange(12) / np.sum(0.75 ** np.arange(12))

    def outcomes(offer, sells):
        return [(1, 12, offer)] if sells else [(chance, new, -0.3) for new, chance in enumerate(chances)]

    return from_rule(12, 2, outcomes, PARETO, start=range(4))


def admission():
    """Six servers, and customers who pay 1, 3 or 10 on average. A cheap one may block a dear one."""

    def outcomes(state, accepts):
        free, kind = divmod(state, 3)
        serves = accepts and free > 0
        free -= serves
        freeing = 0.06 * (6 - free)
        for chance, later in [(freeing, min(free + 1, 6)), (1 - freeing, free)]:
            yield from ((chance / 3, 3 * later + new, serves * (1, 3, 10)[kind]) for new in range(3))

    return from_rule(21, 2, outcomes, EXPONENTIAL, discount=0.97, start=[18, 19, 20])


def orchard():
    """A tree's worth grows with its age, and so does the risk of losing it."""

    def outcomes(age, fells):
        risk = 0.02 * age
        return [(1, 0, 0.1 * age**2)] if fells else [(risk, 0, 0), (1 - risk, min(age + 1, 14), 0)]

    return from_rule(15, 2, outcomes, LOGNORMAL, discount=0.95)


def lock():
    """Eight right keys in a row pay 10. A wrong one pays a little, and ends the game."""
    code = [2, 0, 1, 1, 0, 2, 1, 0]

    def outcomes(place, key):
        return [(1, place + 1, 10 * (place == 7))] if key == code[place] else [(1, 8, 0.1)]

    return from_rule(8, 3, outcomes, EXACT)


def insurance():
    """A premium of 1 covers a loss of 150, which comes once in 50 years on the coast and once in 1,000 inland."""

    def outcomes(state, insures):
        inland = state % 2
        risk = 0.001 if inland else 0.02
        for later in range(2):
            yield risk / 2, 2 + later, -1 if insures else -150
            yield (1 - risk) / 2, later, -insures

    return from_rule(4, 2, outcomes, EXACT, discount=0.9, start=[0, 1], horizon=20)


def adverts():
    """Five kinds of visitor and four adverts. One advert in 25 pays."""
    means = np.random.default_rng(0).permuted(np.tile([0.2, 0.3, 0.5, 1.0], (5, 1)), axis=1)

    def outcomes(visitor, advert):
        return [(0.2, new, means[visitor, advert]) for new in range(5)]

    return from_rule(5, 4, outcomes, LOTTERY, discount=0.8, start=range(5), horizon=10)


UNSEEN = {
    problem.__name__: problem
    for problem in (arms, mirage, gusts, stakes, house, admission, orchard, lock, insurance, adverts)
}
