"""Appendices A to C: the error, its gradients, and the oscillators."""

import numpy as np
from scipy.integrate import solve_ivp

from nnduality import TrainingSet
from nnduality._checks import Array
from nnduality.book._claims._evidence import Evidence
from nnduality.book._claims._learning import error, random_weights, slope
from nnduality.book._claims._record import Chapter, Finding, identity, repair
from nnduality.book._claims._reduction import floor
from nnduality.book._display import gap
from nnduality.oscillators import oscillate

a, b, c = Chapter("A-error"), Chapter("B-gradients"), Chapter("C-oscillators")

_TIMES = np.linspace(0, 2, 9)


def _start() -> Array:
    return np.random.default_rng(0).normal(size=(2, 12))


def _integrate(G: Array, p: Array, q: Array) -> Array:
    def motion(t: float, state: Array) -> Array:
        return np.r_[-state[12:] @ G, state[:12]]

    return solve_ivp(motion, (0, 2), np.r_[p, q], "DOP853", _TIMES, rtol=1e-10, atol=1e-10).y[12:].T


@a.claim(
    "error-forms",
    "(A.1)–(A.3)",
    "The error can be summed by rows, by columns, or as a trace.",
    "The three agree for random weights.",
)
def _(data: Evidence) -> Finding:
    miss = data.small - data.small @ np.matmul(*random_weights())
    return identity(
        *(
            gap(sum(line @ line for line in side), np.trace(miss.T @ miss))
            for side in (miss, miss.T)
        )
    )


@b.claim(
    "encoder-gradient",
    "(B.2)",
    "The encoder's gradient is −2(X W⁽²⁾ᵀ)ᵀ(X − X̂).",
    "It, or its transpose, matches finite differences to 1e-5.",
    "it is −2Xᵀ(X − X̂)W⁽²⁾ᵀ.",
)
def _(data: Evidence) -> Finding:
    X, (encoder, decoder) = data.small, random_weights()
    miss, true = X - X @ encoder @ decoder, slope(lambda W: error(X, W, decoder), encoder)
    return repair(
        gap(-2 * miss.T @ X @ decoder.T, true), gap(-2 * X.T @ miss @ decoder.T, true), 1e-5
    )


@b.claim(
    "decoder-gradient",
    "(B.3)",
    "The decoder's gradient is −2Yᵀ(X − X̂).",
    "It matches finite differences to 1e-5.",
)
def _(data: Evidence) -> Finding:
    X, (encoder, decoder) = data.small, random_weights()
    printed = -2 * (X @ encoder).T @ (X - X @ encoder @ decoder)
    return identity(gap(printed, slope(lambda W: error(X, encoder, W), decoder)), tolerance=1e-5)


@c.claim(
    "closed-form",
    "(C.9), (C.12)",
    "The coupled oscillators separate into modes of frequency λ.",
    "The closed form matches an ODE solver to 1e-6.",
)
def _(data: Evidence) -> Finding:
    ts, (p, q) = TrainingSet(data.small), _start()
    return identity(
        gap(oscillate(ts, p, q, _TIMES)[1], _integrate(ts.gram(), p, q)), tolerance=1e-6
    )


@c.claim(
    "mode-energy",
    "(C.18)",
    "A superposition ξ of modes, at rest, has the energy ½Σξλ².",
    "That equals ½ q G qᵀ.",
    "ξ is squared.",
)
def _(data: Evidence) -> Finding:
    ts, xi = TrainingSet(data.small), _start()[0] / np.linalg.norm(_start()[0])
    true, squares = np.square(data.small @ ts.eigen_observations @ xi).sum(), ts.singular_values**2
    return repair(gap(xi @ squares, true), gap(xi**2 @ squares, true))


@c.claim(
    "reduced-motion",
    "(C.21)",
    "The closed form, with Ĝ in place of G, describes the reduced system.",
    "With a pseudo-inverse for the singular √Ĝ, it matches an ODE solver to 1e-6.",
    "add the free drift t·p(0) of the dropped modes.",
)
def _(data: Evidence) -> Finding:
    top, (p, q) = TrainingSet(data.small).truncate(3), _start()
    true, whole = _integrate(top.gram(), p, q), oscillate(top, p, q, _TIMES)[1]
    return repair(gap(whole - np.outer(_TIMES, top.residual(p)), true), gap(whole, true), 1e-6)


@c.claim(
    "replication",
    "Appendix C, (C.23)",
    "n synthetic assets replicate the originals, and explain the share R² of their variance.",
    "Least squares on the top three modes leaves exactly the optimal error, (1 − R²) Tr G.",
)
def _(data: Evidence) -> Finding:
    X = data.small
    synthetic = X @ TrainingSet(X).eigen_observations[:, :3]
    return identity(gap(np.linalg.lstsq(synthetic, X)[1].sum(), floor(X, 3)))


@c.claim(
    "noise-bound",
    "(C.25)",
    "The kinetic energy of the dropped modes is at most half the sum of their λ².",
    "This holds at all times, from a start whose momenta are of size 10.",
    "it holds for the original motion from rest, with no mode's amplitude above 1.",
)
def _(data: Evidence) -> Finding:
    ts, (p, q), times = TrainingSet(data.small), _start(), np.linspace(0, 20, 500)
    starts = [(10 * p, q), (0 * p, ts.eigen_observations.sum(axis=1))]
    moving, resting = (
        ts.truncate(3).residual_norms(oscillate(ts, p0, q0, times)[0]).max() / floor(data.small, 3)
        for p0, q0 in starts
    )
    return Finding(
        f"{moving:.1f} times the bound; from rest, {resting:.2f} times", moving <= 1, resting <= 1
    )


@c.claim(
    "energy-drifts",
    "after (C.25)",
    "The reduced system is not closed, so its energy drifts.",
    "Along a trajectory, the reduced Hamiltonian changes by more than 1e-9 of itself.",
)
def _(data: Evidence) -> Finding:
    top = TrainingSet(data.small).truncate(3)
    p, q = oscillate(top, _start()[0], _start()[1], _TIMES)
    energy = np.square(p).sum(axis=1) + ((q @ top.gram()) * q).sum(axis=1)
    constant = identity(gap(energy, energy[0]))
    return Finding(f"at all times it is {constant.measured}", not constant.as_stated)
