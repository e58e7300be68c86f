import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

from nnduality import TrainingSet
from nnduality.oscillators import oscillate


@pytest.mark.parametrize("P", [3, 9])  # three rows leave two zero modes
def test_against_the_matrix_exponential(rng, P):
    X, (p, q), times = rng.normal(size=(P, 5)), rng.normal(size=(2, 5)), [0, 0.3, 4]
    flow = np.block([[np.zeros((5, 5)), np.eye(5)], [-X.T @ X, np.zeros((5, 5))]])
    expected = [np.r_[p, q] @ expm(flow * t) for t in times]
    assert_allclose(np.hstack(oscillate(TrainingSet(X), p, q, times)), expected, atol=1e-10)


@pytest.mark.parametrize("positions, message", [([1], "N = 2"), ([1, np.nan], "finite")])
def test_bad_input(positions, message):
    with pytest.raises(ValueError, match=message):
        oscillate(TrainingSet([[1, 2]]), [0, 0], positions, [1])
