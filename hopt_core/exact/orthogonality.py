"""Test Proposition 1 of LS: basis functions of different blocks are orthogonal."""

import io
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import scipy  # its submodules load on first use
from pydantic import Field
from scipy import sparse

from hopt_core.exact.analysis import Analysis, inner_products
from hopt_core.exact.sampling import sample_scores
from hopt_core.foundation.checks import Seed, checked, finite_array, require_memory
from hopt_core.foundation.records import Floats, Integers
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.tasks.adapter import as_task

ROUNDING = 1e-13  # of an inner product, relative to the largest that it could be
FALSE_ALARM = 1e-4  # how often a sampled check may reject blocks that are orthogonal
FEWEST_EPISODES = 20


@dataclass(frozen=True, repr=False)
class Orthogonality:
    """The verdict, and the cross-block product that comes nearest to, or furthest past, its tolerance.

    `products[a, b]` is the largest |⟨ψ_m, ψ_n⟩| with m in `blocks[a]` and n in `blocks[b]`.
    The standard errors are those of a sampled check, and None for an exact one.
    """

    holds: bool
    worst_pair: tuple[str, str] | None
    worst_product: float
    worst_standard_error: float | None
    blocks: list[str]
    products: Floats
    fisher: sparse.csr_array
    standard_errors: sparse.csr_array | None

    @property
    def largest_cross_product(self) -> float:
        return float((self.products - np.diag(self.products.diagonal())).max())

    def __repr__(self) -> str:
        if self.holds or self.worst_pair is None:
            error = "rounding" if self.standard_errors is None else "sampling"
            return f"Orthogonality holds among {len(self.blocks)} blocks, within {error} error."
        spread = "" if self.worst_standard_error is None else f" ± {self.worst_standard_error:.2g}"
        return f"Orthogonality fails: ⟨{', '.join(self.worst_pair)}⟩ = {self.worst_product:.3g}{spread}."

    def plot(self, ax: Any) -> Any:
        """Draw `products` on a logarithmic scale."""
        top = max(self.products.max(), 1e-300)
        floor = top * (1e-16 if self.standard_errors is None else 1e-4)
        image = ax.imshow(np.maximum(self.products, floor), cmap="Blues", norm="log", vmin=floor, vmax=top)
        ax.set_xticks(range(len(self.blocks)), self.blocks, rotation=90)
        ax.set_yticks(range(len(self.blocks)), self.blocks)
        ax.grid(False)
        ax.figure.colorbar(image, ax=ax, label="largest |inner product|", shrink=0.85)
        return ax

    def _repr_png_(self) -> bytes:
        from matplotlib.figure import Figure

        side, png = 2.8 + 0.14 * min(len(self.blocks), 60), io.BytesIO()
        figure = Figure(figsize=(side + 1, side), layout="constrained")
        self.plot(figure.subplots())
        figure.suptitle(repr(self).replace("⟨", "<").replace("⟩", ">"), fontsize=9)
        figure.savefig(png, format="png")
        return png.getvalue()


@checked
def check_orthogonality(
    task: Any,
    policy: AugmentedPolicy,
    episodes: Annotated[int, Field(ge=FEWEST_EPISODES, le=10**6)] | None = None,
    seed: Seed = 0,
) -> Orthogonality:
    """⟨ψ_m, ψ_n⟩ = 0 across blocks (LS Eqs. 25–28).

    The check is exact where states are finite. Elsewhere, or if `episodes` is given, it samples: 200 by default.
    """
    task = as_task(task)
    if task.states and episodes is None:
        exact = Analysis(task.mdp(), policy)
        scores = exact.scores
        return orthogonality(exact.weights, scores, policy.labels)
    weights, scores, numbers = sample_scores(task, policy, episodes or 200, seed)
    return orthogonality(weights, scores, policy.labels, numbers)


def orthogonality(weights: Any, scores: Any, labels: Any, episodes: Any = None) -> Orthogonality:
    """Judge any basis functions: `scores` is [row, parameter], and `labels` names each parameter's block.

    If the rows are samples, `episodes` says which independent episode each came from.
    """
    scores, labels = sparse.csr_array(scores, dtype=float), np.asarray(labels, dtype=str)
    if scores.ndim != 2 or 0 in scores.shape:
        raise ValueError(f"scores must have shape [rows, parameters], but has shape {scores.shape}")
    weights = finite_array("weights", weights, rows=scores.shape[0])
    if labels.shape != scores.shape[1:]:
        raise ValueError(f"labels must name a block for each of the {scores.shape[1]} columns of scores")
    if not np.isfinite(scores.data).all() or weights.min() < 0:
        raise ValueError("scores must be finite, and weights must not be negative")
    pairs = min(float(len(labels)) ** 2, np.square(np.diff(scores.indptr), dtype=float).sum())
    require_memory(f"The inner products of {len(labels):,} parameters", 3 * pairs)
    fisher = inner_products(weights, scores)
    entries, largest = fisher.tocoo(), abs(scores).max(axis=0).toarray()
    tolerance = ROUNDING * weights.sum() * largest[entries.row] * largest[entries.col]
    blocks = list(dict.fromkeys(labels.tolist()))
    block = np.array([blocks.index(name) for name in labels.tolist()])
    crossing = block[entries.row] != block[entries.col]
    errors = spread = None
    if episodes is not None:
        errors, count = _standard_errors(weights, scores, np.asarray(episodes))
        spread = errors.toarray()[entries.row, entries.col]
        tolerance += spread * -scipy.special.stdtrit(
            count - 1, FALSE_ALARM / max(crossing.sum(), 2)
        )  # Bonferroni
    products = np.zeros((len(blocks), len(blocks)))
    np.maximum.at(products, (block[entries.row], block[entries.col]), abs(entries.data))
    if not crossing.any():
        return Orthogonality(
            True, None, 0.0, None if errors is None else 0.0, blocks, products, fisher, errors
        )
    k = np.argmax(np.where(crossing, abs(entries.data) / np.maximum(tolerance, 1e-300), -1))
    first, second = sorted([block[entries.row[k]], block[entries.col[k]]])
    worst = (
        (blocks[first], blocks[second]),
        float(entries.data[k]),
        None if spread is None else float(spread[k]),
    )
    return Orthogonality(bool(abs(entries.data[k]) <= tolerance[k]), *worst, blocks, products, fisher, errors)


def _standard_errors(
    weights: Floats, scores: sparse.csr_array, episodes: Integers
) -> tuple[sparse.csr_array, int]:
    """Of each inner product, as a sum of independent contributions from the episodes; and their count."""
    if episodes.shape != weights.shape or len(np.unique(episodes)) < FEWEST_EPISODES:
        raise ValueError(
            f"episodes must number each row, and there must be {FEWEST_EPISODES} or more of them"
        )
    size = scores.shape[1]
    require_memory(f"The standard errors for {size:,} parameters", 6.0 * size**2)
    order = np.argsort(episodes, kind="stable")
    groups = np.split(order, np.flatnonzero(episodes[order][1:] != episodes[order][:-1]) + 1)
    total, squares = np.zeros((2, size, size))
    for rows in groups:
        part = scores[rows]
        used = np.unique(part.indices)
        dense, place = part[:, used].toarray(), np.ix_(used, used)
        share = dense.T @ (weights[rows, None] * dense)
        total[place] += share
        squares[place] += share**2
    count = len(groups)
    return sparse.csr_array(np.sqrt(np.maximum(count * squares - total**2, 0) / (count - 1))), count
