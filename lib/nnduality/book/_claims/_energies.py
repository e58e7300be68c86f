"""Section 7: the energies of observations."""

import numpy as np
from scipy.stats import norm

from nnduality.book._claims._evidence import Evidence, pearson
from nnduality.book._claims._record import EXACT, Chapter, Finding, repair
from nnduality.book._display import gap

seven = Chapter("07-energies")


@seven.claim(
    "energy-negative",
    "(7.1), (7.9)",
    "The ferromagnetic energy is negative, and its opposite positive.",
    "This is so for every image.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    energies = data.ts.energies()
    return Finding(
        f"negative for {(energies < 0).sum():,} of {len(energies):,}", (energies < 0).all()
    )


@seven.claim(
    "conjugate-energy-negative",
    "(7.4), (7.10)",
    "The conjugate ferromagnetic energy is negative.",
    "This is so for every image, with pixels in [0, 1].",
    "subtract P′μμ² in place of (x xᵀ)², which makes it never positive, at any scale.",
)
def _(data: Evidence) -> Finding:
    # From V, since projection_diagonal caps its result at 1 and so could never fail this.
    printed, leverage = data.ts.energies("conjugate"), np.square(data.V).sum(axis=1)
    measured = f"negative for {(printed < 0).sum():,} of {len(printed):,}"
    return Finding(measured, (printed < 0).all(), (leverage**2 - leverage).max() <= EXACT)


@seven.claim(
    "self-loop-negligible",
    "(7.3)",
    "The self-loop term can be left out of the flow.",
    "After 200 steps of δ = 0.1/λ₁² from an image, the flows with and without it are within a "
    "factor of 2 in length.",
    "it is under 1% of the force at the start, though it is what bounds the motion later.",
)
def _(data: Evidence) -> Finding:
    G, step = data.ts.gram(), 0.1 / data.ts.singular_values[0] ** 2
    short = full = start = data.X[0]
    for _ in range(200):
        short, full = short + step * short @ G, full + step * (full @ G - 2 * (full @ full) * full)
    share = 2 * np.linalg.norm(start) ** 3 / np.linalg.norm(start @ G)
    apart = np.linalg.norm(short) / np.linalg.norm(full)
    return Finding(
        f"{share:.2%} at the start; a factor of {apart:.0e} at the end", apart < 2, share < 0.01
    )


@seven.claim(
    "hopfield-self-term",
    "footnote 9",
    "Hopfield's self-interaction makes no material difference to the energy.",
    "It changes no image's energy by over 5%.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    energies, squares = data.ts.energies(), np.square(data.X)
    change = abs((squares @ squares.sum(axis=0) - squares.sum(axis=1) ** 2) / (2 * energies))
    worst, usual = change.max(), np.median(change)
    return Finding(f"at most {worst:.1%}, median {usual:.1%}", worst < 0.05)


@seven.claim(
    "partition-integral",
    "(7.8)",
    "The partition function is an integral against a product of delta functions.",
    "For three points on a line and narrow Gaussians as deltas, the integral is Z to 1e-3.",
    "the product is a sum.",
)
def _(data: Evidence) -> Finding:
    points, q = np.array([0.3, 0.8, 1.1]), np.linspace(0, 1.5, 15_001)

    def weight(q: np.ndarray) -> np.ndarray:
        return np.exp((points @ points * q**2 - q**4) / 2)

    deltas = norm.pdf(q, points[:, None], 0.002)
    product, total = (np.trapezoid(d * weight(q), q) for d in (deltas.prod(0), deltas.sum(0)))
    return repair(gap(product, weight(points).sum()), gap(total, weight(points).sum()), 1e-3)


def _place_of(image: np.ndarray, data: Evidence, ferromagnetic: bool) -> Finding:
    added = -0.5 * np.square(data.X @ image)  # what the newcomer adds to each image's energy
    energies = np.append(data.ts.energies() + added, added.sum()) * (1 if ferromagnetic else -1)
    place = 1 + (energies[:-1] < energies[-1]).sum()
    return Finding(f"it comes in place {place:,} of {len(energies):,}", place == 1)


@seven.claim(
    "lit-screen",
    "§7",
    "A uniformly lit screen would be the most probable ferromagnetic image.",
    "Added to the set, a fully lit image has the lowest energy (7.1).",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    return _place_of(np.ones(data.side**2), data, True)


@seven.claim(
    "checkerboard",
    "§7",
    "Alternating pixels would make the most probable anti-ferromagnetic image.",
    "Added to the set, a checkerboard of dark and fully lit pixels has the lowest energy (7.9).",
    "it does if the pixels alternate between −1 and +1, which no image in the set can.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    board = np.indices((data.side, data.side)).sum(axis=0).ravel() % 2
    dark, signed = (_place_of(image, data, False) for image in (board, 2 * board - 1))
    return Finding(
        f"{dark.measured}; with signs, {signed.measured}", dark.as_stated, signed.as_stated
    )


@seven.claim(
    "no-flattening",
    "§7, Figure 27",
    "The sorted ferromagnetic energies do not level off at their low end.",
    "Over the lowest 1% they fall more steeply than over the middle half.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    lowest, low, lower_quartile, upper_quartile = np.quantile(
        data.ts.energies(), [0, 0.01, 0.25, 0.75]
    )
    ratio = (low - lowest) / 0.01 / ((upper_quartile - lower_quartile) / 0.5)
    return Finding(f"{ratio:.1f} times as steeply", ratio > 1)


@seven.claim(
    "random-walk",
    "Figure 28, footnote 11",
    "Sorted by probability, G′ has the shape of a random walk's covariance.",
    "In 50 × 50 blocks, it correlates better with min(μ, ν) than with a rank-one matrix.",
    "it resembles min(μ, ν), with r above 0.8, because it is nearly of rank one.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    groups = np.array_split(np.argsort(-data.ts.energies()), 50)
    means = np.array([data.X[group].mean(axis=0) for group in groups])
    blocks, along = (means @ means.T).ravel(), means @ data.ts.eigen_observations[:, 0]
    walk = pearson(blocks, np.minimum.outer(np.arange(50), np.arange(50)).ravel())
    product = pearson(blocks, np.outer(along, along).ravel())
    return Finding(
        f"r = {walk:.3f} with the walk, {product:.3f} with rank one", walk > product, walk > 0.8
    )


@seven.claim(
    "bloated",
    "§7, Figure 29",
    "The most probable ferromagnetic images are bloated.",
    "The top 100 have over 1.25 times the mean intensity.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    ink = data.images[:5000].sum(axis=1, dtype=np.float64) / data.white
    top = ink[np.argsort(data.ts.energies())[:100]].mean()
    return Finding(f"{top:.0f} units of ink against {ink.mean():.0f}", top > 1.25 * ink.mean())
