"""Option-critic's value functions and theorems, against the augmented policy and against their definitions."""

import numpy as np
import pytest
from cases import random_initiation, random_logits, random_mdp, random_options
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from hopt_core import FiniteMDP, analyze, analyze_options, option_tables, tabular_hierarchy, tabular_options


@st.composite
def problems(draw):
    """An MDP, perhaps with a terminal state, and options, perhaps with initiation sets. Any count may be 1."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    options, states, actions = draw(st.integers(1, 3)), draw(st.integers(1, 4)), draw(st.integers(1, 3))
    mdp = random_mdp(rng, states, actions, draw(st.floats(0, 0.95)), draw(st.integers(0, min(1, states - 1))))
    initiation = random_initiation(rng, options, states) if draw(st.booleans()) else None
    return mdp, random_options(rng, options, states, actions, initiation, draw(st.sampled_from([0.5, 1.0])))


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-11)


def test_values_by_hand():
    # One state. Option 0 earns 1 and stops half the time; option 1 earns 0 and always stops. With γ = ½,
    # V = (Q₀ + Q₁) / 2, Q₀ = 1 + (Q₀ + V) / 4 and Q₁ = V / 2.
    mdp = FiniteMDP(np.ones((1, 2, 1)), [[1, 0]], 0.5, [1])
    exact = analyze_options(mdp, tabular_options([[[1000, 0]], [[0, 1000]]], [[0], [1000]], [[0, 0]]))
    close(exact.option_values, [[12 / 7, 4 / 7]])
    close(exact.state_values, [8 / 7])
    close(exact.advantages, [[4 / 7, -4 / 7]])
    close(exact.arrival_values, [[10 / 7], [8 / 7]])
    close(exact.action_values, [[[12 / 7, 5 / 7], [11 / 7, 4 / 7]]])


def test_tables_hold_the_probabilities_of_the_logits():
    actions, stops, choices = random_logits(np.random.default_rng(0), 2, 4, 3)
    initiation = np.array([[1, 1, 0, 1], [1, 0, 1, 1]], bool)
    tables = option_tables(tabular_options(actions, stops, choices, initiation), 4)
    close(tables.actions, softmax(actions, axis=2))
    close(tables.stops, expit(stops))
    close(tables.choices, [softmax(np.where(initiation.T, choices, -np.inf), axis=1)] * 3)
    assert (tables.initiation == initiation).all()


@given(problems())
def test_the_values_satisfy_their_equations(problem):
    mdp, exact = problem[0], analyze_options(*problem)
    pi, beta, mu = exact.tables.actions, exact.tables.stops, exact.tables.choices[-1]
    moves = mdp.transitions.toarray().reshape(mdp.states, mdp.actions, -1) * ~mdp.terminal
    q, v, u = exact.option_values, exact.state_values, exact.arrival_values
    close(q, np.einsum("osa,soa->so", pi, exact.action_values))
    close(exact.action_values, mdp.rewards[:, None] + mdp.discount * np.einsum("sat,ot->soa", moves, u))
    close(u, (1 - beta) * q.T + beta * v)
    close(v, (mu * q).sum(axis=1))
    close(exact.advantages, q - v[:, None])


@given(problems())
def test_the_values_are_those_of_the_augmented_policy(problem):
    exact, augmented = analyze_options(*problem), analyze(*problem)
    close(exact.arrival_values, augmented.values[:-1])
    close(exact.state_values, augmented.values[-1])
    close(exact.action_values, augmented.action_values.transpose(1, 0, 2))
    close(exact.arrival_weights.T, augmented.occupancy[:-1])
    close(exact.acting_weights, np.einsum("is,isfja->sj", augmented.occupancy, augmented.augmented_policy))
    close(exact.expected_return, augmented.expected_return)


@given(problems())
def test_both_theorems_are_blocks_of_the_augmented_gradient(problem):
    exact, gradient, labels = analyze_options(*problem), analyze(*problem).gradient, problem[1].labels
    close(exact.intra_option_gradient, gradient[np.char.startswith(labels, "action")])
    close(exact.termination_gradient, gradient[np.char.startswith(labels, "termination")])


@given(problems())
def test_both_theorems_give_the_slope_of_the_return(problem):
    (mdp, policy), exact = problem, analyze_options(*problem)
    gradient = np.concatenate([exact.intra_option_gradient, exact.termination_gradient])
    direction = np.random.default_rng(0).standard_normal(len(gradient))
    shift = 1e-5 * np.pad(direction, (0, len(policy.parameters) - len(gradient)))
    up, down = (
        analyze_options(mdp, policy.replace(parameters=policy.parameters + s)) for s in (shift, -shift)
    )
    assert (up.expected_return - down.expected_return) / 2e-5 == pytest.approx(gradient @ direction, abs=1e-6)


def test_policies_outside_the_theory_are_refused():
    rng = np.random.default_rng(0)
    mdp = random_mdp(rng, 3, 2)
    tree = tabular_hierarchy(np.zeros((2, 3, 2)), np.zeros((3, 3)), [np.zeros((3, 2)), np.zeros((3, 1))])
    with pytest.raises(ValueError, match="one level of options"):
        analyze_options(mdp, tree)
    with pytest.raises(ValueError, match="first option"):
        analyze_options(mdp, random_options(rng, 2, 3, 2).replace(first_arrival=0))
    with pytest.raises(ValueError, match="table of 4 states, but the task has 3"):
        analyze_options(mdp, random_options(rng, 2, 4, 2))
