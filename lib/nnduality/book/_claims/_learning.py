"""Sections 8 and 10: the architectures, and the rules that train them."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import approx_fprime

from nnduality._checks import Array
from nnduality.book._claims._evidence import Evidence
from nnduality.book._claims._record import Chapter, Finding, identity, repair
from nnduality.book._claims._reduction import floor
from nnduality.book._display import gap
from nnduality.networks import RBM, Autoencoder, ExactAutoencoder, LinearAutoencoder

eight, ten = Chapter("08-architecture"), Chapter("10-optimization")


def slope(function: Callable[[Array], float], at: Array) -> Array:
    """The gradient of a function of a matrix, by finite differences."""
    return approx_fprime(at.ravel(), lambda flat: function(flat.reshape(at.shape))).reshape(
        at.shape
    )


def random_weights() -> tuple[Array, Array]:
    """An encoder and a decoder for `Evidence.small`, far from any solution."""
    rng = np.random.default_rng(0)
    return rng.normal(scale=0.3, size=(12, 3)), rng.normal(scale=0.3, size=(3, 12))


def error(X: Array, encoder: Array, decoder: Array) -> float:
    return float(np.square(X - X @ encoder @ decoder).sum())


def _excess(X: Array, encoder: Array, decoder: Array) -> float:
    return error(X, encoder, decoder) / floor(X, encoder.shape[1]) - 1


def _reaches_the_floor(X: Array, rule: str = "gradient") -> float:
    net = LinearAutoencoder(3, tied=True, rule=rule, momentum=0, max_iter=50_000).fit(X)
    return _excess(X, net.encoder_, net.decoder_)


@eight.claim(
    "dual-autoencoder",
    "(8.9)–(8.12)",
    "The auto-encoder and its dual solve the same problem.",
    "Trained separately on X and on Xᵀ, they reach the same reconstruction, to 1e-4.",
)
def _(data: Evidence) -> Finding:
    X = data.small
    primal, dual = (LinearAutoencoder(3, tied=True, tol=1e-8).fit(side) for side in (X, X.T))
    return identity(
        gap(X @ primal.encoder_ @ primal.decoder_, (X.T @ dual.encoder_ @ dual.decoder_).T),
        tolerance=1e-4,
    )


eight.untestable(
    "five-layers",
    "§8.1",
    "An auto-encoder needs at least five layers to be a universal approximator.",
    "It concerns all continuous functions at unlimited width, which no finite run can settle.",
)


@eight.claim(
    "rbm-is-autoencoder",
    "§8.3, Figure 33",
    "An RBM is a shallow auto-encoder with tied weights and tied non-linearities.",
    "Given an RBM's weights, such an auto-encoder returns the RBM's mean-field reconstruction.",
)
def _(data: Evidence) -> Finding:
    X = data.small
    rbm = RBM(3, n_epochs=100, clip=True).fit(X)
    net = Autoencoder(
        3, hidden=(), tied=True, activation="logistic", output="logistic", n_epochs=1
    ).fit(X)
    net.parameters_ = [rbm.weights_, rbm.hidden_bias_, rbm.visible_bias_]
    return identity(gap(*(model.inverse_transform(model.transform(X)) for model in (net, rbm))))


@eight.claim(
    "cd-is-reconstruction",
    "§8.3",
    "Contrastive divergence minimises the reconstruction error and nothing else.",
    "Part-way through training, the mean CD-1 step has a cosine above 0.99 with that error's "
    "descent direction.",
    "it lowers that error, but along another path: the cosine is positive.",
)
def _(data: Evidence) -> Finding:
    X = (data.small > 0.5).astype(float)
    rbm = RBM(3, n_epochs=100).fit(X)
    step = rbm.gradient(np.tile(X, (1000, 1)))[0].ravel()

    def reconstruction(weights: Array) -> float:
        rbm.weights_ = weights
        return float(np.square(rbm.inverse_transform(rbm.transform(X)) - X).sum())

    descent = -slope(reconstruction, rbm.weights_).ravel()
    cosine = step @ descent / np.linalg.norm(step) / np.linalg.norm(descent)
    return Finding(f"cosine {cosine:.3f}", cosine > 0.99, cosine > 0)


ten.untestable(
    "exact-is-infeasible",
    "§10",
    "At practical sizes the exact solution is out of reach.",
    "It depends on the size and the machine. Chapter 13 gives our timings.",
)


@ten.claim(
    "target-identities",
    "(10.1), (10.7)",
    "At the exact solution, YᵀΔX and ΔG W⁽¹⁾ vanish.",
    "Both do, relative to the size of their terms.",
)
def _(data: Evidence) -> Finding:
    X, net = data.small, ExactAutoencoder(3, "d").fit(data.small)
    Y = net.transform(X)
    output = net.inverse_transform(Y)
    return identity(gap(Y.T @ output, Y.T @ X), gap(output.T @ output @ net.encoder_, X.T @ Y))


@ten.claim(
    "untied-rule",
    "(10.18)",
    "The untied rule descends the reconstruction error.",
    "Its encoder step is minus half the error's gradient, by finite differences, to 1e-5.",
    "flip the sign of the encoder's step.",
)
def _(data: Evidence) -> Finding:
    X, (encoder, decoder) = data.small, random_weights()
    Z = (X - X @ encoder @ decoder) @ decoder.T
    descent = -slope(lambda W: error(X, W, decoder), encoder) / 2
    return repair(gap(-X.T @ Z, descent), gap(X.T @ Z, descent), 1e-5)


@ten.claim(
    "tied-rule",
    "(10.20)",
    "The tied rule learns the optimal auto-encoder.",
    "With no momentum, on a 60 × 12 block, it ends within 0.1% of the optimal error.",
)
def _(data: Evidence) -> Finding:
    return identity(_reaches_the_floor(data.small), tolerance=1e-3)


@ten.claim(
    "rbm-rule",
    "(10.22)",
    "The RBM-like rule, which approximates the tied one, learns it too.",
    "With Ĝ = X̂ᵀX̂ and no momentum, on the same block, it ends within 0.1% of the optimal error.",
)
def _(data: Evidence) -> Finding:
    return identity(_reaches_the_floor(data.small, "rbm"), tolerance=1e-3)


def _run(X: Array, change: Callable[[Array], Array]) -> float:
    W, step = random_weights()[0] / 10, 0.25 / np.linalg.norm(X, 2) ** 2
    for _ in range(3000):
        W = W - step * change(W)
    return _excess(X, W, W.T)


@ten.claim(
    "reconstructed-gram",
    "(10.13)",
    "The rule may take Ĝ to be XᵀX̂.",
    "It then ends within 0.1% of the optimal error, in 3,000 steps.",
    "Ĝ is X̂ᵀX̂, as in (10.21).",
)
def _(data: Evidence) -> Finding:
    X, G = data.small, data.small.T @ data.small
    return repair(_run(X, lambda W: (G @ W @ W.T - G) @ W), _reaches_the_floor(X, "rbm"), 1e-3)


@ten.claim(
    "incremental-rule",
    "(10.11), (10.12)",
    "Comparing each reconstruction with the one before also trains the network.",
    "With X(m + 1) = X(m) W Wᵀ, it ends within 0.1% of the optimal error, in 3,000 steps.",
)
def _(data: Evidence) -> Finding:
    grams = [data.small.T @ data.small]

    def change(W: Array) -> Array:
        before = grams.pop()
        grams.append(W @ (W.T @ before @ W) @ W.T)
        return (grams[0] - before) @ W

    excess = _run(data.small, change)
    return Finding(f"it ends {excess:.0%} above the optimum", excess < 1e-3)
