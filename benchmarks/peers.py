"""The contenders. Each takes the raw matrix, and returns its answers by name."""

import warnings

import numpy as np
import scipy.stats
import statsmodels.api as sm
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from nnduality import TrainingSet

Answers = dict[str, NDArray[np.floating]]
EPS = np.finfo(np.float64).eps


def ours(X: NDArray, center: bool = False) -> Answers:
    ts = TrainingSet(X, center=center)
    return {
        "spectrum": ts.singular_values,
        "leverage": ts.projection_diagonal(),
        "fourth moments": ts.fourth_moments(),
        "energies": ts.energies(),
    }


def _from_squares(X: NDArray, values: NDArray, squares: NDArray, training: NDArray) -> Answers:
    return {
        "spectrum": values,
        "leverage": squares.sum(axis=1),
        "fourth moments": len(X) * np.einsum("ij,ij->j", squares, squares),
        "energies": -0.5 * (training - np.einsum("ij,ij->i", X, X) ** 2),
    }


def numpy_gram(X: NDArray, products: int = 2) -> Answers:
    """Gram matrix, eigh, and products with W Λ⁻¹ and G. The second product can be saved."""
    X = X.astype(np.float64, copy=False)
    G = X.T @ X
    eigenvalues, W = np.linalg.eigh(G)
    keep = np.flatnonzero(eigenvalues > len(G) * EPS * eigenvalues[-1])[::-1]
    values = np.sqrt(eigenvalues[keep])
    squares = X @ (W[:, keep] / values)
    squares *= squares
    training = np.einsum("ij,ij->i", X @ G, X) if products == 2 else squares @ values**4
    return _from_squares(X, values, squares, training)


def numpy_svd(X: NDArray) -> Answers:
    X = X.astype(np.float64, copy=False)
    V, values, _ = np.linalg.svd(X, full_matrices=False)
    rank = (values > max(X.shape) * EPS * values[0]).sum()
    squares = V[:, :rank] ** 2
    return _from_squares(X, values[:rank], squares, squares @ values[:rank] ** 4)


def statsmodels_leverage(X: NDArray) -> Answers:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns, rightly, that MNIST's columns are dependent
        fit = sm.OLS(np.arange(len(X), dtype=np.float64), X.astype(np.float64)).fit()
        return {"leverage": fit.get_influence().hat_matrix_diag}


def sklearn_kurtosis(X: NDArray, rank: int) -> Answers:
    """PCA cannot find the rank, so it is told it."""
    whitened = PCA(rank, whiten=True).fit_transform(X)
    return {"fourth moments": scipy.stats.kurtosis(whitened, fisher=False)}
