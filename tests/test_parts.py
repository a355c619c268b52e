"""Features, functions and standard parts against plain formulas and finite differences, all interpreted."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, log_expit, log_softmax

from hopt_core import (
    AugmentedPolicy,
    EpsilonGreedy,
    Fourier,
    Gaussian,
    Linear,
    Network,
    Scaled,
    Sigmoid,
    Softmax,
    Table,
    check_scores,
    pendulum_options,
    tabular_options,
)
from hopt_core.policies.features import AugmentedState
from hopt_core.policies.standard_parts import InitiationTable

SEEDS = st.integers(0, 2**32)
FUNCTIONS = {"table": Table(1), "linear": Linear(2), "network": Network(2, hidden=3)}
X = AugmentedState(0, 0, np.array([0.7, -1.3]))
NOISE = np.array([0.5, 2.0, 1.0])


def outputs(kind, weights):
    """f_k(X), from weights [k, weight]."""
    if kind == "network":
        columns = weights[:, 1:].reshape(len(weights), 4, 3)
        z = columns[:, 1] + X.features @ columns[:, 2:]
        return weights[:, 0] + (columns[:, 0] * z / np.sqrt(1 + z**2)).sum(axis=1)
    return weights @ X.features if kind == "linear" else weights[:, 0]


def predicted(part, weights):
    prediction = np.zeros(part.outputs[0])
    part.predict(np.ravel(weights), 0, X, prediction)
    return prediction


def scored(part, weights, outcome):
    score = np.zeros(np.size(weights))
    part.score(np.ravel(weights), 0, X, predicted(part, weights), outcome, score)
    return score


def assert_follows(part, weights, outcome, log_probability):
    """The part has this log-probability as a function of its weights, and its slope as the score."""
    shifts = 1e-6 * np.eye(weights.size).reshape(-1, *weights.shape)
    slopes = [(log_probability(weights + h) - log_probability(weights - h)) / 2e-6 for h in shifts]
    assert part.log_probability(predicted(part, weights), outcome) == pytest.approx(log_probability(weights))
    np.testing.assert_allclose(scored(part, weights, outcome), slopes, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("kind", FUNCTIONS)
@given(SEEDS, st.integers(0, 2), st.sampled_from([1.0, 0.2, 4.0]))
def test_softmax_score_is_the_slope_of_its_log_probability(kind, seed, outcome, temperature):
    weights = np.random.default_rng(seed).standard_normal((3, FUNCTIONS[kind].size))
    part = Softmax(FUNCTIONS[kind], [weights], temperature)
    assert_follows(part, weights, outcome, lambda w: log_softmax(outputs(kind, w) / temperature)[outcome])


@pytest.mark.parametrize("kind", FUNCTIONS)
@given(SEEDS, st.integers(0, 1))
def test_sigmoid_score_is_the_slope_of_its_log_probability(kind, seed, stop):
    weights = np.random.default_rng(seed).standard_normal((1, FUNCTIONS[kind].size))
    part = Sigmoid(FUNCTIONS[kind], [weights])
    assert_follows(part, weights, stop, lambda w: log_expit((2 * stop - 1) * outputs(kind, w)[0]))


@pytest.mark.parametrize("kind", FUNCTIONS)
@settings(max_examples=8)
@given(SEEDS, st.sampled_from([3, 1]))
def test_gaussian_score_is_the_slope_of_its_log_density(kind, seed, size):
    rng, noise = np.random.default_rng(seed), NOISE[:size]
    weights, action = rng.standard_normal((size, FUNCTIONS[kind].size)), rng.standard_normal(size)
    part = Gaussian(FUNCTIONS[kind], [weights], noise)
    assert_follows(part, weights, action, lambda w: stats.norm.logpdf(action, outputs(kind, w), noise).sum())


def test_gaussian_actions_are_independent_with_the_given_means_and_noises():
    part, rng, mean = Gaussian(Table(1), [np.zeros(3)], NOISE), np.random.default_rng(0), np.array([1, -2, 0])
    z = np.array([(part.sample(mean, rng) - mean) / NOISE for _ in range(5000)])
    np.testing.assert_allclose(z.mean(axis=0), 0, atol=0.06)  # four standard errors
    np.testing.assert_allclose(np.cov(z.T), np.eye(3), atol=0.08)


def test_softmax_leaves_out_what_may_not_start():
    weights, sets = np.array([0.0, 9.0, np.log(3)]), InitiationTable(np.array([[[True, False, True]]]))
    part = Softmax(Table(1), [weights], initiation=sets)
    np.testing.assert_allclose(predicted(part, weights), [0.25, 0, 0.75])
    np.testing.assert_allclose(scored(part, weights, 0), [0.75, 0, -0.75])


@pytest.mark.parametrize(
    ("values", "epsilon", "allowed", "expected"),
    [
        ([1, 3, 2], 0.3, [1, 1, 1], [0.1, 0.8, 0.1]),
        ([3, 3, 2], 0.3, [1, 1, 1], [0.45, 0.45, 0.1]),
        ([1, 3, 2], 0.3, [1, 0, 1], [0.15, 0, 0.85]),
        ([-1, -3, -2], 0.0, [1, 1, 1], [1, 0, 0]),
        ([1, 3, 2], 1.0, [1, 1, 1], [1 / 3] * 3),
    ],
)
def test_epsilon_greedy_shares_ties_and_explores_what_may_start(values, epsilon, allowed, expected):
    part = EpsilonGreedy(Table(1), [values], epsilon, InitiationTable(np.array([[allowed]], bool)))
    np.testing.assert_allclose(predicted(part, values), expected)


@pytest.mark.parametrize("kind", FUNCTIONS)
def test_epsilon_greedy_has_no_slope_away_from_ties(kind):
    weights = np.random.default_rng(0).standard_normal((3, FUNCTIONS[kind].size))
    part = EpsilonGreedy(FUNCTIONS[kind], [weights], 0.3)
    for k in range(3):
        assert_follows(part, weights, k, lambda w, k=k: np.log(0.1 + 0.7 * (outputs(kind, w).argmax() == k)))


# Extreme values


@pytest.mark.parametrize(("logits", "temperature"), [([1e3, -1e3], 1), ([1, -1], 1e-3), ([1e3, -1e3], 1e-3)])
def test_a_certain_softmax_has_finite_probabilities_and_scores(logits, temperature):
    part = Softmax(Table(1), [logits], temperature)
    assert predicted(part, logits).tolist() == [1, 0]
    assert scored(part, logits, 0).tolist() == [0, 0]
    assert scored(part, logits, 1).tolist() == [-1 / temperature, 1 / temperature]


@pytest.mark.parametrize(("logit", "beta"), [(1000.0, 1), (-1000.0, 0)])
def test_a_certain_termination_has_finite_probabilities_and_scores(logit, beta):
    part, rng = Sigmoid(Table(1), [[logit]]), np.random.default_rng(0)
    assert predicted(part, [logit]).tolist() == [1 - beta, beta]
    assert [scored(part, [logit], stop)[0] for stop in (0, 1)] == [-beta, 1 - beta]
    assert {part.sample(predicted(part, [logit]), rng) for _ in range(100)} == {beta}


def test_a_saturated_network_stays_finite():
    weights = 1000 * np.random.default_rng(0).standard_normal((3, 13))
    part = Gaussian(FUNCTIONS["network"], [weights], NOISE)
    np.testing.assert_allclose(predicted(part, weights), outputs("network", weights))
    assert np.isfinite(scored(part, weights, np.zeros(3))).all()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Softmax(Linear(2), [np.zeros(4), np.zeros(5)]), r"weights\[1\] has 5 entries"),
        (lambda: Softmax(Table(1), [[0, np.nan]]), r"weights\[0\]\[1\] is nan"),
        (lambda: Sigmoid(Linear(2), [np.zeros(4)]), "each output needs 2"),
        (lambda: Gaussian(Table(1), [[0.0]], noise=0), "noise must be positive"),
        (lambda: EpsilonGreedy(Table(1), [[0.0]], epsilon=1.5), "epsilon=1.5"),
        (lambda: Fourier([0] * 12, [1] * 12, order=9), "Fourier features of 12 coordinates would need"),
    ],
)
def test_bad_parts_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


# Features


def encoded(features, state):
    out = np.zeros(features.size)
    features.encode(state, out)
    return out


@given(SEEDS, st.integers(1, 4), st.integers(1, 4), st.sampled_from([None, 1, 2]))
def test_fourier_features_are_plain_cosines(seed, axes, order, coupling):
    rng = np.random.default_rng(seed)
    low, span, unit = rng.standard_normal(axes), 0.1 + rng.random(axes), rng.random(axes)
    every = np.array(list(itertools.product(range(order + 1), repeat=axes)))
    frequencies = every[np.count_nonzero(every, axis=1) <= (coupling or axes)]
    cosines = np.cos(np.pi * frequencies @ unit) / np.sqrt(np.maximum(np.linalg.norm(frequencies, axis=1), 1))
    features = Fourier(low, low + span, order, coupling)
    np.testing.assert_allclose(encoded(features, low + unit * span), cosines, atol=1e-12)


def test_scaled_features_clip_bounded_coordinates_and_squash_unbounded_ones():
    features = Scaled([0, 0, 0, -np.inf], [4, 4, 4, np.inf])
    np.testing.assert_allclose(encoded(features, (1, -7, 9, 0.5)), [-0.5, -1, 1, 2 * expit(0.5) - 1])


def test_scaled_features_reach_as_far_as_asked():
    np.testing.assert_allclose(encoded(Scaled([0, 0], [4, 4], reach=3), (1, 9)), [-1.5, 3])


# check_scores

STATES = [(0.3, -0.8), (-0.5, 0.1)]


def random_policy(function, continuous=False, termination=Sigmoid):
    rng = np.random.default_rng(0)
    actions, stops, choices = (
        rng.standard_normal((owners, function.rows * count * function.size))
        for owners, count in [(2, 3), (2, 1), (1, 2)]
    )
    action = Gaussian(function, actions, NOISE) if continuous else Softmax(function, actions, 0.5)
    features = Scaled([-1, -1], [1, 1]) if function.inputs else None
    return AugmentedPolicy(action, termination(function, stops), Softmax(function, choices), features)


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("function", [Table(3), Linear(2), Network(2, hidden=3)], ids=list(FUNCTIONS))
def test_check_scores_accepts_the_standard_parts(function, continuous):
    report = check_scores(random_policy(function, continuous), STATES if function.inputs else range(3))
    assert report.holds and repr(report) == "Every score agrees with its finite difference."


@pytest.mark.parametrize("literal_sign", [False, True])
def test_check_scores_accepts_the_pendulum_options(literal_sign):
    states = itertools.product(np.linspace(0.1, 6.2, 12), [-3.0, 0.5])
    assert check_scores(pendulum_options(literal_sign=literal_sign), states).holds


def test_check_scores_accepts_large_logits_at_a_low_temperature():
    assert check_scores(tabular_options([[[1000, 1000.001]]], [[1000]], [[0]], temperature=0.001), [0]).holds


@pytest.mark.parametrize("factor", [-1, 1.01, np.nan])
@pytest.mark.parametrize(
    ("function", "states", "state", "weight"), [(Linear(2), STATES, STATES[0], 1), (Table(3), range(3), 2, 2)]
)
def test_check_scores_points_at_a_planted_wrong_component(function, states, state, weight, factor):
    class Faulty(Sigmoid):
        def score(self, weights, owner, x, prediction, outcome, out):
            super().score(weights, owner, x, prediction, outcome, out)
            if owner == 1 and x.state == state:
                out[-1] *= factor

    report = check_scores(random_policy(function, termination=Faulty), states)
    assert not report.holds and report.state == state
    assert repr(report).startswith(f"The score of termination[1], weight {weight}, is")
    assert report.score == pytest.approx(factor * report.finite_difference, nan_ok=True)


@pytest.mark.parametrize("beta", [1.5, np.nan])
def test_check_scores_refuses_a_part_that_is_no_distribution(beta):
    class Faulty(Sigmoid):
        def stop_probability(self, weights, option, x):
            return beta

    with pytest.raises(ValueError, match=r"Faulty.stop_probability returned a number outside \[0, 1\]"):
        check_scores(random_policy(Table(3), termination=Faulty), [2])


@pytest.mark.parametrize(
    ("states", "message"), [([], "at least one state"), ([3], "3 is not one of the 3"), ([-1], "-1 is not")]
)
def test_check_scores_refuses_states_that_it_cannot_check(states, message):
    with pytest.raises(ValueError, match=message):
        check_scores(random_policy(Table(3)), states)
