"""Planning with options that do not change, and interrupting them (SPS; LS §1 and §2.2)."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from hopt_core.exact.optimum import MOST_SWEEPS, Optimum
from hopt_core.exact.option_values import OptionTables, analyze_options, one_step_model, option_tables
from hopt_core.foundation.checks import require_memory
from hopt_core.foundation.records import Floats
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.functions import Table
from hopt_core.policies.standard_parts import Sigmoid
from hopt_core.policies.tabular import options_from_probabilities, stop_logits_of
from hopt_core.tasks.adapter import as_task
from hopt_core.tasks.finite import FiniteMDP

TIE = 1e-12  # an advantage this small, relative to the largest value, is rounding error


class OptionModels(NamedTuple):
    """R [o, s] = E[r₁ + … + γᵏ⁻¹ r_k] and P [o, s, s′] = E[γᵏ 1{s_k = s′}], where o stops after k steps.

    The discount is inside P, and an option that ends the episode adds nothing to it.
    """

    rewards: Floats
    transitions: Floats


class Plan(NamedTuple):
    """V [s] and Q [s, o] of the best policy over the options, its return, and that policy.

    Outside an option's initiation set, Q is the value of continuing. `sweeps[k]` is V after k sweeps.
    """

    values: Floats
    option_values: Floats
    expected_return: float
    policy: AugmentedPolicy
    sweeps: Floats
    models: OptionModels


def option_models(mdp: FiniteMDP, tables: OptionTables) -> OptionModels:
    """R = r_π + γ P_π (1 − β) R and P = γ P_π β + γ P_π (1 − β) P: one linear system for each option."""
    require_memory("The models of the options", (len(tables.stops) + 3.0) * mdp.states**2)
    models = OptionModels(np.zeros(tables.stops.shape), np.zeros((*tables.stops.shape, mdp.states)))
    for option, (actions, stops) in enumerate(zip(tables.actions, tables.stops)):
        rewards, moves = one_step_model(mdp, actions)
        system = splu((sparse.eye_array(mdp.states) - mdp.discount * moves * (1 - stops)).tocsc())
        models.rewards[option] = system.solve(rewards)
        models.transitions[option] = system.solve(mdp.discount * moves.toarray() * stops)
    return models


def plan_with_options(task: Any, policy: AugmentedPolicy) -> Plan:
    """V(s) ← max over the o that may start in s of [R(o, s) + Σ_s′ P(o, s, s′) V(s′)], from V = 0.

    This is value iteration in the semi-Markov decision process. The policy's own μ plays no part.
    """
    mdp = as_task(task).mdp()
    policy.check_fits(mdp)
    tables = option_tables(policy.copy(), mdp.states)
    models, sweeps = option_models(mdp, tables), [np.zeros(mdp.states)]
    for _ in range(MOST_SWEEPS):
        require_memory("Keeping the sweeps", 2 * len(sweeps) * mdp.states)
        option_values = (models.rewards + models.transitions @ sweeps[-1]).T
        available = np.where(tables.initiation.T, option_values, -np.inf)
        sweeps.append(values := available.max(axis=1))
        if abs(values - sweeps[-2]).max() <= 1e-14 * abs(values).max():
            best = Optimum(values, available, float(mdp.start @ values))
            choices = np.eye(policy.options)[best.actions]
            greedy = options_from_probabilities(tables.actions, tables.stops, choices, tables.initiation)
            return Plan(values, option_values, best.expected_return, greedy, np.array(sweeps), models)
    raise ValueError(f"planning did not settle in {MOST_SWEEPS:,} sweeps; the discount is too near 1")


def interrupt(task: Any, policy: AugmentedPolicy) -> AugmentedPolicy:
    """β_o(s) ← 1 wherever Q_Ω(s, o) < V_Ω(s): stop when choosing anew is worth more. No value falls."""
    exact = analyze_options(task, policy)
    rounding = TIE * abs(exact.option_values).max()
    logits = stop_logits_of(np.where(exact.advantages.T + rounding < 0, 1.0, exact.tables.stops))
    return policy.replace(termination=Sigmoid(Table(exact.mdp.states), logits))
