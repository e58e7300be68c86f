"""Section 9: the exact solution of the shallow auto-encoder."""

from typing import Any

import numpy as np

from nnduality._checks import Array
from nnduality.book._claims._evidence import Evidence
from nnduality.book._claims._record import EXACT, Chapter, Finding, identity, off_by, repair
from nnduality.book._display import gap
from nnduality.networks import ExactAutoencoder, orthogonalize

nine = Chapter("09-dimension-reduction")

_MIXING = np.array([[2.0, 1, 0], [0, 1, -1], [0.5, 0, 1]])  # neither symmetric nor orthogonal


def _solve(data: Evidence, scenario: str = "a", **options: Any) -> ExactAutoencoder:
    return ExactAutoencoder(3, scenario, **options).fit(data.small)


def floor(X: Array, n: int) -> float:
    """The least error that rank n allows, from LAPACK."""
    return float(np.square(np.linalg.svd(X, compute_uv=False)[n:]).sum())


def _retained(data: Evidence, n: int) -> Array:
    return data.cut(n).dual.projection_diagonal()


@nine.claim(
    "any-mixing",
    "(9.20)–(9.23)",
    "Every invertible mixing matrix gives the optimal reconstruction, on both sides.",
    "With a non-symmetric Ŝ, both errors equal the sum of the dropped λ².",
)
def _(data: Evidence) -> Finding:
    X, net = data.small, _solve(data, mixing=_MIXING)
    outputs = [X @ net.encoder_ @ net.decoder_, net.dual_decoder_ @ net.dual_encoder_ @ X]
    return identity(*(gap(np.square(X - output).sum(), floor(X, 3)) for output in outputs))


@nine.claim(
    "tied-for-any-mixing",
    "(9.23)",
    "The general solution has tied weights.",
    "W⁽²⁾ = W⁽¹⁾ᵀ for a non-orthogonal Ŝ.",
    "only for an orthogonal Ŝ, as §9.2 itself says.",
)
def _(data: Evidence) -> Finding:
    return repair(
        *(
            gap(net.decoder_, net.encoder_.T)
            for net in (_solve(data, mixing=_MIXING), _solve(data, "c"))
        )
    )


@nine.claim(
    "gap-is-error",
    "(9.27)",
    "The distance of W⁽¹⁾W⁽²⁾ from the identity is the reconstruction error.",
    "Its square equals ‖X − X̂‖².",
    "its square is N − n, whatever the data.",
)
def _(data: Evidence) -> Finding:
    net = _solve(data)
    distance = np.square(np.eye(12) - net.encoder_ @ net.decoder_).sum()
    return repair(gap(distance, floor(data.small, 3)), gap(distance, 12 - 3))


@nine.claim(
    "dual-products",
    "(9.32)",
    "On the dual side, Y′Y′ᵀ = ŜᵀΛ̂²Ŝ.",
    "It holds for a non-symmetric Ŝ.",
    "it is ŜΛ̂²Ŝᵀ.",
)
def _(data: Evidence) -> Finding:
    net, S = _solve(data, mixing=_MIXING), _MIXING
    codes, squares = net.dual_encoder_ @ data.small, np.diag(net.singular_values_**2)
    return repair(gap(codes @ codes.T, S.T @ squares @ S), gap(codes @ codes.T, S @ squares @ S.T))


@nine.claim(
    "orthonormal-codes",
    "(9.41d), §9.3",
    "Scenario (d) gives orthonormal codes, and (d′) does so on the dual side.",
    "YᵀY = I in the one, and Y′Y′ᵀ = I in the other.",
)
def _(data: Evidence) -> Finding:
    both = [
        _solve(data, "d").transform(data.small).T,
        _solve(data, "d'").dual_encoder_ @ data.small,
    ]
    return identity(*(gap(codes @ codes.T, np.eye(3)) for codes in both))


@nine.claim(
    "approximates-inverse",
    "(9.43b), (9.43d)",
    "In scenarios (b) and (d), W⁽¹⁾W⁽¹⁾ᵀ approximates G⁻¹.",
    "It is within 50% of it, in the Frobenius norm.",
    "it is exactly the pseudo-inverse of Ĝ.",
)
def _(data: Evidence) -> Finding:
    X, net = data.small, _solve(data, "d")
    product, inverse = net.encoder_ @ net.encoder_.T, np.linalg.pinv(X.T @ X)
    kept = X @ net.encoder_ @ net.decoder_
    far = np.linalg.norm(product - inverse) / np.linalg.norm(inverse)
    exact = gap(product, np.linalg.pinv(kept.T @ kept, rtol=1e-10))
    return Finding(
        f"{far:.1%} away from G⁻¹; against Ĝ⁺, {off_by(exact)}", far < 0.5, exact <= EXACT
    )


@nine.claim(
    "duality",
    "(9.49)",
    "The codes of one side are the decoder of the other.",
    "Y and W⁽²⁾ of scenario (d) equal V⁽²⁾ and Y′ of scenario (c).",
)
def _(data: Evidence) -> Finding:
    d, c = _solve(data, "d"), _solve(data, "c")
    return identity(
        gap(d.transform(data.small), c.dual_decoder_), gap(d.decoder_, c.dual_encoder_ @ data.small)
    )


@nine.claim(
    "diagonal-far-from-one",
    "Figure 34",
    "The diagonal of ŴŴᵀ comes near 1 only for n above 500.",
    "Its median entry is below 0.5 at n = 100, and above 0.9 at n = 600.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    low, high = (np.median(_retained(data, n)) for n in (100, 600))
    return Finding(f"{low:.3f} and {high:.3f}", low < 0.5 and high > 0.9)


@nine.claim(
    "a-third-or-less",
    "§9.1, Figure 35",
    "At n = 100 a pixel keeps at most a third of itself.",
    "No diagonal entry of ŴŴᵀ is above 1/3.",
    "about a third: none is above 0.4.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    top = _retained(data, 100).max()
    return Finding(f"the largest is {top:.3f}", top <= 1 / 3, top <= 0.4)


@nine.claim(
    "pixels-wiped-out",
    "§9.1, Figure 35",
    "The reduction wipes many pixels out altogether.",
    "At n = 100, over 10% of the diagonal entries are below 0.001.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    share = np.mean(_retained(data, 100) < 1e-3)
    return Finding(f"{share:.0%} are", share > 0.1)


@nine.claim(
    "centre-survives",
    "Figure 36",
    "The best-kept pixels are central, and the worst-kept are at the edge.",
    "The bottom 100 lie 1.5 times as far from the centre as the top 100.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    distance = np.hypot(*(np.indices((data.side, data.side)) - (data.side - 1) / 2)).ravel()
    order, k = np.argsort(-_retained(data, 100), kind="stable"), data.scaled(100)
    top, bottom = distance[order[:k]].mean(), distance[order[-k:]].mean()
    return Finding(f"{bottom:.1f} pixels against {top:.1f}", bottom > 1.5 * top)


@nine.claim(
    "footnote-14",
    "footnote 14",
    "20 and 100 directions keep 76% and 93% of the squared norm.",
    "Both shares match to within 0.01.",
)
def _(data: Evidence) -> Finding:
    squares = data.ts.singular_values**2
    shares = np.array([squares[:20].sum(), squares[:100].sum()]) / squares.sum()
    return Finding("{:.3f} and {:.3f}".format(*shares), abs(shares - [0.76, 0.93]).max() <= 0.01)


@nine.claim(
    "identity-at-full-rank",
    "(9.28)",
    "With n = N, W⁽¹⁾W⁽²⁾ is the identity.",
    "Its trace is N when every direction is kept.",
    "n cannot pass M, and it is the identity on the training space.",
)
def _(data: Evidence) -> Finding:
    trace, N = data.ts.dual.projection_diagonal().sum(), data.ts.shape[1]
    fixed = gap(data.ts.residual(data.images[:200] / data.white), 0)
    return Finding(f"trace {trace:.0f} of {N}", round(trace) == N, fixed <= EXACT)


@nine.claim(
    "no-image-wiped-out",
    "§9.1, Figure 38",
    "No observation is wiped out, however small n is.",
    "At n = 1 every diagonal entry of V̂V̂ᵀ is above 1% of their mean.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    least = np.square(data.V[:, 0]).min() * len(data.V)
    return Finding(f"the smallest is {least:.1%} of the mean", least > 0.01)


@nine.claim(
    "some-images-intact",
    "§9.1, Figure 38",
    "At full rank a few observations are left completely intact.",
    "Some leverages, but under 5% of them, are within 1e-8 of 1.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    intact = data.ts.projection_diagonal() > 1 - 1e-8
    return Finding(f"{intact.sum()} are", 0 < intact.mean() < 0.05)


@nine.claim(
    "drop-needs-many-images",
    "Figure 39",
    "The violent drop of the diagonal appears only when P is far above N.",
    "The median leverage is above 0.5 with 1,000 images, and below 0.25 with 5,000.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    few, many = (np.median(ts.projection_diagonal()) for ts in (data.few, data.ts))
    return Finding(f"{few:.3f} and {many:.3f}", few > 0.5 and many < 0.25)


@nine.claim(
    "algorithm-1",
    "Algorithm 1",
    "Back-propagation on the dual side yields orthonormal, optimal codes.",
    "With no momentum, on a 60 × 12 block, ‖YᵀY − I‖ < 1e-3 and the error is within 0.1% of the "
    "optimum.",
)
def _(data: Evidence) -> Finding:
    result = orthogonalize(data.small, 3, momentum=0)
    excess = np.square(data.small - result.codes @ result.decoder).sum() / floor(data.small, 3) - 1
    skew = np.linalg.norm(result.codes.T @ result.codes - np.eye(3))
    return identity(excess, float(skew), tolerance=1e-3)


@nine.claim(
    "stopping-rule",
    "Algorithm 1",
    "The algorithm may stop as soon as YᵀY = I.",
    "A run on singular values 3, 2.4, 1.9, 1.88, with n = 3, has the right subspace (to 0.01) "
    "when ‖YᵀY − I‖ first falls below 1e-3.",
    "wait for a small gradient too.",
)
def _(data: Evidence) -> Finding:
    errors: list[float] = []
    best = np.diag([1.0, 1, 1, 0])
    result = orthogonalize(
        np.diag([3, 2.4, 1.9, 1.88]),
        3,
        momentum=0,
        tol=1e-5,
        callback=lambda step, Y: errors.append(gap(Y @ Y.T, best)),
    )
    return repair(errors[np.argmax(result.history["orthonormality"] < 1e-3)], errors[-1], 0.01)
