"""Values, occupancy, gradient and natural gradient of an augmented policy (LS §2–4)."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from hopt_core.exact.enumeration import Pairs, enumerate_pairs
from hopt_core.foundation.checks import checked, require_memory
from hopt_core.foundation.records import Floats, Integers
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.tasks.adapter import as_task
from hopt_core.tasks.finite import FiniteMDP


class Analysis:
    """Exact quantities, each computed when first read.

    Index i runs over the options and then, unless the policy names a first arrival, over "no option yet".
    """

    def __init__(self, mdp: FiniteMDP, policy: AugmentedPolicy) -> None:
        policy.check_fits(mdp)
        self.mdp, self.policy = mdp, policy.copy()

    def __repr__(self) -> str:
        return f"Analysis({self.policy!r} on {self.mdp.states:,} states)"

    @cached_property
    def pairs(self) -> Pairs:
        """Every ((i, s), (φ, j, a)) with Π of it (LS Eq. 14)."""
        return enumerate_pairs(self.policy, self.mdp.states, scored=False)[0]

    @cached_property
    def scores(self) -> sparse.csr_array:
        """ψ [pair, parameter]: the basis functions (LS Eqs. 22–24)."""
        self.pairs, scores = enumerate_pairs(self.policy, self.mdp.states, scored=True)
        return scores.matrix(len(self.policy.parameters))

    @cached_property
    def augmented_mdp(self) -> FiniteMDP:
        """P((i′, s′) | (i, s), (φ, j, a)) = 1{i′ = j} P(s′ | s, a) (LS Eq. 13), both tuples in C order."""
        mdp, (arrivals, states), actions = self.mdp, self._states, self._actions
        rows = np.prod([*self._states, *actions], dtype=float)
        require_memory("The augmented MDP", rows * (8 + 6 * mdp.transitions.nnz / mdp.rewards.size))
        _, state, _, option, action = np.indices((*self._states, *actions)).reshape(5, -1)
        moves = self._moves(mdp.transitions)[self._move_index(option, state, action)]
        rewards = mdp.rewards[state, action].reshape(arrivals * states, -1)
        return FiniteMDP(
            moves, rewards, mdp.discount, self._start, np.tile(mdp.terminal, arrivals), mdp.horizon
        )

    @cached_property
    def augmented_policy(self) -> Floats:
        """Π [i, s, φ, j, a]."""
        require_memory("The table of Π", np.prod([*self._states, *self._actions], dtype=float))
        table = np.zeros((*self._states, *self._actions))
        table[self.pairs[:5]] = self.pairs.probability
        return table

    @cached_property
    def values(self) -> Floats:
        """V [i, s] = (I − γ P_Π)⁻¹ r_Π (LS Eq. 1)."""
        rewards = self._acting @ np.tile(self.mdp.rewards.ravel(), self.policy.options)
        return self._bellman.solve(rewards).reshape(self._states)

    @cached_property
    def action_values(self) -> Floats:
        """Q [j, s, a] = r(s, a) + γ Σ_s′ P(s′ | s, a) V(j, s′) (LS Eq. 2). It depends on neither i nor φ."""
        onward = (self.mdp.continuing() @ self.values[: self.policy.options].T).T
        return self.mdp.rewards + self.mdp.discount * onward.reshape(-1, *self.mdp.rewards.shape)

    @cached_property
    def occupancy(self) -> Floats:
        """d [i, s] = Σ_t γᵗ P(i_t = i, s_t = s), over the states in which the agent acts (LS Eq. 3)."""
        visits = self._bellman.solve(self._start, trans="T").reshape(self._states)
        return np.maximum(visits, 0.0) * ~self.mdp.terminal

    @cached_property
    def expected_return(self) -> float:
        """J = Σ_s η(s) V(i₀, s) (LS Eq. 3)."""
        return float(self._start @ self.values.ravel())

    @cached_property
    def weights(self) -> Floats:
        """d(i, s) Π((φ, j, a) | (i, s)) for each pair: the weights of the inner product (LS Eq. 7)."""
        return self.occupancy[self.pairs.arrived, self.pairs.state] * self.pairs.probability

    @cached_property
    def gradient(self) -> Floats:
        """∇J = ⟨Q − V, ψ⟩ (LS Eq. 8). V changes nothing but the rounding error."""
        scores, (arrived, state, _, option, action, _) = self.scores, self.pairs
        return scores.T @ (
            self.weights * (self.action_values[option, state, action] - self.values[arrived, state])
        )

    @cached_property
    def fisher_blocks(self) -> dict[str, sparse.csr_array]:
        """G_b = ⟨ψ_b, ψ_bᵀ⟩ for each block b, by name (LS Eq. 30), as sparse matrices."""
        require_memory("The Fisher blocks", 3 * float(np.diff(self.policy.block_starts) @ self.policy.widths))
        columns = self.scores.tocsc()
        return {name: inner_products(self.weights, columns[:, at]) for name, at in self.policy.blocks.items()}

    @cached_property
    def fisher(self) -> Floats:
        """G = ⟨ψ, ψᵀ⟩ (LS Eq. 11), dense and with nothing assumed to vanish: to check and to teach."""
        size = len(self.policy.parameters)
        require_memory(f"A dense Fisher matrix of {size:,} parameters", float(size) ** 2)
        scores = self.scores
        return inner_products(self.weights, scores).toarray()

    @cached_property
    def natural_gradient(self) -> Floats:
        """w_b = G_b⁺ c_b, block by block (LS Eq. 29): the solution of least norm."""
        widths = dict(zip(self.policy.block_names, self.policy.widths))
        natural = np.zeros(len(self.policy.parameters))
        for name, at in self.policy.blocks.items():
            natural[at] = _least_norm(self.fisher_blocks[name], self.gradient[at], widths[name])
        return natural

    @property
    def _states(self) -> tuple[int, int]:
        return self.policy.arrivals, self.mdp.states

    @property
    def _actions(self) -> tuple[int, int, int]:
        return self.policy.depth + 1, self.policy.options, self.mdp.actions

    @property
    def _start(self) -> Floats:
        return np.outer(np.eye(self.policy.arrivals)[self.policy.first_arrival], self.mdp.start).ravel()

    def _move_index(self, option: Integers, state: Integers, action: Integers) -> Integers:
        return (option * self.mdp.states + state) * self.mdp.actions + action

    def _moves(self, transitions: sparse.csr_array) -> sparse.csr_array:
        """[(j, s, a), (i′, s′)] = 1{i′ = j} P(s′ | s, a)."""
        require_memory("The augmented transitions", 6.0 * transitions.nnz * self.policy.arrivals)
        return sparse.kron(
            sparse.eye_array(self.policy.options, self.policy.arrivals), transitions, format="csr"
        )

    @cached_property
    def _acting(self) -> sparse.csr_array:
        """[(i, s), (j, s, a)] = Σ_φ Π((φ, j, a) | (i, s))."""
        arrived, state, _, option, action, probability = self.pairs
        shape = (self.policy.arrivals * self.mdp.states, self.policy.options * self.mdp.rewards.size)
        places = (arrived * self.mdp.states + state, self._move_index(option, state, action))
        return sparse.csr_array((probability, places), shape=shape)

    @cached_property
    def _bellman(self) -> Any:
        """The factors of I − γ P_Π, which serve both values and occupancy."""
        chain = self._acting @ self._moves(self.mdp.continuing())
        system = sparse.eye_array(chain.shape[0]) - self.mdp.discount * chain
        # The diagonal dominates, so it makes safe pivots and the ordering that limits fill-in survives.
        return splu(system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


@checked
def analyze(task: Any, policy: AugmentedPolicy) -> Analysis:
    """The exact analysis of a policy on any task that has a transition table."""
    return Analysis(as_task(task).mdp(), policy)


def inner_products(weights: Floats, scores: sparse.sparray) -> sparse.csr_array:
    """⟨ψ_m, ψ_n⟩ = Σ weight · ψ_m · ψ_n for every two columns of `scores` (LS Eq. 7)."""
    return sparse.csr_array(scores.T @ (sparse.diags_array(weights) @ scores))


def _least_norm(fisher: sparse.csr_array, gradient: Floats, width: int) -> Floats:
    """G⁺c. A decision reads one row of a table, so G falls apart again into a small square for each row."""
    entries = fisher.tocoo()
    squares = np.zeros((len(gradient) // width, width, width))
    squares[entries.row // width, entries.row % width, entries.col % width] = entries.data
    sizes = np.maximum(squares.max(axis=(1, 2), keepdims=True), 1e-290)  # 1/G overflows in a rare state
    inverses = np.linalg.pinv(squares / sizes, rtol=1e-12, hermitian=True)
    return (inverses @ (gradient.reshape(-1, width, 1) / sizes)).ravel()
