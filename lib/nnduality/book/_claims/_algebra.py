"""Sections 1 to 3: the training matrix, its Gram matrices, conjugates, projections and metrics."""

import numpy as np
from scipy.linalg import null_space
from scipy.ndimage import maximum_filter
from scipy.stats import ortho_group

from nnduality import TrainingSet
from nnduality._checks import Array
from nnduality.book._claims._evidence import Evidence, pearson
from nnduality.book._claims._record import EXACT, Chapter, Finding, identity, off_by
from nnduality.book._display import gap

one, two, three = Chapter("01-introduction"), Chapter("02-definitions"), Chapter("03-training-set")


def _standardised(rows: Array) -> Array:
    """Rows whose inner products are their Pearson correlations. Constant rows become zero."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    return centred / np.where(lengths > 1e-9, lengths, np.inf)


def _mean_off_diagonal(rows: Array) -> float:
    """The mean inner product of two different rows, with no P × P matrix."""
    total = np.square(rows.sum(axis=0)).sum() - np.square(rows).sum()
    return float(total / (len(rows) * (len(rows) - 1)))


def _neighbours(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows[:-1], rows[1:])


def _middle_blocks(data: Evidence) -> list[Array]:
    pixels, middle = np.arange(data.side**2).reshape(data.side, -1), data.side // 2 - 1
    return [data.ts.gram()[np.ix_(line, line)] for line in (pixels[middle], pixels[:, middle])]


def _extra_peaks(block: Array) -> int:
    peaks = (block == maximum_filter(block, size=3)) & (block > 0.05 * block.max())
    return int(np.triu(peaks, 2).sum())


@one.claim(
    "observables-correlated",
    "§1",
    "Observables are highly correlated.",
    "The median pixel correlates above 0.5 with some other pixel.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    Z = _standardised(data.X.T)
    Z = Z[Z.any(axis=1)]
    best = np.median(abs(Z @ Z.T - np.eye(len(Z))).max(axis=1))
    return Finding(f"median strongest correlation {best:.2f}", best > 0.5)


one.untestable(
    "universal-learning",
    "§1",
    "The brain learns every task by one universal method.",
    "It is a hypothesis about biology, on which no data matrix bears.",
)


@two.claim(
    "equal-dimensions",
    "§2, Figure 1",
    "The rows and the columns span spaces of one dimension.",
    "X and Xᵀ, decomposed separately, have the same rank.",
)
def _(data: Evidence) -> Finding:
    rows, columns = data.ts.rank, np.linalg.matrix_rank(data.X.T)
    return Finding(f"ranks {rows} and {columns}", rows == columns)


@two.claim(
    "outside-the-space",
    "§2",
    "An observation need not lie in the training space at all.",
    "Some of the last 1,000 images have a residual above 1e-6 against the first 5,000.",
)
def _(data: Evidence) -> Finding:
    outside = (data.ts.residual_norms(data.images[-1000:] / data.white) > 1e-12).sum()
    return Finding(f"{outside} lie outside", outside > 0)


@three.claim(
    "near-pixels-overlap",
    "§3.4, Figures 3–5",
    "G is dominated by its diagonal and first sub-diagonals.",
    "In the middle row and column, adjacent pixels overlap 1.5 times as much as pixels three or "
    "more apart.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    far = np.triu_indices(data.side, 3)
    ratios = [b.diagonal(1).mean() / abs(b[far]).mean() for b in _middle_blocks(data)]
    return Finding("ratios {:.2f} and {:.2f}".format(*ratios), min(ratios) > 1.5)


@three.claim(
    "extra-peaks",
    "§3.4, Figures 4–5",
    "The middle row's block has one extra peak a side, and the middle column's has three.",
    "Count the local maxima above the diagonal that reach 5% of the block's largest entry.",
    "both blocks have extra peaks, and the column's has more.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    row, column = map(_extra_peaks, _middle_blocks(data))
    return Finding(f"{row} and {column}", (row, column) == (1, 3), column > row > 0)


@three.claim(
    "no-order-structure",
    "§3.4, Figure 6",
    "G′ shows no structure along the order of the images.",
    "Consecutive images overlap as much as any two do, within 5% of the mean self-overlap.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    excess = (_neighbours(data.X).mean() - _mean_off_diagonal(data.X)) / np.square(data.X).sum(
        1
    ).mean()
    return Finding(f"they differ by {excess:+.1%}", abs(excess) < 0.05)


@three.claim(
    "images-correlated",
    "§3.4, Figure 7",
    "Images are very highly correlated with each other.",
    "The mean Pearson correlation of two images is above 0.8.",
    "they are positively correlated, above 0.1.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    mean = _mean_off_diagonal(_standardised(data.X))
    return Finding(f"mean correlation {mean:.3f}", mean > 0.8, mean > 0.1)


@three.claim(
    "observations-dependent",
    "§3.4, Figure 8",
    "Neighbouring images are correlated in a way that contradicts independent sampling.",
    "Their mean correlation is three standard errors above that of any two images.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    Z = _standardised(data.X)
    near, anywhere = _neighbours(Z), _mean_off_diagonal(Z)
    excess = (near.mean() - anywhere) / (near.std() / np.sqrt(len(near)))
    return Finding(f"neighbours {near.mean():.3f}, any two {anywhere:.3f}", excess > 3)


@three.claim(
    "gram-invertible",
    "§3.3, §3.5",
    "G can be inverted, so conjugation undoes the two training mappings.",
    "The rank is N.",
    "with the pseudo-inverse, as footnote 3 allows, it undoes them on the training space.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    rows, (_, N) = data.images[:100] / data.white, data.ts.shape
    residual = gap(data.ts.conjugate(rows) @ data.ts.gram(), data.X[:100])
    return Finding(
        f"rank {data.ts.rank} of {N}; with G⁺, {off_by(residual, 1e-6)}",
        data.ts.rank == N,
        residual <= 1e-6,
    )


@three.claim(
    "conjugates-localised",
    "Figure 9",
    "Conjugate images are very localised.",
    "In the median conjugate, 1% of the pixels carry over half of the squared norm.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    squares = np.sort(data.ts.conjugate(data.images[:500] / data.white) ** 2, axis=1)
    share = np.median(squares[:, -data.scaled(8) :].sum(axis=1) / squares.sum(axis=1))
    return Finding(f"they carry {share:.0%}", share > 0.5)


@three.claim(
    "projection",
    "(3.30), (3.36), (3.39)",
    "P′ is an orthogonal projection that fixes X, and its diagonal is at most 1.",
    "P′ = P′ᵀ = P′², P′X = X, and each diagonal entry is its row's sum of squares.",
)
def _(data: Evidence) -> Finding:
    X, ts = data.small, TrainingSet(data.small)
    hat = ts.conjugate(X) @ X.T
    return identity(
        gap(hat, hat.T),
        gap(hat @ hat, hat),
        gap(hat @ X, X),
        gap((hat**2).sum(1), ts.projection_diagonal()),
    )


@three.claim(
    "projection-sparser",
    "§3.5, Figure 10",
    "P′ looks much sparser than G′.",
    "Its diagonal holds at least five times as large a share of its squared entries.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    hat = np.square(data.ts.projection_diagonal()).sum() / data.ts.rank
    gram = np.square(np.square(data.X).sum(axis=1)).sum() / (data.ts.singular_values**4).sum()
    return Finding(f"{hat:.1%} against {gram:.2%}", hat > 5 * gram)


@three.claim(
    "projection-to-identity",
    "§3.5",
    "P′ becomes the identity as P falls to N.",
    "At P = N the mean diagonal entry is above 0.99.",
    "it does once the rows are independent, as at P = N/2.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    N = data.ts.shape[1]
    at_n, at_half = (TrainingSet(data.first(P)).projection_diagonal().mean() for P in (N, N // 2))
    return Finding(f"{at_n:.3f} at P = N, {at_half:.3f} at N/2", at_n > 0.99, at_half > 0.99)


@three.claim(
    "projection-family",
    "(3.32)",
    "Rotations that fix X give a whole family of training projections.",
    "Such a rotation changes P′.",
    "it gives a training projection, but always the same one.",
)
def _(data: Evidence) -> Finding:
    V = TrainingSet(data.small).eigen_observables
    hat, rest = V @ V.T, null_space(V.T)
    S = hat + rest @ ortho_group.rvs(rest.shape[1], random_state=0) @ rest.T
    moved, fixes = gap(S @ hat @ S.T, hat), gap(S @ hat @ S.T @ data.small, data.small)
    return Finding(f"SP′Sᵀ and P′ are {off_by(moved)}", moved > EXACT, fixes <= EXACT)


@three.claim(
    "rss-grows",
    "(3.40), Figure 13",
    "The residual sum of squares grows with P.",
    "It is larger for the first 5,000 images than for the first 1,000.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    few, many = ((1 - ts.projection_diagonal()).sum() for ts in (data.few, data.ts))
    return Finding(f"{few:,.0f}, then {many:,.0f}", many > few)


@three.claim(
    "training-norm",
    "Figure 14",
    "The training norm and the Euclidean norm differ, but are correlated.",
    "Pearson's r of their squares is between 0.3 and 0.99.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    euclidean = np.square(data.X).sum(axis=1)
    r = pearson(euclidean, euclidean**2 - 2 * data.ts.energies())
    return Finding(f"r = {r:.3f}", 0.3 < r < 0.99)


@three.claim(
    "conjugate-norms",
    "Figure 15",
    "Leverage is very highly correlated with the Euclidean norm of the conjugate.",
    "Pearson's r is above 0.8, at n = 600.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    cut = data.cut()
    lengths = np.square(data.V[:, : cut.rank] / cut.singular_values).sum(axis=1)
    r = pearson(cut.projection_diagonal(), lengths)
    return Finding(f"r = {r:.3f}", r > 0.8)


@three.claim(
    "leverage-not-length",
    "Figure 16",
    "Leverage and the Euclidean norm are completely different measures.",
    "Pearson's r is below 0.3 in size, at n = 600.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    r = pearson(data.cut().projection_diagonal(), np.square(data.X).sum(axis=1))
    return Finding(f"r = {r:.3f}", abs(r) < 0.3)


@three.claim(
    "degree",
    "(3.47), §3.7",
    "An observation's squared training norm is its degree in the training graph.",
    "x G xᵀ equals the row sum of the squared overlaps.",
)
def _(data: Evidence) -> Finding:
    X = data.small
    return identity(gap(((X @ TrainingSet(X).gram()) * X).sum(1), np.square(X @ X.T).sum(1)))
