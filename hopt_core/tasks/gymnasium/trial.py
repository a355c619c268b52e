"""Hold an environment's steps to its table. A subclass or a wrapper may change one and keep the other."""

import math
from collections import Counter, defaultdict

import numpy as np
import scipy  # its submodules load on first use

from hopt_core.foundation.randomness import seeded
from hopt_core.tasks.gymnasium.table import Listing
from hopt_core.tasks.task import Task

TRIES = 20  # of each action in each state, as far as the steps allow
FEWEST_STEPS = 20_000
MOST_STEPS = 10**6
FALSE_ALARM = 1e-6

Pair = tuple[int, int]


class Trial:
    """A walk that the table steers toward the actions that have not been tried enough.

    `distance[s][a]` is an estimate of the steps to such an action, which the walk raises as it goes.
    """

    def __init__(self, task: Task, listing: Listing) -> None:
        self.task = task
        self.listing = listing
        self.entries: dict[Pair, list[int]] = defaultdict(list)
        for entry, pair in enumerate(zip(listing.state.tolist(), listing.action.tolist())):
            self.entries[pair].append(entry)
        self.outcomes = list(zip(listing.entered.tolist(), listing.ends.tolist(), listing.reward.tolist()))
        self.chances = listing.chance.tolist()
        self.rounding = 1e-6 * abs(listing.reward[listing.reward != 0]).min(initial=1.0)
        self.distance = [[0.0] * task.actions for _ in range(task.states)]
        self.tries: Counter[Pair] = Counter()
        self.settled = 0  # how many pairs have been tried enough
        self.seen: Counter[tuple[int, int, int]] = Counter()  # by s, a and s′
        self.starts: Counter[int] = Counter()

    def run(self) -> None:
        """Raise a ValueError that says how the environment and its table differ, if they do."""
        live = np.flatnonzero(self.listing.live()).tolist()
        pairs = [(state, action) for state in live for action in range(self.task.actions)]
        budget = min(FEWEST_STEPS + 5 * TRIES * len(pairs), MOST_STEPS)
        rng = np.random.default_rng(0)
        steps = 0
        with seeded(self.task, rng):
            while steps < budget and (steps < FEWEST_STEPS or self.settled < len(pairs)):
                steps += self._episode(rng)
        self._compare_frequencies()
        untried = [pair for pair in pairs if not self.tries[pair]]
        if untried:
            state, action = untried[0]
            raise ValueError(
                f"a trial never came to action {action} in state {state}, so P is unconfirmed. "
                "If you trust it, analyse GymnasiumTask(env).mdp(check=False)"
            )

    def _episode(self, rng: np.random.Generator) -> int:
        """Walk one episode, and count its steps."""
        state = int(self.task.reset(rng))
        if not (0 <= state < self.task.states and self.listing.start[state]):
            raise ValueError(f"it started in state {state}, which initial_state_distrib rules out")
        self.starts[state] += 1
        first = state
        steps = 0
        while True:
            distances = self.distance[state]
            action = distances.index(min(distances))
            entered, reward, terminal = self.task.step(state, action, rng)
            self._record((state, action), int(entered), bool(terminal), reward)
            self._steer((state, action), first)
            state = int(entered)
            steps += 1
            if terminal or self.task.truncated(steps):
                return steps

    def _record(self, pair: Pair, entered: int, terminal: bool, reward: float) -> None:
        state, action = pair
        listed = (self.outcomes[entry] for entry in self.entries[pair])
        paid = (r for s, ends, r in listed if (s, ends) == (entered, terminal))
        if not any(math.isclose(reward, r, rel_tol=1e-6, abs_tol=self.rounding) for r in paid):
            raise ValueError(
                f"action {action} in state {state} had an outcome that P does not list: "
                f"state {entered}, reward {reward:g}, terminated {terminal}"
            )
        self.tries[pair] += 1
        self.settled += self.tries[pair] == TRIES
        self.seen[*pair, entered] += 1

    def _steer(self, pair: Pair, first: int) -> None:
        distance = self.tries[pair] / TRIES  # below 1, so the least tried of those at hand goes first
        if distance >= 1:
            distance = 1.0
            for entry in self.entries[pair]:
                entered, ends, _ = self.outcomes[entry]
                distance += self.chances[entry] * min(self.distance[first if ends else entered])
        state, action = pair
        self.distance[state][action] = distance

    def _compare_frequencies(self) -> None:
        """Test each probability, and then all of one size together, which finds a small change to many."""
        chances: dict[tuple[int, int, int], float] = defaultdict(float)
        for pair, entries in self.entries.items():
            for entry in entries:
                chances[*pair, self.outcomes[entry][0]] += self.chances[entry]
        tallies = {}
        for (state, action, entered), p in chances.items():
            event = f"action {action} in state {state} led to state {entered}"
            tallies[event] = (self.seen[state, action, entered], self.tries[state, action], p)
        pooled: dict[float, np.ndarray] = defaultdict(lambda: np.zeros(2, int))
        for seen, tries, p in tallies.values():
            pooled[round(p, 9)] += seen, tries
        for p, (seen, tries) in pooled.items():
            tallies[f"the outcomes of probability {p:.9g} came"] = (seen, tries, p)
        for state in np.flatnonzero(self.listing.start).tolist():
            tallies[f"it started in state {state}"] = (
                self.starts[state],
                self.starts.total(),
                self.listing.start[state],
            )
        _refuse_unlikely(tallies)


def _refuse_unlikely(tallies: dict[str, tuple[int, int, float]]) -> None:
    """Two-sided binomial tests of (successes, tries, probability), with Bonferroni's correction."""
    seen, tries, chance = map(np.array, zip(*tallies.values()))
    chance = chance.clip(0, 1)
    tails = np.minimum(scipy.special.bdtr(seen, tries, chance), scipy.special.bdtrc(seen - 1, tries, chance))
    k = tails.argmin()
    if 2 * tails[k] * len(tails) < FALSE_ALARM:
        raise ValueError(
            f"{list(tallies)[k]} in {seen[k]:,} of {tries[k]:,} tries, but the table gives {chance[k]:.3g}"
        )
