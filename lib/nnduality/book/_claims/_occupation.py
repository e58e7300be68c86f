"""Sections 5 and 6: occupation statistics, and the scales of a random training matrix."""

from itertools import combinations_with_replacement
from math import comb, factorial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import t as student

from nnduality import TrainingSet
from nnduality.book._claims._evidence import Evidence
from nnduality.book._claims._record import Chapter, Finding, identity, repair
from nnduality.book._display import gap

five, six = Chapter("05-statistics"), Chapter("06-training-statistics")

_EXPONENTS = np.linspace(-3, -0.5, 6)  # values of α − βε


@five.claim(
    "cold-limit",
    "(5.14)",
    "The Boltzmann occupation grows without bound as T falls to 0.",
    "At T = 0.01 it is above a million, for levels one unit below and above μ.",
    "only below μ; above it the occupation vanishes.",
)
def _(data: Evidence) -> Finding:
    below, above = np.exp(-np.array([-1.0, 1.0]) / 0.01)
    return Finding(
        f"{below:.0e} below μ, {above:.0e} above",
        min(below, above) > 1e6,
        below > 1e6 and above < 1e-6,
    )


@five.claim(
    "hot-limit",
    "(5.16), (5.26)",
    "At fixed μ, the Fermi and Bose–Einstein occupations tend to Boltzmann's as T grows.",
    "At T = 10⁴ both are within 0.1% of it.",
    "the gas must be dilute, as with μ = −1.5 T ln T.",
)
def _(data: Evidence) -> Finding:
    T = 1e4
    x = np.exp((np.array([-1, -1.5 * T * np.log(T)]) - 1) / T)
    fixed, dilute = np.array([1 / (1 + x), 1 / (1 - x)]).T
    measured = "ratios {:.2f} and {:,.0f} at fixed μ; {:.4f} and {:.4f} when dilute".format(
        *fixed, *dilute
    )
    return Finding(measured, abs(fixed - 1).max() < 1e-3, abs(dilute - 1).max() < 1e-3)


@five.claim(
    "mixtures",
    "(5.17), (5.25)",
    "Both quantum laws follow from powers of the Boltzmann probability k/K.",
    "The series give (5.15) and (5.24), for K = 10.",
    "use powers of k itself; K does not cancel.",
)
def _(data: Evidence) -> Finding:
    k = np.exp(_EXPONENTS)

    def residual(weight: np.ndarray) -> float:
        counts = np.arange(200)
        powers = weight[:, None] ** counts
        means = [powers[:, :top] @ counts[:top] / powers[:, :top].sum(axis=1) for top in (2, 200)]
        return gap(means, [1 / (1 / k + 1), 1 / (1 / k - 1)])

    return repair(residual(k / 10), residual(k))


@five.claim(
    "logistic-as-tanh",
    "(5.19)",
    "The Fermi probability is ½(1 − tanh((α − βε)/2)).",
    "It equals the logistic function of (5.18).",
    "the minus sign before tanh is a plus.",
)
def _(data: Evidence) -> Finding:
    tanh, logistic = np.tanh(_EXPONENTS / 2), expit(_EXPONENTS)
    return repair(gap((1 - tanh) / 2, logistic), gap((1 + tanh) / 2, logistic))


@five.claim(
    "mean-spin",
    "(5.22)",
    "A spin drawn with the Fermi probability has a tanh as its mean.",
    "The means of 100,000 draws are within four standard errors of it.",
)
def _(data: Evidence) -> Finding:
    up = np.random.default_rng(0).random((100_000, len(_EXPONENTS))) < expit(_EXPONENTS)
    spins = np.where(up, 1.0, -1.0)
    worst = (abs(spins.mean(0) - np.tanh(_EXPONENTS / 2)) / spins.std(0)).max() * len(spins) ** 0.5
    return Finding(f"at most {worst:.1f} standard errors", worst < 4)


@five.claim(
    "tsallis-tails",
    "§5",
    "For q > 1 the q-exponential gives polynomial tails in place of the Gaussian's.",
    "With q = 1.5, the q-exponential of −x² has the shape of Student's t with three degrees of "
    "freedom.",
)
def _(data: Evidence) -> Finding:
    x, q = np.geomspace(0.1, 1000, 30), 1.5
    ratio = (1 + (q - 1) * x**2) ** (1 / (1 - q)) / student.pdf(x * 1.5**0.5, 3)
    return identity(gap(ratio, ratio[0]))


five.untestable(
    "generic-statistics",
    "§5",
    "A generic training set calls for both Tsallis and exclusion statistics.",
    "The paper does not say which measurable quantity would follow either law.",
)


@six.claim(
    "largest-singular-value",
    "(6.2)",
    "A Gaussian matrix's largest singular value is about √N + √P.",
    "It is within 3% of that for a 1,600 × 400 matrix.",
)
def _(data: Evidence) -> Finding:
    ratio = TrainingSet(np.random.default_rng(0).normal(size=(1600, 400))).singular_values[0] / 60
    return Finding(f"ratio {ratio:.3f}", abs(ratio - 1) < 0.03)


@six.claim(
    "few-values-dominate",
    "(6.3)",
    "As a random matrix grows, a few singular values make up nearly all of the sum.",
    "The top five's share does not fall as N goes from 25 to 400, with P = 4N.",
)
def _(data: Evidence) -> Finding:
    rng = np.random.default_rng(0)
    spectra = [TrainingSet(rng.normal(size=(4 * N, N))).singular_values for N in (25, 400)]
    small, large = (values[:5].sum() / values.sum() for values in spectra)
    return Finding(f"{small:.1%}, then {large:.1%}", large >= small)


six.untestable(
    "scale-is-multiplicity",
    "(6.1)",
    "A direction's characteristic scale is the multiplicity of its energy.",
    "This defines the scale. The paper gives no second way to measure it.",
)


@six.claim(
    "unordered-sequences",
    "(6.5)",
    "There are Lᴷ/K! unordered sequences of K numbers out of L.",
    "Enumerate them for L = 3 and K = 2.",
    "there are C(L + K − 1, K); Lᴷ/K! is its limit for L ≫ K².",
)
def _(data: Evidence) -> Finding:
    true, printed = len(list(combinations_with_replacement(range(3), 2))), 3**2 / factorial(2)
    return Finding(f"{true} sequences, against {printed}", true == printed, true == comb(4, 2))


@six.claim(
    "boltzmann-maximises",
    "(6.6)–(6.12)",
    "The most likely occupations under the two constraints are Boltzmann's.",
    "At the numerical maximum of (6.9), ln k is a straight line in ε, to 1e-4.",
)
def _(data: Evidence) -> Finding:
    levels, L = np.arange(5.0), np.array([1.0, 2, 3, 2, 1])
    k = minimize(
        lambda k: L @ (k * np.log(k / np.e)),
        np.full(5, 0.1),
        method="SLSQP",
        bounds=[(1e-9, None)] * 5,
        constraints={"type": "eq", "fun": lambda k: [L @ k - 1, (L * levels) @ k - 1.4]},
        tol=1e-14,
    ).x
    return identity(gap(np.diff(np.log(k), 2), 0), tolerance=1e-4)
