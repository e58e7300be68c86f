"""Seeded property tests over shape, rank, type and scale."""

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from naive import reference
from nnduality import TrainingSet


@st.composite
def matrices(draw):
    """Small whole numbers times a power of two, so that the rank is exact in every type."""
    P, N = draw(st.integers(1, 40)), draw(st.integers(1, 40))
    rng, rank = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(1, 20))
    X = rng.integers(3, size=(P, rank)) @ (rng.integers(3, size=(rank, N)) * (rng.random(N) < 0.8))
    X[rng.random(P) < draw(st.sampled_from([0, 0.7]))] = 0
    dtype = np.dtype(draw(st.sampled_from(["?", "u1", "i1", ">i4", "u8", "f2", "f4", ">f8", "g"])))
    scale = 2.0 ** draw(st.integers(-200, 200)) if dtype.kind == "f" and dtype.itemsize >= 8 else 1
    return (X * scale).astype(dtype, order=draw(st.sampled_from("CF")))


def close(found, expected, tolerance=1e-8):
    assert_allclose(found, expected, rtol=0, atol=tolerance * abs(expected).max(initial=0))


@given(matrices(), st.booleans())
def test_against_the_svd(X, center):
    ts, exact = TrainingSet(X, center=center), X.astype(np.float64)
    expected = reference(exact - exact[0] if center else exact, center)
    assume(expected.rank == 0 or expected.values[-1] > 1e-6 * expected.values[0])
    assert ts.rank == expected.rank
    close(ts.singular_values, expected.values)
    close(ts.projection_diagonal(), expected.leverage)
    close(ts.gram(), expected.X.T @ expected.X)
    close(ts.dual.gram(), expected.X @ expected.X.T)
    assert_allclose(
        ts.energies(), expected.energies, rtol=1e-8, atol=1e-12 * abs(expected.X).max() ** 4
    )
    close(ts.conjugate(X), expected.V / expected.values @ expected.W.T)
    if (-np.diff(expected.values) > 1e-4 * expected.values[:-1]).all():
        close(ts.fourth_moments(), expected.fourth)


@given(matrices())
def test_the_projection_identities(X):
    ts, X = TrainingSet(X), X.astype(np.float64)
    hat, V, leverage = ts.conjugate(X) @ X.T, ts.eigen_observables, ts.projection_diagonal()
    rest = np.eye(len(X)) - hat
    close(hat.T, hat)  # (3.30)
    close(hat @ hat, hat)
    assert abs(rest @ hat).max() < 1e-8
    close(hat @ X, X)
    close((hat**2).sum(axis=1), leverage)  # (3.36)
    close(leverage + (rest**2).sum(axis=0), np.ones(len(X)))  # (3.39)
    close(V @ V.T, hat)  # (4.9)


@given(matrices())
def test_the_factors_and_their_signs(X):
    ts, X = TrainingSet(X), X.astype(np.float64)
    V, W = ts.eigen_observables, ts.eigen_observations
    close(V * ts.singular_values @ W.T, X)
    close(W.T @ W, np.eye(ts.rank))
    close(ts.whiten(X), V)
    assert (W.max(axis=0) >= -W.min(axis=0) - 1e-12).all()


@given(matrices())
def test_the_dual_is_the_transpose_and_its_dual_is_the_original(X):
    ts = TrainingSet(X)
    assert ts.dual.dual is ts
    assert_array_equal(ts.dual.eigen_observations, ts.eigen_observables)
    close(ts.dual.projection_diagonal(), reference(X.T).leverage)
    close(ts.dual.conjugate(X.T), ts.conjugate(X).T)
