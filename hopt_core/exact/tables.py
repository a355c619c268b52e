"""Options as tables of probabilities, and the step that one of them takes on an MDP."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from hopt_core.foundation.compiled import kernel
from hopt_core.foundation.memory import require_memory
from hopt_core.foundation.records import Flags, Floats
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.parts import Part
from hopt_core.policies.trial import try_on_tables
from hopt_core.tasks.finite import FiniteMDP


class OptionTables(NamedTuple):
    """π [o, s, a], β [o, s], μ [i, s, o] for each arrive-option i, and the initiation sets [o, s]."""

    actions: Floats
    stops: Floats
    choices: Floats
    initiation: Flags


def option_tables(policy: AugmentedPolicy, states: int) -> OptionTables:
    """π, β, μ and the initiation sets of a policy with one level of options, as arrays over `states` states.

    They are `actions` [o, s, a], `stops` [o, s], `choices` [i, s, o] for each arrive-option i, and `initiation` [o, s].
    """
    if policy.depth > 1:
        raise ValueError("this needs a policy with one level of options; `analyze` takes any depth")
    require_memory("The tables of the options", 2.0 * policy.arrivals * policy.options * states)
    try_on_tables(policy, states)
    actions = []
    stops = []
    for option in range(policy.options):
        acting, _ = _predictions(policy, policy.action, option, option, states)
        stopping, _ = _predictions(policy, policy.termination, option, option, states)
        actions.append(acting)
        stops.append(stopping[:, 1])
    choosing = [_predictions(policy, policy.selection, 0, i, states) for i in range(policy.arrivals)]
    choices, allowed = zip(*choosing)
    return OptionTables(np.array(actions), np.array(stops), np.array(choices), allowed[0].T)


def _predictions(
    policy: AugmentedPolicy, part: Part, owner: int, arrived: int, states: int
) -> tuple[Floats, Flags]:
    """One owner's probabilities [s, outcome], and flags for the outcomes that are allowed."""
    table = np.zeros((states, part.outputs[owner]))
    allowed = np.zeros(table.shape, bool)
    kernel(_fill)(policy, part, owner, arrived, table, allowed)
    return table, allowed


def _fill(
    policy: AugmentedPolicy, part: Part, owner: int, arrived: int, table: Floats, allowed: Flags
) -> None:
    for state in range(len(table)):
        x = policy.observe(arrived, state, 0)
        prediction = policy.consider(part, owner, x).prediction
        for k in range(len(prediction)):
            table[state, k] = prediction[k]
            allowed[state, k] = part.may_start(owner, k, x)


class Step(NamedTuple):
    """The reward [s], the moves [s, s′] to non-terminal states, and the probability [s] of an end."""

    rewards: Floats
    moves: sparse.csr_array
    ending: Floats


def one_step_model(mdp: FiniteMDP, actions: Floats) -> Step:
    """One step under π [s, a]."""
    rows = np.repeat(np.arange(mdp.states), mdp.actions)
    acting = sparse.csr_array((actions.ravel(), (rows, np.arange(actions.size))))
    return Step(
        rewards=acting @ mdp.expected_rewards().ravel(),
        moves=acting @ mdp.continuing(),
        ending=acting @ mdp.ending().ravel(),
    )
