"""Two grouping factors: the intercepts of the smaller one, the *items*, are integrated out too.

Let λ and κ be the people's and the items' variances, over σ². With the people integrated out, the
cross-products of [item indicators, Q] are Σ S / (1 + λn), over the strata of people with n rows.
Call their blocks A, B and D. Integrating out the items then leaves

    C = D − B'(A + I/κ)⁻¹B,   and adds log|I + κA| to the log determinant.

That would cost the cube of the number of items at each of thousands of points. But one
eigendecomposition of A serves every κ, and both results are analytic in t = log(1 + λ·max n) as far
as π from the real line. So A is decomposed only on a lattice in t, which the compared models share,
and a polynomial through the nearest nodes gives the results to about nine digits.
"""

import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.sparse import csr_array, hstack

from funclearn.bayes.design import Grouping
from funclearn.bayes.formulas import BAMBI
from funclearn.errors import Unsupported

MAX_LEVELS = 500  # of the smaller factor
STEP = 0.25  # of the lattice
NEAREST = np.arange(-5, 7)


class Items:
    """The cross-products of each stratum, with a column for each item before those of Q."""

    def __init__(self, basis: np.ndarray, people: Grouping, items: Grouping) -> None:
        self.levels, rows = len(items.levels), np.arange(len(basis))
        if self.levels > MAX_LEVELS:
            raise Unsupported(
                f"One of two grouping factors must have at most {MAX_LEVELS} levels. {BAMBI}"
            )
        self.shared = csr_array((np.ones(len(rows)), (people.codes, items.codes)))
        if self.shared.nnz == self.levels:
            raise Unsupported(
                f"`{people.name}` and `{items.name}` divide the rows in the same way."
            )
        sizes = np.bincount(people.codes)
        columns = hstack([csr_array((np.ones(len(rows)), (rows, items.codes))), csr_array(basis)])
        rotated = csr_array((sizes[people.codes] ** -0.5, (people.codes, rows))) @ columns
        between = [(part := rotated[sizes == n].toarray()).T @ part for n in np.unique(sizes)]
        self.sizes = np.append(0, np.unique(sizes))  # stratum 0 is the pure-noise rows
        self.scatters = np.array([(columns.T @ columns).toarray() - sum(between), *between])
        self._nodes: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def integrate(self, people: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """C and log|I + κA|, for each λ in `people` and κ in `items`."""
        below, part = np.divmod(np.log1p(people * self.sizes[-1]) / STEP, 1)
        nodes, gaps = below.astype(int)[:, None] + NEAREST, NEAREST[:, None] - NEAREST
        ratios = (part[:, None, None] - NEAREST) / np.where(gaps, gaps, 1)
        weights = ratios.prod(axis=2, where=gaps != 0)  # Lagrange's
        width = self.scatters.shape[-1] - self.levels
        left, log_det = np.zeros((len(nodes), width, width)), np.zeros(len(nodes))
        for node in np.unique(nodes):
            (a, b, d), rows = self._decomposed(node), (nodes == node).any(axis=1)
            weight, growth = weights[nodes == node], 1 + np.outer(items[rows], a)
            shrink = items[rows, None] / growth
            explained = np.stack([shrink @ (b * column[:, None]) for column in b.T], axis=1)
            left[rows] += weight[:, None, None] * (d - explained)
            log_det[rows] += weight * np.log(growth).sum(axis=1)
        return left, log_det

    def draw(
        self, people: float, items: float, totals: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The items' intercepts over σ, given each one's residuals over σ that the people leave."""
        root = cholesky(np.eye(self.levels) + items * self._blocks(people)[0], lower=True)
        shift = items * totals + np.sqrt(items) * root @ rng.standard_normal(self.levels)
        return cho_solve((root, True), shift)

    def _blocks(self, people: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        total, k = np.tensordot(1 / (1 + people * self.sizes), self.scatters, 1), self.levels
        return total[:k, :k], total[:k, k:], total[k:, k:].copy()

    def _decomposed(self, node: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The eigenvalues of A, B along its eigenvectors, and D."""
        if node not in self._nodes:
            a, b, d = self._blocks(np.expm1(node * STEP) / self.sizes[-1])
            sizes, axes = np.linalg.eigh(a)
            self._nodes[node] = sizes.clip(0), axes.T @ b, d
        return self._nodes[node]
