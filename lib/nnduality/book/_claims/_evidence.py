"""A data set, cut into the samples that the paper takes from MNIST."""

import copy
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from nnduality import TrainingSet, load_mnist
from nnduality._checks import Array


@dataclass(eq=False)
class Evidence:
    """Square images as rows. The paper's sizes are scaled by N / 784 for other image sizes."""

    images: Array
    labels: Array | None = None
    white: float = 255  # the value of a fully lit pixel
    center: bool = False
    cut_at: int = 600

    def scaled(self, n: int) -> int:
        return max(1, round(n * self.images.shape[1] / 784))

    @property
    def side(self) -> int:
        return round(self.images.shape[1] ** 0.5)

    def first(self, P: int) -> Array:
        X = self.images[:P] / self.white
        return X - X.mean(axis=0) if self.center else X

    @cached_property
    def X(self) -> Array:
        """The first 5,000 images, in [0, 1]."""
        return self.first(5000)

    @cached_property
    def ts(self) -> TrainingSet:
        return TrainingSet(self.images[:5000] / self.white, center=self.center)

    @cached_property
    def few(self) -> TrainingSet:
        """P close to N."""
        return TrainingSet(self.images[: self.scaled(1000)] / self.white, center=self.center)

    @cached_property
    def everything(self) -> TrainingSet:
        """All the images, unscaled, for quantities that do not depend on scale."""
        return TrainingSet(self.images, center=self.center)

    def cut(self, n: int | None = None) -> TrainingSet:
        return self.ts.truncate(min(self.ts.rank, self.scaled(n or self.cut_at)))

    def with_cut(self, n: int) -> "Evidence":
        """The same data and decompositions, with the paper's cut at 600 moved to ``n``."""
        moved = copy.copy(self)
        moved.cut_at = n
        return moved

    @cached_property
    def V(self) -> Array:
        return self.ts.eigen_observables

    @cached_property
    def small(self) -> Array:
        """A 60 × 12 corner of the data, its busiest pixels, for checking algebra."""
        X = self.X[:60]
        return X[:, np.sort(np.argsort(-X.var(axis=0), kind="stable")[:12])]


@cache
def mnist() -> Evidence:
    return Evidence(*load_mnist())


def pearson(a: Array, b: Array) -> float:
    """The correlation, taken as 0 when one side is constant up to rounding."""
    if any(np.ptp(v) <= 1e-9 * abs(v).max() for v in (a, b)):
        return 0.0
    return float(np.corrcoef(a, b)[0, 1])
