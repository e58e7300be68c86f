"""Section 4: eigen-observations, eigen-observables and their fourth moments."""

import numpy as np
from scipy.signal import find_peaks
from scipy.stats import gaussian_kde, kurtosis, skew
from sklearn.metrics import silhouette_score
from sklearn.neighbors import KNeighborsClassifier

from nnduality import TrainingSet
from nnduality._checks import Array
from nnduality.book._claims._evidence import Evidence, pearson
from nnduality.book._claims._record import Chapter, Finding, identity
from nnduality.book._display import gap
from nnduality.statistics import gaussian_band

four = Chapter("04-distributions")


def _modes(values: Array) -> int:
    density = gaussian_kde(values)(np.linspace(values.min(), values.max(), 100))
    return len(find_peaks(np.pad(density, 1), prominence=0.05 * density.max())[0])


def _moments(data: Evidence, ts: TrainingSet) -> Array:
    return ts.fourth_moments()[: data.scaled(data.cut_at)]


@four.claim(
    "self-conjugate",
    "(4.4), (4.16)",
    "Eigen-observations and eigen-observables are their own conjugates, up to 1/λ².",
    "Both identities hold.",
)
def _(data: Evidence) -> Finding:
    ts = TrainingSet(data.small)
    sides = [(side, side.eigen_observations.T) for side in (ts, ts.dual)]
    return identity(
        *(gap(side.conjugate(W), W / ts.singular_values[:, None] ** 2) for side, W in sides)
    )


@four.claim(
    "whitened-gram",
    "(4.9)",
    "The Gram matrix of the whitened observations is the training projection.",
    "V Vᵀ equals X X⁺, with NumPy's pseudo-inverse.",
)
def _(data: Evidence) -> Finding:
    V = TrainingSet(data.small).eigen_observables
    return identity(gap(V @ V.T, data.small @ np.linalg.pinv(data.small)))


@four.claim(
    "first-is-mean",
    "Figure 18",
    "The first eigen-observation is virtually the mean image.",
    "Pearson's r is above 0.99.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    r = pearson(data.ts.eigen_observations[:, 0], data.images[:5000].mean(axis=0))
    return Finding(f"r = {r:.4f}", r > 0.99)


@four.claim(
    "not-when-centred",
    "Figure 18",
    "After centring, the first eigen-observation is no longer the mean image.",
    "Pearson's r is below 0.99 in size.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    first = TrainingSet(data.images[:5000], center=True).eigen_observations[:, 0]
    r = abs(pearson(first, data.images[:5000].mean(axis=0)))
    return Finding(f"|r| = {r:.3f}", r < 0.99)


@four.claim(
    "third-bimodal",
    "§4.2, Figure 19",
    "Of the top ten eigen-mappings, only the third has two modes.",
    "Count the peaks of a kernel density estimate (Scott's rule) that stand out by 5% of its "
    "height.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    several = [i + 1 for i, column in enumerate(data.V[:, :10].T) if _modes(column) > 1]
    return Finding(f"more than one mode: {', '.join(map(str, several)) or 'none'}", several == [3])


@four.claim(
    "top-near-gaussian",
    "§4.2, Figure 20",
    "Apart from the third, the top ten eigen-mappings are very close to Gaussian.",
    "Each has skewness below 1 and excess kurtosis below 1 in size.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    others = np.delete(data.V[:, :10], 2, axis=1)
    lean, tails = abs(skew(others)).max(), abs(kurtosis(others)).max()
    return Finding(f"at most {lean:.2f} and {tails:.2f}", lean < 1 and tails < 1)


@four.claim(
    "bottom-spiky",
    "§4.2, Figure 21",
    "The last ten eigen-mappings before the cut are highly non-Gaussian.",
    "Each has a fourth moment above 6, twice the Gaussian's.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    least = _moments(data, data.ts)[-10:].min()
    return Finding(f"the smallest is {least:.1f}", least > 6)


@four.claim(
    "no-clusters",
    "§4.2, Figure 22",
    "The top three eigen-mappings show no sign of the classes.",
    "On those coordinates, 15 nearest neighbours label unseen images at under twice the chance "
    "rate.",
    "the classes are there but overlap, with a silhouette score below 0.25.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    if data.labels is None:
        return Finding("The data has no classes.", None)
    points, labels = data.V[:, :3] * data.ts.singular_values[:3], data.labels[:5000]
    split = len(points) * 4 // 5
    right = (
        KNeighborsClassifier(15)
        .fit(points[:split], labels[:split])
        .score(points[split:], labels[split:])
    )
    apart = silhouette_score(points[split:], labels[split:])
    return Finding(
        f"{right:.0%} right; silhouette {apart:.2f}", right < 2 / len(set(labels)), apart < 0.25
    )


@four.claim(
    "first-is-ink",
    "§4.5, Figure 23",
    "The first eigen-observable is highly correlated with an image's total intensity.",
    "Pearson's r is above 0.5 in size.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    r = pearson(data.V[:, 0], data.X.sum(axis=1))
    return Finding(f"r = {r:.3f}", abs(r) > 0.5)


@four.claim(
    "second-against-ink",
    "§4.5, Figure 23",
    "The second eigen-observable is negatively correlated with intensity.",
    "Pearson's r is below −0.3 for either sign of v₂, since both are eigenvectors.",
    "only the size means anything, and it is above 0.3.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    r, flipped = (pearson(sign * data.V[:, 1], data.X.sum(axis=1)) for sign in (1, -1))
    return Finding(f"r = {r:.3f}, or {flipped:.3f} for −v₂", max(r, flipped) < -0.3, abs(r) > 0.3)


@four.claim(
    "moment-formula",
    "Figure 24",
    "The mean of V⁴ is a fourth moment that is 3 for Gaussian data.",
    "It is within 0.1 of 3 on a 20,000 × 10 Gaussian matrix.",
    "use P times the sum of V⁴.",
)
def _(data: Evidence) -> Finding:
    ts = TrainingSet(np.random.default_rng(0).normal(size=(20_000, 10)))
    printed, corrected = np.mean(ts.eigen_observables**4), ts.fourth_moments().mean()
    return Finding(
        f"{printed:.1e} as stated, {corrected:.2f} corrected",
        abs(printed - 3) < 0.1,
        abs(corrected - 3) < 0.1,
    )


@four.claim(
    "super-gaussian",
    "§4.6, Figure 25",
    "All but the first few eigen-observables have fatter tails than a Gaussian.",
    "With all images, over 90% of the top 600 lie above the 99% Gaussian band.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    share = np.mean(_moments(data, data.everything) > gaussian_band(len(data.images))[1])
    return Finding(f"{share:.1%} do", share > 0.9)


@four.claim(
    "extreme-tails",
    "§4.6, Figure 24",
    "The tails become extreme in the bottom half of the spectrum.",
    "The bottom half's largest fourth moment is above 30, and over twice the top half's.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    top, bottom = (half.max() for half in np.array_split(_moments(data, data.everything), 2))
    return Finding(f"{bottom:,.1f} against {top:,.1f}", bottom > max(30, 2 * top))


@four.claim(
    "subdued-when-square",
    "§4.6, Figure 26",
    "The tails are much less extreme when P is close to N.",
    "The largest fourth moment with 1,000 images is under half of that with all of them.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    few, everything = (_moments(data, ts).max() for ts in (data.few, data.everything))
    return Finding(f"{few:,.1f} against {everything:,.1f}", few < everything / 2)


@four.claim(
    "six-hundred-directions",
    "Figure 26",
    "The first 1,000 images have 600 eigen-observables to plot.",
    "Their rank is at least 600.",
)
def _(data: Evidence) -> Finding:
    return Finding(f"rank {data.few.rank}", data.few.rank >= data.scaled(600))


@four.claim(
    "spectrum-ignores-p",
    "§4.6",
    "The eigenvalues are the same whether P is near N or far above it.",
    "The top ten with 1,000 images are within 25% of those with all images.",
    "divide each by its P first.",
    empirical=True,
)
def _(data: Evidence) -> Finding:
    ratio = (data.everything.singular_values[:10] / data.white / data.few.singular_values[:10]) ** 2
    each = ratio * data.few.shape[0] / len(data.images)
    measured = f"{np.median(ratio):.0f} times as large; per image, within {abs(each - 1).max():.0%}"
    return Finding(measured, abs(ratio - 1).max() < 0.25, abs(each - 1).max() < 0.25)


@four.claim(
    "scaling-helps",
    "Figure 24",
    "Scaling the data by 10⁴ keeps the small eigenvalues clear of rounding error.",
    "It at least doubles the ratio of the smallest eigenvalue to the largest, on which rounding "
    "depends.",
)
def _(data: Evidence) -> Finding:
    spectra = (data.ts.singular_values, TrainingSet(data.X * 1e4).singular_values)
    before, after = ((values[-1] / values[0]) ** 2 for values in spectra)
    return Finding(f"{before:.1e} before, {after:.1e} after", after > 2 * before)
