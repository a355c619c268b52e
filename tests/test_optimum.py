"""The optimum and a policy's values: in any unit, in any numbering and at any discount."""

import itertools

import numpy as np
import pytest
from cases import random_logits, random_mdp, random_options
from hypothesis import given, settings
from hypothesis import strategies as st
from interpreter import interpreted_exact  # noqa: F401
from scipy import sparse
from scipy.special import softmax

from hopt_core import (
    FiniteMDP,
    GridWorld,
    analyze,
    analyze_options,
    fewest_steps,
    interrupt,
    option_tables,
    options_from_probabilities,
    plan_with_options,
    primitive_options,
    tabular_options,
    value_iteration,
)
from hopt_core.exact import enumeration
from hopt_core.exact.chains import Chain

seeds = st.integers(0, 10**6)
discounts = st.sampled_from([0.0, 0.5, 0.99, 0.999999, 1.0])
RIGHT = 3


def sparse_case(seed, discount):
    """Few successors and many rewards of 0, so that ties, loops and dead ends are common. State 4 is the end."""
    rng = np.random.default_rng(seed)
    transitions = np.eye(5)[rng.integers(5, size=(2, 5, 2))]
    chance = rng.choice([0, 0.25], size=(5, 2, 1))
    transitions = chance * transitions[0] + (1 - chance) * transitions[1]
    rewards = rng.choice([0, 0, -1, -2], size=(5, 2)) + rng.choice([0, 3]) * transitions[:, :, 4] * (
        chance[..., 0] == 0
    )
    rewards[4] = 0
    return FiniteMDP(transitions, rewards, discount, np.eye(5)[4], terminal=[4])


def summed(mdp, actions):
    """The first 2⁴⁰ terms of Σ γᵗ Pᵗ r, by doubling."""
    rows = np.arange(mdp.states) * mdp.actions + actions
    moves, values = mdp.discount * mdp.continuing().toarray()[rows], mdp.rewards.ravel()[rows]
    for _ in range(40):
        values, moves = values + moves @ values, moves @ moves
    return np.where(values < -1e9, -np.inf, values)


@settings(max_examples=150)
@given(seeds, discounts)
def test_the_optimum_is_the_best_of_all_deterministic_policies(seed, discount):
    mdp = sparse_case(seed, discount)
    best = np.max([summed(mdp, np.array(rule)) for rule in itertools.product(range(2), repeat=5)], axis=0)
    optimum, plan = value_iteration(mdp), plan_with_options(mdp, primitive_options(5, 2))
    played = analyze(mdp, plan.policy).values[-1], analyze_options(mdp, plan.policy).state_values
    for values in (optimum.values, summed(mdp, optimum.actions), plan.values, *played):
        np.testing.assert_allclose(values, best, rtol=1e-8, atol=1e-12)


@given(seeds, discounts, st.sampled_from([1e-200, 1e-12, 1e12, 1e200]))
def test_no_answer_depends_on_the_rewards_unit(seed, discount, unit):
    rng = np.random.default_rng(seed)
    mdp, policy = random_mdp(rng, 5, 3, discount, terminals=1), random_options(rng, 2, 5, 3)
    scaled = FiniteMDP(mdp.transitions, unit * mdp.rewards, discount, mdp.start, mdp.terminal)
    assert (value_iteration(scaled).actions == value_iteration(mdp).actions).all()
    np.testing.assert_allclose(value_iteration(scaled).values / unit, value_iteration(mdp).values)
    ours, theirs = analyze(scaled, policy), analyze(mdp, policy)
    np.testing.assert_allclose(ours.natural_gradient / unit, theirs.natural_gradient, atol=1e-10)
    for improved in (interrupt, lambda *case: plan_with_options(*case).policy):
        np.testing.assert_array_equal(improved(scaled, policy).parameters, improved(mdp, policy).parameters)


@given(seeds, discounts)
def test_no_answer_depends_on_the_numbering_of_states(seed, discount):
    rng = np.random.default_rng(seed)
    mdp, old = random_mdp(rng, 5, 3, discount, terminals=1), rng.permutation(5)
    actions, stops, choices = random_logits(rng, 2, 5, 3)
    transitions = mdp.transitions.toarray().reshape(5, 3, 5)[old][:, :, old]
    moved = FiniteMDP(transitions, mdp.rewards[old], discount, mdp.start[old], mdp.terminal[old])
    before = mdp, tabular_options(actions, stops, choices)
    after = moved, tabular_options(actions[:, old], stops[:, old], choices[old])
    assert (value_iteration(moved).actions == value_iteration(mdp).actions[old]).all()
    assert fewest_steps(moved) == pytest.approx(fewest_steps(mdp))
    for by_state in (
        lambda task, policy: value_iteration(task).values,
        lambda task, policy: plan_with_options(task, policy).values,
        lambda task, policy: analyze_options(task, policy).option_values,
        lambda task, policy: analyze(task, policy).occupancy.T,
        lambda task, policy: analyze(task, policy).natural_gradient[-10:].reshape(5, 2),
    ):
        np.testing.assert_allclose(by_state(*after), by_state(*before)[old], atol=1e-10)


@pytest.mark.parametrize("discount", [0.001, 0.9, 1.0])
def test_a_long_corridor_is_walked_to_its_end(discount):
    corridor = GridWorld("S" + "." * 199 + "G", slip_probability=0, discount=discount)
    optimum, plan = value_iteration(corridor), plan_with_options(corridor, primitive_options(201, 4))
    assert (optimum.actions[:200] == RIGHT).all()
    assert (option_tables(plan.policy, 201).choices[-1, :200, RIGHT] == 1).all()
    assert optimum.expected_return == pytest.approx(discount**199, rel=1e-12, abs=0)


@pytest.mark.parametrize("discount", [0.9999, 1 - 1e-9])
def test_a_discount_near_1(discount):
    loop = FiniteMDP([[[1.0], [1.0]]], [[0.999, 1.0]], discount, [1.0])
    for best in (value_iteration(loop), plan_with_options(loop, primitive_options(1, 2))):
        assert best.expected_return == pytest.approx(1 / (1 - discount))


def test_where_time_is_free_the_best_actions_still_hurry():
    rooms = GridWorld("\n".join(["." * 30] * 29 + ["." * 29 + "G"]), discount=1)
    optimum = value_iteration(rooms)
    assert optimum.values[:-1] == pytest.approx(1)
    mdp = rooms.mdp()
    counting = FiniteMDP(mdp.transitions, np.ones((900, 4)), 1, mdp.start, mdp.terminal)
    assert mdp.start @ summed(counting, optimum.actions) == pytest.approx(fewest_steps(rooms))


def stay_or_leave(reward, terminal=(1,)):
    return FiniteMDP([[[1, 0], [0, 1]], [[0, 1], [0, 1]]], [[reward, -5], [0, 0]], 1, [1, 0], terminal)


STAYING = options_from_probabilities([[[1, 0], [1, 0]]], [[0, 0]])


@pytest.mark.parametrize("terminal", [[1], []])
def test_a_loop_that_pays_nothing_is_worth_nothing(terminal):
    assert value_iteration(stay_or_leave(0, terminal)).values.tolist() == [0, 0]
    assert value_iteration(stay_or_leave(-1, terminal)).values.tolist() == [-5, 0]
    for exact in (analyze, analyze_options, plan_with_options):
        assert exact(stay_or_leave(0, terminal), STAYING).expected_return == 0


@pytest.mark.parametrize(
    "work",
    [
        lambda: value_iteration(stay_or_leave(1e-9)),
        lambda: value_iteration(FiniteMDP([[[1.0]]], [[-1.0]], 1, [1.0])),
        lambda: value_iteration(FiniteMDP(np.eye(3)[[[1, 2], [1, 1], [2, 2]]], [0, 1, 0], 1, [1, 0, 0], [2])),
        lambda: plan_with_options(stay_or_leave(1), primitive_options(2, 2)),
        lambda: plan_with_options(stay_or_leave(1), STAYING),
        lambda: plan_with_options(stay_or_leave(-1), STAYING),
        lambda: analyze(stay_or_leave(-1), STAYING).expected_return,
        lambda: analyze(stay_or_leave(1), STAYING).gradient,
        lambda: analyze_options(stay_or_leave(-1), STAYING).expected_return,
    ],
)
def test_an_unbounded_return_is_an_error(work):
    with pytest.raises(ValueError, match="unbounded"):
        work()


def test_an_end_too_rare_for_floating_point_is_an_error():
    with pytest.raises(ValueError, match="too long"):
        value_iteration(FiniteMDP([[[1, 1e-20]], [[0, 1]]], [[-1], [0]], 1, [1, 0], [1]))


@pytest.mark.filterwarnings("error")
def test_gradients_at_discount_1_beside_a_state_that_is_never_met():
    rng = np.random.default_rng(0)
    inner, policy = random_mdp(rng, 3, 2, 1, terminals=1), random_options(rng, 2, 4, 2)
    transitions = np.zeros((4, 2, 4))
    transitions[:3, :, :3] = inner.transitions.toarray().reshape(3, 2, 3)
    transitions[3, :, 3] = 1
    mdp = FiniteMDP(transitions, [*inner.rewards, [-1, -1]], 1, [*inner.start, 0], [2])

    def value(shift):
        return analyze(mdp, policy.replace(parameters=policy.parameters + shift)).expected_return

    slopes = [(value(shift) - value(-shift)) / 2e-6 for shift in 1e-6 * np.eye(len(policy.parameters))]
    exact, options = analyze(mdp, policy), analyze_options(mdp, policy)
    assert (exact.values[:, 3] == -np.inf).all() and np.isfinite(exact.natural_gradient).all()
    np.testing.assert_allclose(exact.gradient, slopes, atol=1e-8)
    np.testing.assert_allclose(
        [*options.intra_option_gradient, *options.termination_gradient], slopes[:24], atol=1e-8
    )


@pytest.mark.parametrize("exact", [analyze, analyze_options])
def test_an_analysis_is_of_the_task_as_it_was(exact):
    rng = np.random.default_rng(0)
    mdp, policy = random_mdp(rng, 3, 2), random_options(rng, 2, 3, 2)
    expected, unread = exact(mdp, policy).expected_return, exact(mdp, policy)
    mdp.discount = 0.1
    for array in (mdp.rewards, mdp.transitions.data, policy.parameters):
        array[:] = 0
    assert unread.expected_return == expected


@given(seeds, st.lists(st.sampled_from([0, 1, 30, 37, 100, 600]), min_size=3, max_size=3))
def test_a_rare_actions_natural_gradient_is_its_advantage(seed, depths):
    rng = np.random.default_rng(seed)
    mdp = random_mdp(rng, 2, 4)
    logits = -rng.permuted(np.tile([0.0, *depths], (2, 2, 1)), axis=2)
    policy = tabular_options(logits, np.zeros((2, 2)), np.zeros((2, 2)))
    values = analyze_options(mdp, policy).action_values.transpose(1, 0, 2)
    natural = analyze(mdp, policy).natural_gradient[:16].reshape(2, 2, 4)
    np.testing.assert_allclose(natural, values - values.mean(axis=2, keepdims=True), atol=1e-9)
    assert softmax(logits, axis=2).min() > 0


def test_sums_over_batches_of_states_equal_the_whole(monkeypatch):
    rng = np.random.default_rng(0)
    case = random_mdp(rng, 5, 2), random_options(rng, 2, 5, 2)
    whole = analyze(*case).natural_gradient
    monkeypatch.setattr(enumeration, "BATCH", 250)  # two states
    np.testing.assert_allclose(analyze(*case).natural_gradient, whole, atol=1e-12)


@pytest.mark.parametrize(("discount", "stays_iterative"), [(0.5, True), (0.999999, False)])
def test_the_iterative_solver_is_right_in_every_entry_or_gives_way(discount, stays_iterative):
    size = 60 if stays_iterative else 25_000
    chain = Chain(discount * sparse.eye_array(size, k=1), discount, np.zeros(size, bool))
    chain.iterative = True
    np.testing.assert_allclose(chain.total(np.eye(size)[-1]), discount ** np.arange(size)[::-1], rtol=1e-11)
    assert chain.iterative == stays_iterative


def test_a_well_mixed_chain_is_solved_without_factors():
    rng = np.random.default_rng(0)
    places = np.repeat(np.arange(2000), 4), rng.integers(2000, size=8000)
    moves, rewards = sparse.csr_array((np.full(8000, 0.99 / 4), places), (2000, 2000)), rng.normal(size=2000)
    chain = Chain(moves, 0.99, np.zeros(2000, bool))
    values, visits = chain.total(rewards), chain.visits(np.eye(2000)[0])
    assert chain.iterative
    np.testing.assert_allclose(values, rewards + moves @ values, atol=1e-12)
    assert (visits.sum(), visits @ rewards) == pytest.approx((100, values[0]), rel=1e-10)


def test_fewest_steps_asks_which_end_where_ends_pay_differently():
    transitions = np.eye(4)[[[2, 1], [3, 3], [2, 2], [3, 3]]]  # a hole in one step, or the goal in two
    mdp = FiniteMDP(transitions, [0, 0, 0, 1], 0.9, [1, 0, 0, 0], [2, 3])
    with pytest.raises(ValueError, match=r"to=\[3\]"):
        fewest_steps(mdp)
    assert [fewest_steps(mdp, to=to) for to in ([3], 2, mdp.terminal)] == [2, 1, 1]
    with pytest.raises(ValueError, match="state 1 is not terminal"):
        fewest_steps(mdp, to=[1])
    with pytest.raises(ValueError, match="no policy is sure to reach"):
        fewest_steps(FiniteMDP(transitions, [0, 0, 0, 1], 0.9, [0, 1, 0, 0], [2, 3]), to=[2])
