"""Least squares on columns of any kind: linear splines for numbers, and a dummy for each level."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from syflow_widgets.arrays import Floats, Ints, Numbers

Design: TypeAlias = Any
"""A design matrix [rows, coefficients]: a NumPy array or a SciPy sparse array."""

DENSE_WIDTH = 400  # Up to this many coefficients, dense equations are quicker to solve.
SPARSE_SHARE = 0.1  # With more of its entries filled, a design is quicker to multiply densely.
DENSE_ROWS = 20_000
MOST_MOVERS = 20
RIDGE = 1e-10  # Each column's dummies add up to 1, so without a ridge the system is singular.


class Term(NamedTuple):
    """A sparse block of `width` columns of a design. `places` and `values` are [rows, entries]."""

    places: Ints
    values: Floats
    width: int

    @classmethod
    def of(cls, values: Floats) -> "Term":
        return cls(np.zeros((len(values), 1), dtype=np.intp), values[:, None], 1)

    def times(self, other: "Term") -> "Term":
        """Return the interaction of two terms."""
        places = self.places[:, :, None] * other.width + other.places[:, None]
        values = self.values[:, :, None] * other.values[:, None]
        shape = len(places), places.shape[1] * places.shape[2]
        return Term(places.reshape(shape), values.reshape(shape), self.width * other.width)


class Spline(NamedTuple):
    """A linear spline that is constant beyond its ends, with a coefficient for missing values."""

    knots: Floats

    @classmethod
    def of(cls, values: Floats, count: int) -> "Spline":
        """Place up to `count` knots at quantiles, densest in the tails, where values spread."""
        ordered = np.sort(values[np.isfinite(values)])
        knots = np.unique(ordered)
        if len(knots) > count:
            shares = (1 - np.cos(np.linspace(0, np.pi, count))) / 2
            knots = np.unique(ordered[(shares * (len(ordered) - 1)).round().astype(int)])
        return cls(knots if len(knots) else np.zeros(1))

    def __call__(self, values: Floats) -> Term:
        count = len(self.knots)
        # Dividing by 4 keeps differences from overflowing.
        place = np.interp(values / 4, self.knots / 4, np.arange(count))
        place = np.where(np.isnan(values), count, place)
        left = place.astype(np.intp)
        places, share = np.array([left, np.minimum(left + 1, count)]), place - left
        return Term(places.T, np.array([1 - share, share]).T, count + 1)


class Dummies(NamedTuple):
    """Dummy coding, with a coefficient for each `kept` value and one for all the others."""

    kept: Floats

    @classmethod
    def of(cls, values: Floats, fewest: int = 1, most: int | None = None) -> "Dummies":
        """Keep up to `most` of the commonest values, each with at least `fewest` rows."""
        found, counts = np.unique(values, return_counts=True)
        common = np.sort(np.argsort(-counts, kind="stable")[:most])
        return cls(found[common[counts[common] >= fewest]])

    def __call__(self, values: Floats) -> Term:
        places = self.kept.searchsorted(values)
        found = np.append(self.kept, np.inf)[places]
        is_kept = (found == values) | (np.isnan(found) & np.isnan(values))
        places = np.where(is_kept, places, len(self.kept))
        return Term(places[:, None], np.ones((len(values), 1)), len(self.kept) + 1)


def design_of(terms: Sequence[Term]) -> Design:
    from scipy.sparse import csr_array  # Slow to import.

    offsets = np.cumsum([0, *(term.width for term in terms)])
    shifted = [term.places.T + at for term, at in zip(terms, offsets, strict=False)]
    places = np.vstack(shifted, dtype=np.int32).T
    values, starts = np.vstack([x.values.T for x in terms]).T, np.arange(len(places) + 1)
    parts = values.ravel(), places.ravel(), starts * places.shape[1]
    return csr_array(parts, shape=(len(places), offsets[-1]))


def gram(design: Design, weights: Floats) -> Design:
    """Return the Gram matrix XᵀWX. It is sparse only for a wide, sparse design."""
    if isinstance(design, np.ndarray):
        return design.T @ (design * weights[:, None])
    rows, width = design.shape
    if width > DENSE_WIDTH or design.nnz < SPARSE_SHARE * rows * width:
        scaled = design.tocsr(copy=True)
        scaled.data = scaled.data * np.repeat(weights, np.diff(scaled.indptr))
        sums = design.T @ scaled
        return sums if width > DENSE_WIDTH else sums.toarray()
    total = np.zeros((design.shape[1],) * 2)
    for start in range(0, len(weights), DENSE_ROWS):
        rows = slice(start, start + DENSE_ROWS)
        scaled = (design[rows] if len(weights) > DENSE_ROWS else design).toarray()
        scaled *= np.sqrt(weights[rows, None])
        total += scaled.T @ scaled
    return total


def solver(matrix: Design, penalties: Floats | float = 0.0) -> Callable[[Floats], Floats]:
    """Factorise the normal equations with a ridge penalty, and return a function to solve them."""
    from scipy.linalg import lu_factor, lu_solve  # Slow to import.
    from scipy.sparse import csc_array, diags_array
    from scipy.sparse.linalg import splu

    diagonal = matrix.diagonal()
    ridge = np.where(diagonal > 0, RIDGE * diagonal, 1) + penalties
    if isinstance(matrix, np.ndarray):
        dense = lu_factor(matrix + np.diag(ridge), check_finite=False)
        return lambda sums: np.asarray(lu_solve(dense, sums, check_finite=False))
    factors = splu(csc_array(matrix + diags_array(ridge)), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
    return lambda sums: np.asarray(factors.solve(sums))


class Controls:
    """A weighted regression on the control variables. With no design, it fits only a constant."""

    def __init__(self, design: Design | None, weights: Floats) -> None:
        self.design = np.ones((len(weights), 1)) if design is None else design
        self._weights, self._gram = weights, gram(self.design, weights)
        self.solve = solver(self._gram)

    def fit(self, weighted: Floats) -> Floats:
        """Return the fitted values, given the values times their weights."""
        fitted = self.design @ self.solve(self.design.T @ weighted)
        # One step of iterative refinement undoes what the ridge and rounding leave.
        left = weighted - self._weights * fitted
        return np.asarray(fitted + self.design @ self.solve(self.design.T @ left))

    @cached_property
    def leverages(self) -> Floats:
        """Each row's leverage as if the columns were orthogonal: exact for one factor's dummies."""
        diagonal = self._gram.diagonal()
        inverse = np.divide(1, diagonal, out=0 * diagonal, where=diagonal > 0)
        return np.asarray(self._weights * ((self.design * self.design) @ inverse))


def movers(
    terms: Mapping[str, Term],
    kept: Collection[str],
    doses: Floats,
    outcomes: Floats,
    weights: Floats,
    share: float,
) -> list[str]:
    """Return the control terms that change the coefficient of `doses`, the weightiest first.

    Each step takes out the term with the largest part in Gelbach's decomposition of the change, and
    fits again, since another may stand in for it. It ends when only a `share` of the change is
    left, beyond that which the `kept` terms make.
    """
    weights = weights / weights.mean()
    doses, outcomes = (x / (abs(x).max() or 1) for x in (doses, outcomes))
    doses, outcomes = (x - np.average(x, weights=weights) for x in (doses, outcomes))
    design = design_of([Term.of(doses), *terms.values()])
    owners = np.repeat(np.arange(len(terms) + 1), [1, *(x.width for x in terms.values())])
    products, sums = gram(design, weights), design.T @ (weights * outcomes)
    imbalances = design.T @ (weights * doses) / (weights @ doses**2)
    numbers = {name: number for number, name in enumerate(terms, 1)}

    def parts(names: Iterable[str]) -> Floats:
        """Return how much of the plain coefficient each term takes, with only these in the fit."""
        own = np.flatnonzero(np.isin(owners, [0, *map(numbers.__getitem__, names)]))
        slopes = solver(products[own][:, own], 1.0 * (own > 0))(sums[own])
        shares = slopes * imbalances[own] * (own > 0)
        return np.bincount(owners[own], shares, len(terms) + 1).astype(float)

    left, taken = [name for name in terms if name not in kept], parts(terms)
    found: list[str] = []
    kept, allowed = terms.keys() & kept, share * abs(taken.sum())
    settled = parts(kept).sum()
    while left and abs(change := taken.sum() - settled) > allowed and len(found) < MOST_MOVERS:
        found.append(max(left, key=lambda name: change * taken[numbers[name]]))
        left.remove(found[-1])
        taken = parts([*kept, *left])
    return found


def unexplained_share(values: Numbers, design: Design) -> float:
    """Return 1 − R² of the regression of `values` on `design`."""
    fitted = Controls(design, np.ones(len(values))).fit(1.0 * values)
    return float((values - fitted).var() / values.var())
