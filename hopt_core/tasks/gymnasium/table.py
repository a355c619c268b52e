"""The transition table of an environment that lists one, as Gymnasium's toy-text environments do."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from hopt_core.foundation.checks import finite_array
from hopt_core.foundation.reading import module_of
from hopt_core.foundation.records import Flags, Floats, Integers
from hopt_core.tasks.finite import FiniteMDP
from hopt_core.tasks.gymnasium.spaces import Numbered
from hopt_core.tasks.gymnasium.wrappers import is_switched_on, wrappers_of

HARMLESS_WRAPPERS = {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics"}


class Listing(NamedTuple):
    """The entries of P, as columns, and the start distribution [s]."""

    state: Integers
    action: Integers
    chance: Floats
    entered: Integers
    reward: Floats
    ends: Flags
    start: Floats

    def live(self) -> Flags:
        """The states in which an episode may have to act."""
        going_on = ~self.ends
        places = (self.state[going_on], self.entered[going_on])
        links = sparse.csr_matrix((self.chance[going_on], places), shape=self.start.shape * 2)
        reached = np.isfinite(dijkstra(links, indices=np.flatnonzero(self.start), min_only=True))
        is_idle = self.ends & (self.entered == self.state) & (self.reward == 0)
        has_more = np.isin(np.arange(len(reached)), self.state[~is_idle])
        entered_live = np.isin(np.arange(len(reached)), self.entered[going_on & reached[self.state]])
        return reached & (has_more | entered_live)  # a start that only steps to itself and ends is an end


def read_listing(env: Any, states: Numbered, actions: Numbered) -> Listing:
    """The outermost `P[s][a]`, a list of (probability, s′, r, terminated), and `initial_state_distrib`."""
    for name in ("P", "initial_state_distrib"):
        if not env.has_wrapper_attr(name):
            raise ValueError(f"it has no attribute {name}")
    start = finite_array(
        "initial_state_distrib", env.get_wrapper_attr("initial_state_distrib"), s=states.count
    )
    table = env.get_wrapper_attr("P")
    entries: list[tuple[Any, ...]] = []
    for state, action in np.ndindex(states.count, actions.count):
        observation = states.element(state)
        move = actions.element(action)
        try:
            for chance, seen, reward, ends in table[observation][move]:
                if chance:
                    entered = states.point(seen)
                    entries.append((state, action, float(chance), entered, float(reward), bool(ends)))
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(
                f"P[{observation}][{move}] is not a list of (probability, s′, r, terminated): {error}"
            ) from None
    if not entries:
        raise ValueError("P is empty")
    columns = [np.array(column) for column in zip(*entries)]
    return Listing._make([*columns, start])


def as_mdp(listing: Listing, actions: int, discount: float, horizon: int) -> FiniteMDP:
    """A transition that P lists with several rewards pays their mean."""
    states = len(listing.start)
    flat = (listing.state * actions + listing.action) * states + listing.entered
    distinct, first, transition = np.unique(flat, return_index=True, return_inverse=True)
    chances = np.bincount(transition, listing.chance)
    rewards = listing.reward[first]  # means are taken about it, so that a sure reward stays exact
    rewards += np.bincount(transition, listing.chance * (listing.reward - rewards[transition])) / chances
    places = np.divmod(distinct, states)
    shape = (states * actions, states)
    return FiniteMDP(
        sparse.csr_array((chances, places), shape=shape),
        sparse.csr_array((rewards, places), shape=shape),
        discount,
        listing.start,
        _terminal_states(listing),
        horizon,
    )


def steps_by_its_table(env: Any) -> bool:
    """Whether `step` and `reset` are Gymnasium's own, which draw from the table, with nothing in between."""
    inner = env.unwrapped
    if is_switched_on(inner, "fickle_passenger"):
        raise ValueError("P does not include what fickle_passenger does")
    for wrapper in wrappers_of(env):
        if type(wrapper).__name__ not in HARMLESS_WRAPPERS or "P" in vars(wrapper):
            return False
    return all(
        module_of(method).startswith("gymnasium.envs.toy_text") for method in (inner.step, inner.reset)
    )


def suspects(env: Any) -> str:
    """For a message: the wrappers that may be why the table is wrong."""
    names = [type(wrapper).__name__ for wrapper in wrappers_of(env)]
    doubtful = [name for name in names if name not in HARMLESS_WRAPPERS]
    return f" (it is wrapped in {', '.join(doubtful)})" if doubtful else ""


def _terminal_states(listing: Listing) -> Flags:
    """P marks transitions as final, and we mark states. The two must agree wherever an episode can go."""
    live = listing.live()
    both = listing.entered[listing.ends & live[listing.state] & live[listing.entered]]
    if len(both):
        raise ValueError(f"state {both[0]} ends some episodes and not others; give the ending its own state")
    return np.isin(np.arange(len(live)), listing.entered[listing.ends]) & ~live
